/* txprof's commands. Each is given the words from its own name on, and returns the exit status. */
#pragma once

#define PROGRAM "txprof"

int command_why(int argc, char **argv);
int command_run(int argc, char **argv);
int command_start(int argc, char **argv);
int command_status(int argc, char **argv);
int command_top(int argc, char **argv);
int command_switch(int argc, char **argv);
int command_stop(int argc, char **argv);
int command_doctor(int argc, char **argv);
