/* txprof status: shows the runs, and clears those that are over. */
#include "collectors/commands/arguments.h"
#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"
#include "formats/base/clock.h"
#include "formats/base/escape.h"
#include "formats/tape/records.h"
#include "formats/text/quantity.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <pwd.h>
#include <string.h>

struct status_options {
	bool json;
};

static const char help[] =
	"usage: txprof status [ID] [--format text|json]\n\n"
	"Shows every run that you may control, or one: what it selects, how long it has run, its records,\n"
	"losses and tape, and what it costs. A run that died or failed is shown once, and then cleared.\n"
	"With an ID, the exit status is 1 unless that run is collecting.\n\n"
	"Examples:\n"
	"  txprof status\n"
	"  txprof status 4242 --format json\n";

static const char *const condition_names[] = {
	[RUN_COLLECTING] = "collecting", [RUN_ENDED] = "ended",		  [RUN_FAILED] = "failed", [RUN_DEAD] = "dead",
	[RUN_SILENT] = "not answering",	 [RUN_FOREIGN] = "other version",
};

static int take_option(void *options, int option, const char *value, struct error *err)
{
	(void)option;
	((struct status_options *)options)->json = strcasecmp(value, "json") == 0;
	if (strcasecmp(value, "json") == 0 || strcasecmp(value, "text") == 0)
		return 0;
	return error_remedy(err, error_usage(err, "--format: '%s' is not a format of status", value),
			    "give text or json");
}

/* Otherwise the figures are from the run's beginning or its last switch, and would mislead. */
static bool has_figures(const struct run_state *state)
{
	return state->condition <= RUN_FAILED;
}

static double percent_of_cpu(const struct run_state *state, uint64_t cpu_ns)
{
	return state->ticked_ns ? 100 * (double)cpu_ns / (double)state->ticked_ns : 0;
}

static void print_figures(const struct run_state *state)
{
	print_line("  time       %s", format_duration(state->elapsed_ns).text);
	print_line("  records    %" PRIu64 " from %" PRIu64 " process%s, %" PRIu64 " lost", state->records,
		   state->processes, state->processes == 1 ? "" : "es", state->lost);
	print_line("  size       %s in volume %" PRIu64 ", %s written in all", format_size(state->volume_bytes).text,
		   state->volume, format_size(state->total_bytes).text);
	print_line("  collector  %s of CPU (%s to begin, then %.2f%% of one), %s of memory",
		   format_duration(state->collector_cpu_ns).text, format_duration(state->beginning_cpu_ns).text,
		   percent_of_cpu(state, state->collector_cpu_ns - state->beginning_cpu_ns),
		   format_size(state->collector_rss).text);
	if (state->probes_cpu_ns == TAPE_UNKNOWN)
		print_line("  probes     not measured, which takes CAP_SYS_ADMIN");
	else
		print_line("  probes     about %s of CPU (%.2f%% of one)", format_duration(state->probes_cpu_ns).text,
			   percent_of_cpu(state, state->probes_cpu_ns));
	if (state->budget > 0)
		print_line("  budget     %g%% of one CPU; %s%s", 100 * state->budget,
			   state->thinned[0] ? "thinned: " : "nothing is thinned", state->thinned);
}

static void print_text(const struct run_state *state)
{
	const struct passwd *user = getpwuid(state->starter);
	time_t started = (time_t)(state->started_wall_ns / NS_PER_SECOND);
	struct tm local = {0};
	char date[64];

	print_line("run %u: %s", state->id, condition_names[state->condition]);
	if (state->condition == RUN_FOREIGN)
		return;
	localtime_r(&started, &local);
	strftime(date, sizeof date, "%F %T %Z", &local);
	print_line("  analyses   %s", state->analyses);
	print_line("  selection  %s", state->selection);
	if (user)
		print_line("  started    %s by %s", date, user->pw_name);
	else
		print_line("  started    %s by user %u", date, state->starter);
	print_line("  tape       %s", state->tape);
	if (has_figures(state))
		print_figures(state);
	if (state->condition == RUN_FAILED)
		print_line("  error      %s%s%s", state->error.cause, state->error.remedy[0] ? "; " : "",
			   state->error.remedy);
	if (run_is_over(state))
		print_line("  next       txreport %s", state->volumes);
}

/* JSON can hold any UTF-8 as it is, and nothing else. */
static json_t *json_text(const char *text)
{
	char escaped[ESCAPED_SIZE(PATH_MAX)];
	json_t *string = json_string(text);

	if (string)
		return string;
	escape_terminal(text, escaped, sizeof escaped);
	return json_string(escaped);
}

static json_t *json_of(const struct run_state *state)
{
	const bool known = state->condition != RUN_FOREIGN, figures = has_figures(state);
	const struct {
		const char *name;
		bool known;
		json_t *value;
	} members[] = {
		{"id", true, json_integer(state->id)},
		{"state", true, json_string(condition_names[state->condition])},
		{"analyses", known, json_text(state->analyses)},
		{"selection", known, json_text(state->selection)},
		{"starter", known, json_integer(state->starter)},
		{"started_wall_ns", known, json_integer(state->started_wall_ns)},
		{"seconds", figures, json_real((double)state->elapsed_ns / NS_PER_SECOND)},
		{"records", figures, json_integer(state->records)},
		{"processes", figures, json_integer(state->processes)},
		{"lost", figures, json_integer(state->lost)},
		{"tape", known, json_text(state->tape)},
		{"volume", known, json_integer(state->volume)},
		{"volume_bytes", figures, json_integer(state->volume_bytes)},
		{"tape_bytes", figures, json_integer(state->total_bytes)},
		{"collector_cpu_ns", figures, json_integer(state->collector_cpu_ns)},
		{"collector_rss", figures, json_integer(state->collector_rss)},
		{"probes_cpu_ns", figures && state->probes_cpu_ns != TAPE_UNKNOWN, json_integer(state->probes_cpu_ns)},
		{"budget_percent", state->budget > 0, json_real(100 * state->budget)},
		{"thinned", figures && state->thinned[0], json_text(state->thinned)},
		{"error", state->condition == RUN_FAILED, json_text(state->error.cause)},
	};
	json_t *object = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		json_object_set(object, members[i].name, members[i].known ? members[i].value : json_null());
		json_decref(members[i].value);
	}
	return object;
}

/* Returns how many runs it showed, of which `*collecting` are. */
static size_t show_runs(const run_places *places, const struct status_options *options, size_t *collecting)
{
	json_t *list = json_array();
	struct run_state state;
	size_t shown = 0;

	vec_for_each (place, places) {
		if (run_ask(*place, REQUEST_STATUS, &state) < 0)
			continue;
		if (options->json) {
			json_array_append_new(list, json_of(&state));
		} else {
			fputs(shown ? "\n" : "", stdout);
			print_text(&state);
		}
		shown++;
		*collecting += state.condition == RUN_COLLECTING;
		if (run_is_over(&state))
			registry_remove(*place);
	}
	if (options->json) {
		json_dumpf(list, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
		putchar('\n');
	}
	json_decref(list);
	return shown;
}

static int show_one(uint32_t id, const struct status_options *options)
{
	struct run_place place;
	struct error err;
	size_t collecting = 0;

	if (run_find(id, &place, &err) < 0)
		return error_print(&err, PROGRAM);
	if (!show_runs(&(run_places){&place, 1, 1}, options, &collecting))
		say("run %u belongs to another user, or has just ended", id);
	close(place.folder);
	return collecting ? STATUS_DONE : STATUS_FAILED;
}

int command_status(int argc, char **argv)
{
	static const struct option long_options[] = {HELP_OPTION, {"format", required_argument, NULL, 'f'}, {0}};
	static const struct command_syntax syntax = {help, true, long_options, take_option};
	struct status_options options = {0};
	struct error err;
	size_t collecting = 0;
	uint32_t id = 0;
	int result = parse_arguments(&syntax, argc, argv, &id, &options, &err);

	if (result <= 0)
		return result ? error_print(&err, PROGRAM) : STATUS_DONE;
	if (id)
		return show_one(id, &options);

	run_places places = registry_list();
	if (!show_runs(&places, &options, &collecting) && !options.json)
		puts(geteuid() == 0 ? "no runs" : "no runs of yours");
	registry_list_clear(&places);
	return STATUS_DONE;
}
