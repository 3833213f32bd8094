/* The command line of the commands that act on a run: [ID] and a few options. */
#pragma once

#include "collectors/control/client.h"

#include <getopt.h>

struct command_syntax {
	const char *help;
	bool takes_id;
	const struct option *options; /* with HELP_OPTION; NULL if that is the only one */
	int (*take)(void *options, int option, const char *value, struct error *err);
};

/* clang-format off */
#define HELP_OPTION {"help", no_argument, NULL, 'h'}
/* clang-format on */

/* Returns 1 to go on, 0 if it has printed the help, or a negative errno. `*id` stays 0 if none is given. */
int parse_arguments(const struct command_syntax *syntax, int argc, char **argv, uint32_t *id, void *options,
		    struct error *err);

/* All of a command that takes only [ID], makes one request, and then has `tell` print the outcome. */
int request_command(const char *help, enum request request, void (*tell)(const struct run_state *state), int argc,
		    char **argv);
