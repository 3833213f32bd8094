/* A run's end of its control socket, which only root and the run's starter may use. Nothing here blocks. */
#pragma once

#include "collectors/control/state.h"

#include <stdbool.h>

struct control;

/* Registers the run under `state`'s id, for `state`'s starter. */
int control_open(const struct run_state *state, struct control **out, struct error *err);

/* Returns the next request, or 0. The functions from here on take a NULL `control`, and do nothing. */
enum request control_next(struct control *control);

/* Answers the request last returned. One that is not answered waits for control_end. */
void control_answer(struct control *control, const struct run_state *state);

/* Puts `state` on file, to be shown if the run dies. */
void control_record(struct control *control, const struct run_state *state);

/* Unregisters the run, and answers all who wait. With `remember`, the state stays on file until it has been seen. */
void control_end(struct control *control, const struct run_state *state, bool remember);

void control_free(struct control *control);
