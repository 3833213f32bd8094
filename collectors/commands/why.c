/* txprof why: collects for a few seconds, and prints the findings on one screen. */
#include "collectors/commands/collect.h"
#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"
#include "collectors/commands/reporter.h"
#include "collectors/follow/servers.h"
#include "formats/base/clock.h"
#include "formats/tape/volume_names.h"
#include "formats/text/quantity.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define DEFAULT_RATE 1000
#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)
#define SCREEN_LINES 40

static const char help[] =
	"usage: txprof why [selection] [-t DURATION] [-o TAPE] [-- COMMAND...]\n\n"
	"Watches a server and the local servers that it calls, then says why its slow requests were slow, what costs\n"
	"most CPU and what fails. With no selection, it lists the servers that are listening.\n\n"
	"Selection:\n%s%s\n"
	"Options:\n"
	"  -t, --time DURATION  how long to watch (10s, or until COMMAND exits); Ctrl-C ends it sooner\n"
	"  -o, --output TAPE    the tape to keep (txprof.rta, or txprof-2.rta and so on if that exists)\n"
	"  --force              replace TAPE if it exists\n"
	"  --route PATTERN      name all paths like this as one action, such as /p/:slug or '/static/*'\n"
	"It is 'txprof run ei,rc --light --follow', with --tls where that applies, and takes the same options.\n\n"
	"Examples:\n"
	"  sudo txprof why\n"
	"  sudo txprof why --port 443\n"
	"  sudo txprof why --program gunicorn -t 1m\n";

/* Whether --port would select just this server. */
static bool port_is_enough(const server_list *servers, const struct server *server)
{
	vec_for_each (other, servers)
		if (other->port == server->port && other->network != server->network && server->network)
			return false;
	return true;
}

static int list_servers(void)
{
	server_list servers = {0};

	servers_list(&servers);
	if (servers.count)
		print_line("%-28s %8s %6s  %s", "PROGRAM", "PID", "PORT", "COMMAND");
	vec_for_each (server, &servers) {
		const bool by_port = port_is_enough(&servers, server);

		print_line("%-28s %8u %6u  sudo txprof why %s %u%s", server->name, server->pid, server->port,
			   by_port ? "--port" : "--pid", by_port ? server->port : server->pid,
			   server->network ? "  # in another network namespace" : "");
	}
	if (!servers.count)
		say("no server is listening on a TCP port; select one on a Unix socket with --program or --pid");
	if (geteuid())
		say("other users' servers are listed only with sudo");
	free(servers.items);
	return STATUS_DONE;
}

static bool volume_exists(const char *tape, unsigned number)
{
	AUTO_FREE char *path = volume_path(tape, number);
	struct stat file;

	return lstat(path, &file) == 0;
}

static char *free_tape_name(void)
{
	char *name = xstrdup(DEFAULT_TAPE);

	for (unsigned number = 2; volume_exists(name, 1) || volume_exists(name, 2); number++) {
		free(name);
		name = xasprintf("txprof-%u.rta", number);
	}
	return name;
}

/* If it does not fit, it ends with the last whole finding that does. */
static void print_screen(const char *text)
{
	const char *end = text += strspn(text, "\n"), *last_gap = NULL;

	for (unsigned line = 0; line < SCREEN_LINES - 1 && *end; line++) {
		if (*end == '\n')
			last_gap = end + 1;
		end += strcspn(end, "\n");
		end += *end != '\0';
	}
	const bool fits = !end[strspn(end, "\n")];

	fwrite(text, 1, (fits || !last_gap ? end : last_gap) - text, stdout);
	if (!fits)
		puts("There is more: give txreport the tape.");
}

static int print_findings(const char *tape, uint64_t settled_ns)
{
	static const char *const opening[] = {"txreport", "--table", "findings"};
	VEC(char *) words = {0};
	struct reporter reporter = {0};
	struct printed_report report = {.status = STATUS_FAILED};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(opening); i++)
		*vec_add(&words) = xstrdup(opening[i]);
	if (settled_ns) {
		say("the findings leave out the first %s, while the servers behind were being found",
		    format_duration(settled_ns).text);
		*vec_add(&words) = xasprintf("--from=%" PRIu64 "ms", settled_ns / NS_PER_MS + 1);
	}
	if (*tape == '-')
		*vec_add(&words) = xstrdup("--");
	for (unsigned number = 1; number == 1 || volume_exists(tape, number); number++)
		*vec_add(&words) = volume_path(tape, number);
	vec_add(&words);
	if (reporter_start(&reporter, (const char *const *)words.items, REPORTER_FOR_CALLER, &err))
		error_print(&err, PROGRAM);
	else if (reporter_finish(&reporter, true, &report))
		print_screen(report.text);
	vec_for_each (word, &words)
		free(*word);
	free(words.items);
	free(report.text);
	return report.status ? STATUS_FAILED : STATUS_DONE;
}

static int explain(struct run_options options)
{
	AUTO_FREE char *name = options.tape ? NULL : free_tape_name();
	struct targets *targets = NULL;
	uint64_t settled_ns = 0;
	struct error err;
	int status;

	options.tape = options.tape ?: name;
	if (!options.duration_ns && !options.command)
		options.duration_ns = DEFAULT_DURATION_NS;
	if (targets_open(&options, &targets, &err))
		status = error_print(&err, PROGRAM);
	else
		status = collect(&options, targets, NULL, &settled_ns) ?: print_findings(options.tape, settled_ns);
	status = finish_command(targets, status);
	targets_free(targets);
	return status;
}

static int parse(struct run_options *options, int argc, char **argv, struct error *err)
{
	int result = run_options_parse(options, argc, argv, err);

	if (result || options->help)
		return result;
	if (options->keep)
		return error_remedy(err, error_usage(err, "why reports on all that it collects, so it takes no --keep"),
				    "'txprof start' keeps a recorder running");
	options->tls_optional = !options->tls;
	options->tls = true;
	return servers_select(options, err);
}

int command_why(int argc, char **argv)
{
	struct run_options options = {
		.analyses = 1U << ANALYSIS_EI | 1U << ANALYSIS_RC,
		.light = true,
		.follow = true,
		.rate = DEFAULT_RATE,
		.may_select_nothing = true,
	};
	struct error err;
	int status = STATUS_DONE;

	if (parse(&options, argc, argv, &err))
		status = error_print(&err, PROGRAM);
	else if (options.help)
		printf(help, port_help, selection_help);
	else
		status = selects_processes(&options) ? explain(options) : list_servers();
	run_options_clear(&options);
	return status;
}
