/* txprof's commands. Each is given the words from its own name on, and returns the exit status. */
#pragma once

#define PROGRAM "txprof"

int command_run(int argc, char **argv);
