/* txprof run: collects in the foreground. */
#include "collectors/commands/commands.h"
#include "collectors/session/session.h"
#include "collectors/session/targets.h"
#include "formats/base/clock.h"
#include "formats/text/escape.h"
#include "formats/text/quantity.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#define DEFAULT_RATE 1000

static void print_help(void)
{
	printf("usage: txprof run ANALYSES [selection] [options] [-- COMMAND...]\n\n"
	       "Collects onto a tape until COMMAND or every --pid has exited, -t has passed, or you press Ctrl-C.\n\n"
	       "Analyses, with commas between them:\n%s\nSelection:\n%s\nOptions:\n%s\n"
	       "Examples:\n"
	       "  sudo txprof run ei,rc --program nginx -t 30s    why are the slowest requests slow?\n"
	       "  sudo txprof run ma -- tar cf /tmp/doc.tar docs  which line makes the most system calls?\n"
	       "  sudo txprof run ea --pid 1234 --action 'POST *' --entries 3\n",
	       analyses_help, selection_help, options_help);
}

static void say(const char *message)
{
	char shown[2048];

	escape_terminal(message, shown, sizeof shown);
	fprintf(stderr, PROGRAM ": %s\n", shown);
}

/* Returns a descriptor that becomes readable on a signal to stop. */
static int catch_signals(void)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int collect(struct session *session, struct targets *targets, int signals, uint64_t duration_ns,
		   struct error *err)
{
	const uint64_t end = duration_ns ? monotonic_ns() + duration_ns : UINT64_MAX;
	struct pollfd waits[] = {
		{signals, POLLIN, 0}, {targets_fd(targets), POLLIN, 0}, {session_fd(session), POLLIN, 0}};

	for (;;) {
		int result = session_step(session, err);
		uint64_t now = monotonic_ns(),
			 until = session_deadline(session) < end ? session_deadline(session) : end;

		if (result || now >= end)
			return result < 0 ? result : 0;
		ppoll(waits, ARRAY_SIZE(waits), &(struct timespec){.tv_nsec = until > now ? (long)(until - now) : 0},
		      NULL);
		if (waits[0].revents || (waits[1].revents && targets_have_exited(targets)))
			return 0;
	}
}

static void print_outcome(const struct session *session, const struct run_options *options)
{
	const struct session_status status = session_status(session);
	AUTO_FREE char *message = xasprintf("%" PRIu64 " records in %s, %" PRIu64 " lost, %s; next: txreport %s",
					    status.tape.events, format_duration(status.elapsed_ns).text, status.lost,
					    format_size(status.tape.total_bytes).text, options->tape);

	if (!status.processes)
		say("the selection matched no process");
	say(message);
}

static int run(const struct run_options *options, struct targets *targets, struct error *err)
{
	AUTO_CLOSE int signals = catch_signals();
	AUTO(session) session = NULL;
	struct error later;
	int result = session_open(options, targets_command_pid(targets), say, &session, err);

	if (result)
		return result;
	say("collecting");
	result = targets_release(targets, err) ?: collect(session, targets, signals, options->duration_ns, err);

	int closed = session_close(session, result ? &later : err);
	if (!result && !closed)
		print_outcome(session, options);
	return result ?: closed;
}

int command_run(int argc, char **argv)
{
	struct run_options options = {.tape = "txprof.rta", .rate = DEFAULT_RATE};
	struct targets *targets = NULL;
	struct error err;
	int result = run_options_parse(&options, argc, argv, &err), status = STATUS_DONE;

	if (!result && options.help)
		print_help();
	else if (result || targets_open(&options, &targets, &err) || run(&options, targets, &err))
		status = error_print(&err, PROGRAM);
	else if (options.command && (status = targets_command_status(targets)) < 0)
		say("the command is still running");
	targets_free(targets);
	run_options_clear(&options);
	return status < 0 ? STATUS_DONE : status;
}
