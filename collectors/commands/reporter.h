/* Runs txreport for the commands that show its findings: the one beside txprof, else the one on PATH. */
#pragma once

#include "formats/base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Idle when zeroed. */
struct reporter {
	pid_t pid;
	int output;
};

enum reporter_manner {
	REPORTER_FOR_CALLER,	/* as the user who called sudo, and with txprof's standard error */
	REPORTER_IN_BACKGROUND, /* silently, and giving way to other work */
};

struct printed_report {
	char *text; /* its standard output, which the caller frees */
	int status; /* as a shell gives it */
	uint64_t cpu_ns;
};

/* `words` begin with the program's name, and end with NULL. */
int reporter_start(struct reporter *reporter, const char *const *words, enum reporter_manner manner, struct error *err);

/* Returns whether it has ended, and then fills `out`. It is idle again afterwards. */
bool reporter_finish(struct reporter *reporter, bool wait, struct printed_report *out);

/* Ends it, if it is running. */
void reporter_cancel(struct reporter *reporter);
