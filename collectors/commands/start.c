/* txprof start: collects in the background. The command waits until its child is collecting, or has failed to begin. */
#include "collectors/commands/collect.h"
#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"
#include "collectors/follow/servers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define DEFAULT_RATE 20

/* The child's end of the pipe to its parent, which is the only descriptor that it keeps beside the standard three. */
#define READY_FD 3

static const char usage[] =
	"usage: txprof start ANALYSES [selection] [options]\n\n"
	"Collects in the background. Returns once every probe is live, and prints the run's id for status, top,\n"
	"switch and stop. The run also ends when -t has passed, or every --pid has exited.\n";

static const char examples[] =
	"  sudo txprof start ei,rc --program nginx\n"
	"  sudo txprof start ei,ma,rc --program redis-server --budget 2% --volume-size 64M --keep 10 -o flight.rta\n";

/* Until now the child shared the command's terminal and its Ctrl-C, to report a failure or be interrupted. */
static void detach(void *context)
{
	int nothing = open("/dev/null", O_RDWR);

	say("collecting onto %s", ((const struct run_options *)context)->tape);
	setsid();
	(void)!chdir("/");
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	close(nothing);
	(void)!write(READY_FD, "", 1);
	close(READY_FD);
}

static int be_collector(struct run_options *options, int ready)
{
	struct targets *targets = NULL;
	struct error err;
	int status;

	/* Others' pipes and locks must not be held for the length of the run. */
	dup2(ready, READY_FD);
	closefrom(READY_FD + 1);
	if (servers_select(options, &err) || targets_open(options, &targets, &err))
		status = error_print(&err, PROGRAM);
	else
		status = collect(options, targets, &(struct background){detach, options}, NULL);
	targets_free(targets);
	return status;
}

static int await_collector(pid_t pid, int ready)
{
	int status = 0;

	if (read(ready, &(char){0}, 1) == 1) {
		printf("%d\n", pid);
		return STATUS_DONE;
	}
	waitpid(pid, &status, 0);
	if (WIFSIGNALED(status))
		say("the collector died before it began: %s", strsignal(WTERMSIG(status)));
	return WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : STATUS_FAILED;
}

/* Returns in both processes. */
static int start(struct run_options *options)
{
	struct error err;
	int ends[2];

	signal(SIGCHLD, SIG_DFL);
	pid_t pid = pipe(ends) < 0 ? -1 : fork();
	if (pid < 0) {
		error_system(&err, errno, "cannot start the collector");
		return error_print(&err, PROGRAM);
	}
	if (pid == 0)
		return be_collector(options, ends[1]);

	AUTO_CLOSE int ready = ends[0];
	close(ends[1]);
	return await_collector(pid, ready);
}

int command_start(int argc, char **argv)
{
	struct run_options options = {.tape = DEFAULT_TAPE, .rate = DEFAULT_RATE};
	struct error err;
	int result = run_options_parse(&options, argc, argv, &err), status = STATUS_DONE;

	if (!result && options.command)
		result = error_remedy(
			&err, error_usage(&err, "start takes no command"),
			"use 'txprof run' for a command, or start it yourself and select it with --program or --pid");
	if (result)
		status = error_print(&err, PROGRAM);
	else if (options.help)
		print_run_help(usage, examples);
	else
		status = start(&options);
	run_options_clear(&options);
	return status;
}
