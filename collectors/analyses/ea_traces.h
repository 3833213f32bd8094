/*
 * Decides which of the traced entries go on the tape. An entry's steps are held, in bounded memory, until it is
 * known to be wanted: at its end or, for a process, a thread or an entry with many steps, as soon as that is clear.
 */
#pragma once

#include "collectors/analyses/ea_steps.h"

struct traces;

/* Keeps at most `limit` entries. `writer` outlives it. */
struct traces *traces_new(struct step_writer *writer, uint64_t limit);

/* Takes an EVENT_STEP. */
void traces_step(struct traces *traces, const struct step_event *event, const struct origin *origin);

/* Takes the end of an entry of a kind that EA catches. The kernel side had no room for `lost` of its steps. */
void traces_end(struct traces *traces, const struct entry_event *entry, const struct origin *origin, uint64_t lost);

/* Forgets an image's process entry if that did not end with it, as a fork that went on to exec does not. */
void traces_image_ended(struct traces *traces, uint64_t serial);

/* Notes what was left out since the last call. */
void traces_tick(struct traces *traces, uint64_t now);

/* Whether `limit` entries have been written to their ends. */
bool traces_have_enough(const struct traces *traces);

bool traces_have_any(const struct traces *traces);

void traces_free(struct traces *traces);
