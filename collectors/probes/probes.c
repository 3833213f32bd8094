/* The uprobes' part in a run: markers, function entries, --functions, --tls and the holders of Go's mutexes. */
#include "collectors/collection/analysis.h"
#include "collectors/probes/call_counts.h"
#include "collectors/probes/handovers.h"
#include "collectors/probes/trap_cost.h"
#include "collectors/probes/watcher.h"

#include <pwd.h>
#include <string.h>

#define ALL_MARKERS (~0U)
#define NAMING_MARKERS (1U << MARKER_ACTION | 1U << MARKER_OWNER)
#define MOST_SETTLED_FILES 4096
#define NOTICE_RING_BYTES (1 << 20)
#define MOST_SAID 10

struct probes {
	struct collection *collection;
	struct probe_specs probe_specs;
	struct remarks remarks;
	struct uprobes *uprobes;
	struct catalog *catalog;
	struct watcher *watcher;
	struct handovers *handovers; /* NULL unless RC is collected */
	struct call_counts calls;
	struct probes_counters counted; /* as of the last tick */
	uint64_t trap_ns;		/* 0 unless functions are probed */
	bool enabled;
};

static int make_probe_specs(struct probe_specs *probe_specs, const struct run_options *options, struct error *err)
{
	int result = 0;

	vec_for_each (glob, &options->functions)
		result = result ?: probe_specs_add(probe_specs, PURPOSE_TRACE, *glob, err);
	vec_for_each (glob, &options->selection.entry_functions)
		result = result ?: probe_specs_add(probe_specs, PURPOSE_ENTRY, *glob, err);
	if (options->tls)
		probe_specs_add_tls(probe_specs);
	return result;
}

/* Memory for these maps is taken when they are made, so a run gets only what it can use. */
static void size_maps(const struct hooks *hooks, const struct run_options *options)
{
	bool many = options->functions.count || options->selection.entry_functions.count;

	hooks_size_map(hooks, "probe_sites", many ? MOST_SITES : MOST_MARKER_SITES);
	hooks_size_map(hooks, "notices", NOTICE_RING_BYTES);
	hooks_size_map(hooks, "settled_files", MOST_SETTLED_FILES);
	if (options->selection.entry_functions.count)
		hooks_size_map(hooks, "function_names", MOST_SITES);
}

/* An owner that is not plainly a Unix user may be one that markers give. Returns the kinds of entry to follow. */
static unsigned follow_owners(struct settings *settings, const struct selection *selection)
{
	vec_for_each (owner, &selection->owners)
		if (!selection->kinds && !getpwnam(*owner) && (*owner)[strspn(*owner, "0123456789")])
			settings->kinds |= 1U << ENTRY_MARKER;
	return settings->kinds;
}

static unsigned markers_for(unsigned kinds)
{
	if (kinds & 1U << ENTRY_MARKER)
		return ALL_MARKERS;
	return kinds & (1U << ENTRY_REQUEST | 1U << ENTRY_FUNCTION) ? NAMING_MARKERS : 0;
}

static int configure(struct collection *collection, void **state, struct error *err)
{
	const struct run_options *options = collection->options;
	const unsigned kinds = follow_owners(hooks_settings(collection->hooks), &options->selection);
	const unsigned markers = markers_for(kinds);
	struct probes *probes;

	if (options->tls && !(kinds & 1U << ENTRY_REQUEST))
		return error_remedy(err, error_usage(err, "--tls finds requests, and this run follows none"),
				    "add --entry request");
	if (!markers && !options->functions.count)
		return 0;
	probes = *state = xcalloc(1, sizeof *probes);
	*probes = (struct probes){collection, {.markers = markers}, REMARKS_EMPTY, .uprobes = uprobes_new()};
	*hooks_probes_settings(collection->hooks) = (struct probes_settings){
		.on = true,
		.traces = options->functions.count > 0,
		.whole_cookies = uprobes_attach_type(probes->uprobes) != 0,
		.owners_by_marker = markers == ALL_MARKERS,
	};
	bpf_program__set_expected_attach_type(hooks_program(collection->hooks, "on_probe"),
					      uprobes_attach_type(probes->uprobes));
	size_maps(collection->hooks, options);
	return make_probe_specs(&probes->probe_specs, options, err);
}

/* Remarks go in the report. Those from before the run begins also go to the operator, who may want to begin again. */
static void pass_on_remarks(struct probes *probes)
{
	struct map remarks = remarks_take(&probes->remarks);
	size_t said = 0;

	map_for_each (uint64_t, count, &remarks) {
		collection_note(probes->collection, "run", map_key(count), *count);
		if (!probes->enabled && !*count && said++ < MOST_SAID)
			probes->collection->say(map_key(count));
	}
	map_clear(&remarks);
}

/* A glob that matches nothing fails the run: now or, while `files_may_come`, when it ends. */
static int check_probe_specs(struct probes *probes, bool files_may_come, struct error *err)
{
	vec_for_each (probe_spec, &probes->probe_specs.functions) {
		int result = probe_spec_check(probe_spec, err);

		if (result == 0 || (probe_spec->purpose == PURPOSE_TLS && probes->collection->options->tls_optional))
			continue;
		if (!files_may_come || probe_spec->matched || probe_spec_names_path(probe_spec))
			return result;
		AUTO_FREE char *message =
			xasprintf("%s so far; watching for programs and libraries that come later", err->cause);
		probes->collection->say(message);
	}
	return 0;
}

static int attach(void *state, struct error *err)
{
	struct probes *probes = state;
	const struct run_options *options = probes->collection->options;
	const struct hooks *hooks = probes->collection->hooks;
	int result;

	probes->catalog = catalog_new(&probes->probe_specs, &probes->remarks, hooks_map_fd(hooks, "probe_sites"),
				      hooks_map_fd(hooks, "function_names"));

	const struct watcher_setup setup = {
		.parts = {probes->uprobes, probes->catalog, &probes->remarks,
			  bpf_program__fd(hooks_program(hooks, "on_probe")), hooks_map_fd(hooks, "settled_files"),
			  hooks_map_fd(hooks, "reaches"), hooks_variables(hooks).forks_need_probes,
			  probes->collection->command_pid},
		.probe_specs = &probes->probe_specs,
		.notices = hooks_map_fd(hooks, "notices"),
		.command = options->command,
		.open_ended = !options->command && !options->selection.pids.count,
		.insists = options->functions.count || options->selection.entry_functions.count ||
			   (options->tls && !options->tls_optional) || options->selection.kinds & 1U << ENTRY_MARKER,
	};
	if (probes->probe_specs.functions.count)
		probes->trap_ns = trap_cost_ns(probes->uprobes, setup.parts.program);
	if (runs(options, ANALYSIS_RC))
		probes->handovers = handovers_new(setup.parts.program, &probes->remarks);
	result = watcher_open(&setup, &probes->watcher, err);
	result = result ?: check_probe_specs(probes, watcher_expects_files(probes->watcher), err);
	if (result == 0)
		pass_on_remarks(probes);
	return result;
}

static int enable(void *state, struct error *err)
{
	struct probes *probes = state;

	probes->enabled = true;
	return watcher_run(probes->watcher, err);
}

static void take_process(void *state, const struct process *process)
{
	struct probes *probes = state;

	if (probes->handovers && process->ended)
		handovers_forget(probes->handovers, process->who.process);
}

static void take_event(void *state, const struct event *event, const struct origin *origin)
{
	struct probes *probes = state;

	if (event->type == EVENT_GO_THREAD && probes->handovers)
		handovers_cover(probes->handovers, event->who.process, event->who.pid);
	if (origin->selected && event_tally(event) && probes->collection->options->functions.count)
		call_counts_add(&probes->calls, event_tally(event), origin->context, event->time);
}

static void remark_on_growth(struct probes *probes, uint64_t before, uint64_t now, const char *text)
{
	if (now != before)
		remarks_add(&probes->remarks, now - before, "%s", text);
}

static void tick(void *state, uint64_t time)
{
	struct probes *probes = state;
	const struct probes_counters before = probes->counted;
	const struct probes_counters now = probes->counted =
		*hooks_variables(probes->collection->hooks).probes_counters;

	if (probes->trap_ns)
		tape_write(probes->collection->tape, RECORD_CALIBRATION,
			   &(struct record_calibration){time, PROBE_FUNCTION, 1, probes->trap_ns});
	if (probes->handovers)
		handovers_tick(probes->handovers, time, now.handovers);
	call_counts_write(&probes->calls, probes->collection, probes->catalog);
	remark_on_growth(probes, before.notices_lost, now.notices_lost,
			 "Some processes or libraries came too fast to be given probes.");
	remark_on_growth(probes, before.unseen_returns, now.unseen_returns,
			 "Some function entries were left by longjmp, an exception or a tail call out of their module, "
			 "and so run on to their thread's next macro or probe.");
	remark_on_growth(probes, before.unseen_reads, now.unseen_reads,
			 "Some TLS requests have their port as their action, because SSL_read was already waiting for "
			 "them when the probes came.");
	pass_on_remarks(probes);
}

static void stop_watching(struct probes *probes)
{
	handovers_free(TAKE(probes->handovers));
	watcher_free(TAKE(probes->watcher));
	uprobes_free(TAKE(probes->uprobes));
}

static int finish(void *state, struct error *err)
{
	struct probes *probes = state;
	int result;

	stop_watching(probes);
	result = check_probe_specs(probes, false, err);
	if (result < 0)
		remarks_add(&probes->remarks, 0, "%s", err->cause);
	pass_on_remarks(probes);
	return result;
}

static void free_probes(void *state)
{
	struct probes *probes = state;
	struct map unsaid;

	stop_watching(probes);
	catalog_free(probes->catalog);
	call_counts_clear(&probes->calls);
	probe_specs_clear(&probes->probe_specs);
	unsaid = remarks_take(&probes->remarks);
	map_clear(&unsaid);
	free(probes);
}

const struct analysis probes_analysis = {
	.configure = configure,
	.attach = attach,
	.enable = enable,
	.process = take_process,
	.event = take_event,
	.tick = tick,
	.finish = finish,
	.free = free_probes,
};
