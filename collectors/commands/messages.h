/* What several commands print alike. */
#pragma once

#include "collectors/control/state.h"
#include "formats/text/progress.h"

/* The line that shows while a run collects. Messages erase it first. */
extern struct progress progress_line;

/* One line on standard error, behind the program's name. Nothing in it can drive the terminal. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* The same on standard output, with no name. */
__attribute__((format(printf, 1, 2))) void print_line(const char *format, ...);

/* Says what a run that has ended collected, and how to report on it. */
void say_outcome(const struct run_state *state);
