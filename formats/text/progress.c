/* Draws the progress line. */
#include "formats/text/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* 0 where nothing may be drawn: no terminal, one that cannot erase, or one that has put this job in the background. */
static int terminal_width(void)
{
	const char *terminal = getenv("TERM");
	struct winsize size;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || (terminal && strcmp(terminal, "dumb") == 0))
		return 0;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return 0;
	return size.ws_col ? size.ws_col : 80;
}

static void draw(struct progress *progress, const char *text)
{
	int width = terminal_width(), length = (int)strlen(text);

	if (!width)
		return;
	if (length >= width)
		length = width - 1;
	if (progress->shared) {
		int room = length > progress->drawn || progress->drawn >= width ? length : progress->drawn;

		fprintf(stderr, "\0337\033[%dG%*.*s\0338", width - room, room, length, text);
	} else {
		fprintf(stderr, "\r%.*s\033[K", length, text);
	}
	progress->drawn = length;
}

void progress_show(struct progress *progress, const char *format, ...)
{
	va_list arguments;
	char text[200];

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	draw(progress, text);
}

void progress_clear(struct progress *progress)
{
	if (progress->drawn)
		draw(progress, "");
}
