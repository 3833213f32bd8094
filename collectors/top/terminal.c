/* Drives the terminal with the few sequences that every VT100 descendant has. */
#include "collectors/top/terminal.h"

#include "formats/base/clock.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

/* The other screen, no cursor, and no wrapping in case a character is wider than was thought. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

static const int caught_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};

static struct termios former_modes;
static bool has_keyboard;
static volatile sig_atomic_t quitting, suspending, resized;

bool terminal_is_usable(void)
{
	const char *name = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(name && strcmp(name, "dumb") == 0);
}

static void note_signal(int number)
{
	*(number == SIGWINCH ? &resized : number == SIGTSTP ? &suspending : &quitting) = 1;
}

static void handle_signals(void (*handler)(int))
{
	for (size_t i = 0; i < ARRAY_SIZE(caught_signals); i++)
		sigaction(caught_signals[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void terminal_enter(void)
{
	handle_signals(note_signal);
	has_keyboard = tcgetattr(STDIN_FILENO, &former_modes) == 0;
	if (has_keyboard) {
		struct termios modes = former_modes;

		modes.c_lflag &= ~(ICANON | ECHO);
		modes.c_cc[VMIN] = 1;
		modes.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	fputs(ENTER, stdout);
}

void terminal_leave(void)
{
	fputs(LEAVE, stdout);
	fflush(stdout);
	if (has_keyboard)
		tcsetattr(STDIN_FILENO, TCSANOW, &former_modes);
	handle_signals(SIG_DFL);
}

struct screen_size terminal_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
		return (struct screen_size){80, 24};
	return (struct screen_size){size.ws_col, size.ws_row};
}

void terminal_draw(const char *lines)
{
	unsigned row = 1, rows = terminal_size().lines;

	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		printf("\033[%uH\033[K%.*s", row++, (int)(end - lines), lines);
	if (row <= rows)
		printf("\033[%uH\033[J", row);
	fflush(stdout);
}

enum terminal_event terminal_wait(uint64_t until)
{
	for (uint64_t now; !quitting && !suspending && !resized && (now = monotonic_ns()) < until;) {
		struct pollfd keyboard = {has_keyboard ? STDIN_FILENO : -1, POLLIN, 0};
		uint64_t ms = (until - now) / NS_PER_MS + 1;
		char key;

		/* In short naps, so that a signal just before one is not missed for long. */
		if (poll(&keyboard, 1, ms < 250 ? (int)ms : 250) > 0 &&
		    (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q'))
			quitting = 1;
	}
	if (quitting)
		return TERMINAL_QUIT;
	if (!suspending && !resized)
		return TERMINAL_TIMEOUT;
	if (suspending) {
		terminal_leave();
		raise(SIGTSTP);
		terminal_enter();
	}
	suspending = resized = 0;
	return TERMINAL_REDRAW;
}
