/* txprof switch: closes a run's volume, and begins the next. */
#include "collectors/commands/arguments.h"
#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"

static const char help[] =
	"usage: txprof switch [ID]\n\n"
	"Closes the run's volume and begins the next, losing nothing between them. Prints the path of the\n"
	"closed volume, which reports alone. ID may be left out when there is one run.\n\n"
	"Example:\n"
	"  txreport \"$(txprof switch)\"    what has happened since the last switch?\n";

static void tell(const struct run_state *state)
{
	if (state->closed[0])
		print_line("%s", state->closed);
	else
		say("the closed volume is gone, as --keep 1 asks");
}

int command_switch(int argc, char **argv)
{
	return request_command(help, REQUEST_SWITCH, tell, argc, argv);
}
