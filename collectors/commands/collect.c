/* The collector's main loop. */
#include "collectors/commands/collect.h"

#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"
#include "collectors/session/service.h"
#include "formats/base/clock.h"
#include "formats/text/quantity.h"

#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#define PROGRESS_NS (500 * NS_PER_MS)
/* Left to itself malloc raises this, and then keeps for good what loading and naming needed for a moment. */
#define RETURNED_BLOCK_BYTES (256 << 10)

struct collector {
	const struct run_options *options;
	const struct background *background;
	struct targets *targets;
	struct session *session;
	struct service service;
	int signals;
	bool begun; /* there is a tape */
	uint64_t began, progress_due;
};

void print_run_help(const char *usage, const char *examples)
{
	printf("%s\nAnalyses, with commas between them:\n%s\nSelection:\n%s%s%s\nOptions:\n%s\nExamples:\n%s", usage,
	       analyses_help, port_help, follow_help, selection_help, options_help, examples);
}

static void say_text(const char *message)
{
	say("%s", message);
}

/* Returns a descriptor that becomes readable on a signal to stop. */
static int catch_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal arrives even if it is ignored, which would undo nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void show_progress(struct collector *collector, uint64_t now)
{
	if (collector->background || now < collector->progress_due)
		return;

	const struct session_status status = session_status(collector->session);
	const uint64_t duration_ns = collector->options->duration_ns;

	collector->progress_due = now + PROGRESS_NS;
	progress_show(&progress_line, "[" PROGRAM " %" PRIu64 " s%s%s: %" PRIu64 " records, %" PRIu64 " lost, %s]",
		      (now - collector->began) / NS_PER_SECOND, duration_ns ? " of " : "",
		      duration_ns ? format_duration(duration_ns).text : "", status.tape.events, status.lost,
		      format_size(status.tape.total_bytes).text);
}

static int loop(struct collector *collector, struct error *err)
{
	struct session *session = collector->session;
	uint64_t end;
	struct pollfd waits[] = {{collector->signals, POLLIN, 0},
				 {targets_fd(collector->targets), POLLIN, 0},
				 {session_fd(session), POLLIN, 0}};

	collector->began = monotonic_ns();
	collector->progress_due = collector->began + PROGRESS_NS;
	if (!collector->options->duration_ns ||
	    __builtin_add_overflow(collector->began, collector->options->duration_ns, &end))
		end = UINT64_MAX;
	for (;;) {
		int result = session_step(session, err);

		if (result || service_attend(&collector->service, session))
			return result < 0 ? result : 0;

		const uint64_t now = monotonic_ns(), until = MIN(session_deadline(session), end);

		if (now >= end)
			return 0;
		show_progress(collector, now);
		ppoll(waits, ARRAY_SIZE(waits), &(struct timespec){.tv_nsec = until > now ? (long)(until - now) : 0},
		      NULL);
		if (waits[0].revents)
			return 0;
		if (waits[1].revents && targets_have_exited(collector->targets)) {
			AUTO_FREE char *why = targets_explain_exit(collector->targets);

			if (why)
				session_announce(session, why);
			return 0;
		}
	}
}

/* The tape takes its name last, so that a run that fails to begin leaves none, and replaces none. */
static int begin(struct collector *collector, struct error *err)
{
	const struct run_options *options = collector->options;
	int result = session_open(options, targets_command_pid(collector->targets), say_text, &collector->session, err);

	if (result)
		return result;
	if ((result = service_open(&collector->service, options, collector->session, err)) < 0) {
		if (collector->background)
			return result;
		say("%s; status, top, switch and stop will not find this run", err->cause);
	}
	if (options->command)
		say("collecting"); /* before the command can print anything */
	if ((result = targets_release(collector->targets, err) ?: session_commit(collector->session, err)) < 0)
		return result;
	collector->begun = true;
	if (collector->background)
		collector->background->detach(collector->background->context);
	else if (!options->command)
		say("collecting");
	return 0;
}

/* Returns the exit status. */
static int print_ending(struct collector *collector, const struct error *failure)
{
	struct run_state *state = &collector->service.state;

	progress_clear(&progress_line);

	const int status = failure ? error_print(failure, PROGRAM) : STATUS_DONE;
	if (!collector->begun)
		return status;

	AUTO_FREE char *volumes = service_volumes(&collector->service, collector->options->tape);
	snprintf(state->volumes, sizeof state->volumes, "%s", volumes);
	if (!failure)
		say_outcome(state);
	else if (state->volume > 1 || access(collector->options->tape, F_OK) == 0)
		say("the run has stopped; what it wrote still reports: txreport %s", volumes);
	return status;
}

int collect(const struct run_options *options, struct targets *targets, const struct background *background,
	    uint64_t *settled_ns)
{
	struct collector collector = {options, background, targets, .signals = catch_signals()};
	struct error err, later;

	mallopt(M_MMAP_THRESHOLD, RETURNED_BLOCK_BYTES);

	int result = begin(&collector, &err);
	progress_line.shared = options->command != NULL;
	if (result == 0) {
		result = loop(&collector, &err);

		int closed = session_close(collector.session, result ? &later : &err);
		result = result ?: closed;
		service_update(&collector.service, collector.session);
		if (settled_ns)
			*settled_ns = session_status(collector.session).settled_ns;
	}
	/* Whoever asked for the stop hears of it only once the probes are gone. */
	session_free(collector.session);
	service_end(&collector.service, result ? &err : NULL, background && collector.begun);

	int status = print_ending(&collector, result ? &err : NULL);
	service_clear(&collector.service);
	cleanup_close(&collector.signals);
	return status;
}

int finish_command(struct targets *targets, int failure)
{
	const int status = targets_command_status(targets);

	if (targets_command_is_running(targets))
		say("the command is still running, as process %u", targets_command_pid(targets));
	return failure ?: status < 0 ? STATUS_DONE : status;
}
