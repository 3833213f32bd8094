/*
 * Foresees the files that a command will map, so that they can be probed before its first instruction. It is only a
 * forecast: a file that it misses is probed once it is mapped.
 */
#pragma once

#include "formats/text/selection.h"

struct launch_files {
	text_list paths;
	unsigned behaviours; /* of the programs; see behaviours.h */
};

/*
 * Lists the command's program, any other that its arguments name (as those of env and sh -c do), and the interpreters
 * and libraries of them all. Nothing is run.
 */
struct launch_files launch_files_find(char *const *command);

void launch_files_clear(struct launch_files *files);
