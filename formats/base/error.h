/* What went wrong, handed up to the command that prints it. */
#pragma once

#include <stdbool.h>

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_DAMAGED = 3, /* txreport reported from a damaged or unfinished tape */
};

struct error {
	bool usage; /* the command line is at fault */
	char cause[1024];
	char remedy[512]; /* may be empty */
};

/* Says what failed and on what, and returns -`code`. */
__attribute__((format(printf, 3, 4))) int error_set(struct error *err, int code, const char *format, ...);

/* The same, with strerror(`code`) appended. */
__attribute__((format(printf, 3, 4))) int error_system(struct error *err, int code, const char *format, ...);

/* Blames the command line, and returns -EINVAL. */
__attribute__((format(printf, 2, 3))) int error_usage(struct error *err, const char *format, ...);

/* Adds what to try to the error just set, and returns `result`, so that it can wrap the call that set it. */
__attribute__((format(printf, 3, 4))) int error_remedy(struct error *err, int result, const char *format, ...);

/* Prints the error on standard error, each line behind "`program`: ", and returns the exit status for it. */
int error_print(const struct error *err, const char *program);
