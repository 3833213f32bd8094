/* txreport: prints reports from the tapes that txprof writes. */
#include "postproc/commands/command.h"

#include <signal.h>

int main(int argc, char **argv)
{
	signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then a failed write, and reported as one */
	return run_command(argc, argv);
}
