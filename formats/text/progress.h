/* One line on standard error that is redrawn as work goes on. Nothing is written unless that is a terminal. */
#pragma once

#include <stdbool.h>

/* Ready when zeroed. */
struct progress {
	bool shared; /* another program writes to the terminal too, so keep to the right margin and leave the cursor */
	int drawn;   /* the columns in use */
};

/* Draws ASCII text, cut to the terminal's width. Call it a few times a second at most. */
__attribute__((format(printf, 2, 3))) void progress_show(struct progress *progress, const char *format, ...);

/* Erases the line. Call it before printing anything else. */
void progress_clear(struct progress *progress);
