/* txreport: prints reports from the tapes that txprof writes. */
#include "postproc/commands/command.h"

#include <signal.h>

int main(int argc, char **argv)
{
	__attribute__((cleanup(arguments_clear))) struct arguments arguments = {0};
	struct error err = {0};

	signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then a failed write, and reported as one */
	if (arguments_parse(&arguments, argc, argv, &err) < 0)
		return error_print(&err, PROGRAM);
	return arguments.command(&arguments);
}
