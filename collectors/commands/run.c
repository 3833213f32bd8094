/* txprof run: collects in the foreground. */
#include "collectors/commands/collect.h"
#include "collectors/commands/commands.h"
#include "collectors/follow/servers.h"

#define DEFAULT_RATE 1000

static const char usage[] =
	"usage: txprof run ANALYSES [selection] [options] [-- COMMAND...]\n\n"
	"Collects onto a tape until COMMAND or every --pid has exited, -t has passed, or you press Ctrl-C.\n";

static const char examples[] =
	"  sudo txprof run ei,rc --program nginx -t 30s    why are the slowest requests slow?\n"
	"  sudo txprof run ma -- tar cf /tmp/doc.tar docs  which line makes the most system calls?\n"
	"  sudo txprof run ea --pid 1234 --action 'POST *' --entries 3\n";

int command_run(int argc, char **argv)
{
	struct run_options options = {.tape = DEFAULT_TAPE, .rate = DEFAULT_RATE};
	struct targets *targets = NULL;
	struct error err;
	int result = run_options_parse(&options, argc, argv, &err), status = STATUS_DONE;

	if (!result && options.help)
		print_run_help(usage, examples);
	else if (result || servers_select(&options, &err) || targets_open(&options, &targets, &err))
		status = error_print(&err, PROGRAM);
	else
		status = finish_command(targets, collect(&options, targets, NULL, NULL));
	targets_free(targets);
	run_options_clear(&options);
	return status;
}
