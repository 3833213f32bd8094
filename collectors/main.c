/* txprof: finds the command, and runs it. */
#include "collectors/commands/commands.h"
#include "formats/base/error.h"
#include "formats/base/memory.h"
#include "formats/tape/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static const struct {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{"why", "watch a server for ten seconds, and say why its slow requests are slow", command_why},
	{"run", "collect in the foreground", command_run},
	{"start", "collect in the background", command_start},
	{"status", "show the runs, their tapes and their cost", command_status},
	{"top", "watch a run live", command_top},
	{"switch", "close a run's volume and begin the next", command_switch},
	{"stop", "end a run", command_stop},
	{"doctor", "check what works on this machine", command_doctor},
};

static void print_help(void)
{
	puts("usage: txprof COMMAND [ARGUMENT...]\n\n"
	     "Learns what a server's transactions cost, and why the slow ones are slow.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-8s %s\n", commands[i].name, commands[i].summary);
	puts("\n'txprof COMMAND --help' explains each. For example:\n"
	     "  sudo txprof why --port 443\n"
	     "  sudo txprof run ei,rc --program nginx -t 30s && txreport txprof.rta");
}

static int dispatch(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(word, commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1);
	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
		print_help();
		return STATUS_DONE;
	}
	if (strcmp(word, "--version") == 0) {
		printf(PROGRAM " " TXPROF_VERSION ", tape format %d\n", TAPE_VERSION);
		return STATUS_DONE;
	}
	error_remedy(&err,
		     argc > 1 ? error_usage(&err, "'%s' is not a command", word)
			      : error_usage(&err, "no command is given"),
		     "'txprof --help' lists the commands");
	return error_print(&err, PROGRAM);
}

/* Otherwise a tape could be opened as standard error, and take in messages. A COMMAND still finds them closed. */
static void fill_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	cleanup_close(&fd);
}

int main(int argc, char **argv)
{
	struct error err;

	fill_standard_descriptors();

	int status = dispatch(argc, argv);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	error_system(&err, errno, "cannot write to standard output");
	return error_print(&err, PROGRAM);
}
