/* The terminal as a full screen, which is put back as it was on leaving, on a fatal signal and on ^Z. */
#pragma once

#include "collectors/top/screen.h"

enum terminal_event {
	TERMINAL_TIMEOUT,
	TERMINAL_REDRAW,
	TERMINAL_QUIT,
};

/* Whether standard output is a terminal that can move its cursor. */
bool terminal_is_usable(void);

void terminal_enter(void);
void terminal_leave(void);

struct screen_size terminal_size(void);

/* Replaces what is shown with these lines. */
void terminal_draw(const char *lines);

/* Waits for a key, a change of size, or the monotonic clock to reach `until`. */
enum terminal_event terminal_wait(uint64_t until);
