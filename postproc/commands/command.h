/* txreport's commands, and the command line that chooses one. */
#pragma once

#include "formats/text/routes.h"
#include "postproc/replay/replay.h"
#include "postproc/report/request.h"

#define PROGRAM "txreport"

/* Beside enum exit_status: a comparison found what --fail-over forbids. */
#define STATUS_REGRESSED 4

typedef VEC(const char *) argument_list;

/* Empty when zeroed. Its text is the command line's. */
struct arguments {
	int (*command)(struct arguments *arguments); /* returns the exit status */
	argument_list tapes, baselines, debug_directories;
	const char *control;
	struct routes routes;
	struct request request;
};

/* Runs the command that the command line asks for, and returns the exit status. */
int run_command(int argc, char **argv);

int command_report(struct arguments *arguments);
int command_dump(struct arguments *arguments);
int command_help(struct arguments *arguments);
int command_list(struct arguments *arguments);
int command_version(struct arguments *arguments);

/* Opens the tapes, and names their code from --debug-dir. The caller clears `replay`, even on failure. */
int load_tapes(struct arguments *arguments, struct replay *replay, struct error *err);

/* Warns of what is wrong with the tapes, and returns STATUS_DAMAGED or STATUS_DONE. */
int warn_of_faults(const struct replay *replay);

__attribute__((format(printf, 1, 2))) void print_warning(const char *format, ...);
