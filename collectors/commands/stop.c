/* txprof stop: ends a run. */
#include "collectors/commands/arguments.h"
#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"

static const char help[] =
	"usage: txprof stop [ID]\n\n"
	"Ends a run, and returns once its tape is closed and its probes are gone. The processes that it\n"
	"watched go on. ID may be left out when there is one run.\n\n"
	"Example:\n"
	"  txprof stop 4242\n";

int command_stop(int argc, char **argv)
{
	return request_command(help, REQUEST_STOP, say_outcome, argc, argv);
}
