/* PR: which pages, and so which globals, the selected processes access. This file says when each space is looked at. */
#include "collectors/analyses/pr/space.h"
#include "formats/base/clock.h"

#include <errno.h>
#include <sys/param.h>

#define QUICK_NS (100 * NS_PER_MS) /* between quick passes, which time first accesses */
#define TURN_NS (50 * NS_PER_MS)   /* of the watchpoints */
#define REST_FACTOR 20		   /* each kind of work rests this many times as long as it took */
#define BEGIN_NS (50 * NS_PER_MS)  /* for the kernel side to begin a new process's space by itself */
#define PATIENCE_NS NS_PER_SECOND  /* for an event that must be on its way, unless it was lost */
#define WATCHED_THREADS 128	   /* over all processes, in one turn */

struct newcomer {
	uint64_t serial, heard;
	uint32_t pid;
};

struct pr {
	struct pr_shared shared;
	struct map spaces;    /* by serial */
	struct map newcomers; /* processes that have no space yet, by serial */
	uint64_t next_quick, next_deep, next_turn;
	bool closing;
};

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct pr_span *)a)->start, ((const struct pr_span *)b)->start);
}

static int take_ranges(pr_spans *ranges, const struct run_options *options, struct error *err)
{
	pr_spans given = {0};

	vec_for_each (range, &options->ranges)
		if (range->start >= PR_ADDRESS_END || range->size > PR_ADDRESS_END - range->start)
			return error_remedy(err,
					    error_usage(err, "--range: 0x%lx+%lu reaches beyond any process's memory",
							range->start, range->size),
					    "take the addresses from /proc/PID/maps");
	vec_for_each (range, &options->ranges)
		*vec_add(&given) = pr_pages_around(range->start, range->size);
	sort_items(given.items, given.count, sizeof *given.items, compare_spans);
	vec_for_each (span, &given)
		pr_spans_append(ranges, *span);
	free(given.items);
	return 0;
}

static int configure(struct collection *collection, void **state, struct error *err)
{
	const struct run_options *options = collection->options;
	struct pr *pr = *state = xcalloc(1, sizeof *pr);

	if (options->who && !options->symbols.count)
		return error_remedy(err, error_usage(err, "--who needs to know which symbols to watch"),
				    "name a few with --symbol; a run without --who lists them");
	pr->shared.collection = collection;
	pr->shared.by_module = options->symbols.count || !options->ranges.count;
	pr_layouts_init(&pr->shared.layouts, (const char *const *)options->symbols.items, options->symbols.count);
	collection->needs_stacks |= pr->shared.by_module;
	return take_ranges(&pr->shared.ranges, options, err);
}

static uint32_t context_of(const struct pr_space *space)
{
	return origins_of_process(space->shared->collection->origins, &(struct process){.who = space->begin.who});
}

static void take_hit(struct pr_space *space, const struct pr_hit *hit)
{
	struct collection *collection = space->shared->collection;
	const struct pr_watched *watched = pr_watchpoints_hit(&space->watchpoints, hit->address, hit->event.time);
	uint32_t context = watched ? context_of(space) : 0;

	if (context)
		tape_write(collection->tape, RECORD_PR_HIT,
			   &(struct record_pr_hit){
				   hit->event.time, context,
				   stacks_before(collection->stacks, space->begin.who.pid, hit->event.time, hit->ip),
				   watched->layout->module, watched->symbol->name, hit->in_kernel});
}

static void forget_newcomer(struct pr *pr, uint64_t serial)
{
	struct newcomer *newcomer = map_find(&pr->newcomers, &serial, sizeof serial);

	if (newcomer)
		map_remove(&pr->newcomers, newcomer);
}

static void take_event(void *receiver, const struct pr_event *event)
{
	struct pr *pr = receiver;
	struct pr_space *space = map_find(&pr->spaces, &event->serial, sizeof event->serial);

	if (!space && event->type == PR_EVENT_BEGIN) {
		space = map_get(&pr->spaces, &event->serial, sizeof event->serial, sizeof *space, NULL);
		pr_space_init(space, &pr->shared, (const struct pr_begin *)event);
		forget_newcomer(pr, event->serial);
	} else if (space && event->type == PR_EVENT_HIT) {
		take_hit(space, (const struct pr_hit *)event);
	} else if (space && event->type != PR_EVENT_BEGIN && !space->ended) {
		pr_space_take(space, event);
	}
}

static void take_process(void *state, const struct process *process)
{
	struct pr *pr = state;
	uint64_t serial = process->who.process;

	if (process->ended)
		forget_newcomer(pr, serial);
	else if (process->who.pid && !map_find(&pr->spaces, &serial, sizeof serial))
		*(struct newcomer *)map_get(&pr->newcomers, &serial, sizeof serial, sizeof(struct newcomer), NULL) =
			(struct newcomer){serial, monotonic_ns(), process->who.pid};
}

/* Follows the processes heard of before `time` that ran before the run, or came to be selected later in life. */
static void adopt(struct pr *pr, uint64_t time)
{
	map_for_each (struct newcomer, newcomer, &pr->newcomers) {
		if (newcomer->heard > time)
			continue;
		pr_walker_adopt(pr->shared.walker, newcomer->pid);
		map_remove(&pr->newcomers, newcomer);
	}
}

/* Returns a time at which every space that has not ended was still there, and up to which mappings are known. */
static uint64_t catch_up(struct pr *pr)
{
	uint64_t now = monotonic_ns();

	pr_walker_drain(pr->shared.walker);
	if (pr->shared.collection->stacks)
		stacks_poll(pr->shared.collection->stacks);
	return now;
}

static int check_symbols(const struct pr *pr, struct error *err)
{
	const struct pr_layouts *layouts = &pr->shared.layouts;

	for (size_t i = 0; i < layouts->glob_count && map_count(&layouts->known); i++)
		if (!layouts->matched[i])
			return error_remedy(
				err,
				error_set(err, ENOENT,
					  "--symbol: no data symbol of the selected processes matches '%s'",
					  layouts->globs[i]),
				"'nm -S PROGRAM' lists them; a stripped program needs its debug file, and thread-local "
				"data cannot be watched");
	return 0;
}

static struct pr_plan first_plan(const struct pr_shared *shared)
{
	return shared->by_module ? (struct pr_plan){1, {{0, PR_ADDRESS_END}}} : pr_plan_for(&shared->ranges);
}

static int attach(void *state, struct error *err)
{
	struct pr *pr = state;
	struct collection *collection = pr->shared.collection;
	const struct run_options *options = collection->options;
	const struct pr_walker_options walker = {
		.hooks = hooks_object(collection->hooks)->obj,
		.first_plan = first_plan(&pr->shared),
		.wants_modules = options->symbols.count,
		.watchpoints = options->who,
		.handle = take_event,
		.receiver = pr,
	};
	int result = pr_walker_open(&walker, &pr->shared.walker, err) ?: pr_walker_attach(pr->shared.walker, err);

	if (result)
		return result;
	pr->shared.scans = pr_reclaim_scans();
	adopt(pr, UINT64_MAX);

	uint64_t now = catch_up(pr);

	map_for_each (struct pr_space, space, &pr->spaces)
		pr_space_refresh(space, now);
	/* Under any other selection, a process that has the symbol or the range may be yet to come. */
	if (options->command || !options->selection.pids.count)
		return 0;
	if (pr->shared.ranges.count && !pr->shared.range_mapped)
		collection->say("nothing is mapped in --range yet; watching for it");
	return check_symbols(pr, err);
}

/* Whether the rest of the collector has heard of the process, as it does within a poll unless that was lost. */
static bool is_known(const struct pr *pr, const struct pr_space *space, uint64_t now)
{
	return pr->closing || now > space->begin.event.time + PATIENCE_NS ||
	       processes_find(pr->shared.collection->processes, space->begin.event.serial);
}

static size_t threads_each(const struct pr *pr)
{
	return MAX(WATCHED_THREADS / MAX(map_count(&pr->spaces), 1), 1);
}

static void write_pass(const struct pr *pr, const char *kind, uint64_t began)
{
	struct record_pr_pass pass = {began, kind, 0, monotonic_ns() - began};

	map_for_each (const struct pr_space, space, &pr->spaces)
		if (space->started && !space->ending)
			pass.pages += pr_pages_resident(&space->pages, &space->regions);
	if (pass.pages)
		tape_write(pr->shared.collection->tape, RECORD_PR_PASS, &pass);
}

static void start_spaces(struct pr *pr, uint64_t now)
{
	uint64_t clearing_since = 0;

	map_for_each (struct pr_space, space, &pr->spaces) {
		if (space->started || space->ending || space->gone_at || !is_known(pr, space, now))
			continue;
		pr_space_refresh(space, now);
		if (space->begin.origin == PR_ADOPTED && !clearing_since) {
			clearing_since = monotonic_ns();
			pr_drain_page_lists();
		}
		pr_space_start(space, threads_each(pr));
	}
	if (clearing_since)
		write_pass(pr, "clear", clearing_since);
}

static void tell(struct pr_space *space, bool ends_interval, bool clears)
{
	struct record_pr_interval interval = {.context = context_of(space)};

	if (!interval.context)
		return;
	if (ends_interval && pr_space_end_interval(space, clears, &interval))
		tape_write(space->shared->collection->tape, RECORD_PR_INTERVAL, &interval);
	pr_space_tell(space, interval.context);
}

static void retire_spaces(struct pr *pr, uint64_t now)
{
	map_for_each (struct pr_space, space, &pr->spaces) {
		if (!space->ended && space->gone_at && now > space->gone_at + PATIENCE_NS)
			pr_space_take(space, &(struct pr_end){{.time = space->gone_at, .type = PR_EVENT_END},
							      .mapped_at = space->looked}
						      .event);
		if (!space->ended || !is_known(pr, space, now))
			continue;
		/* One that was running before, and ended before its bits were cleared, was never watched. */
		if (space->started || space->begin.origin != PR_ADOPTED) {
			catch_up(pr);
			pr_space_conclude(space);
			pr_space_note_gaps(space);
			pr_space_allow_for_reclaim(space, pr_reclaim_scans());
			tell(space, pr->shared.collection->options->heat, false);
		}
		pr_space_clear(space);
		map_remove(&pr->spaces, space);
	}
}

static uint64_t rest_until(uint64_t began, uint64_t least_ns)
{
	return began + MAX(least_ns, (monotonic_ns() - began) * REST_FACTOR);
}

static void look_at_all(struct pr *pr, enum pr_depth depth)
{
	uint64_t now = catch_up(pr);

	map_for_each (struct pr_space, space, &pr->spaces)
		if (space->started && !space->ending)
			pr_space_refresh(space, now);

	uint64_t began = monotonic_ns();

	map_for_each (struct pr_space, space, &pr->spaces)
		if (space->started)
			pr_space_look(space, depth);
	write_pass(pr, depth == PR_QUICK ? "quick" : "deep", began);
	pr->next_quick = rest_until(now, QUICK_NS);
}

static void turn_watchpoints(struct pr *pr)
{
	uint64_t began = catch_up(pr);
	size_t turned = 0;

	map_for_each (struct pr_space, space, &pr->spaces)
		if (space->started && !space->ending && space->watchpoints.watched.count && turned++ < WATCHED_THREADS)
			pr_space_turn(space, threads_each(pr));
	pr->next_turn = rest_until(began, TURN_NS);
}

static uint64_t poll_spaces(void *state, uint64_t now)
{
	struct pr *pr = state;

	adopt(pr, now - BEGIN_NS);
	now = catch_up(pr);
	start_spaces(pr, now);
	retire_spaces(pr, now);
	if (now >= pr->next_quick)
		look_at_all(pr, PR_QUICK);
	if (pr->shared.collection->options->who && now >= pr->next_turn)
		turn_watchpoints(pr);
	return 0;
}

static int enable(void *state, struct error *err)
{
	struct pr *pr = state;

	(void)err;
	start_spaces(pr, catch_up(pr));
	pr->next_quick = monotonic_ns() + QUICK_NS;
	return 0;
}

/* At the end of the run, a space that is being torn down gets time to finish its last look. */
static void await_endings(struct pr *pr)
{
	map_for_each (struct pr_space, space, &pr->spaces)
		while (space->gone_at && !space->ended && catch_up(pr) <= space->gone_at + PATIENCE_NS)
			usleep(1000);
}

static void tick(void *state, uint64_t now)
{
	struct pr *pr = state;
	struct collection *collection = pr->shared.collection;
	bool looks = pr->closing || now >= pr->next_deep;
	bool clears = looks && collection->options->heat && !pr->closing;

	start_spaces(pr, catch_up(pr));
	if (clears)
		pr_drain_page_lists();
	if (looks) {
		look_at_all(pr, clears ? PR_SURVEY : PR_DEEP);
		pr->shared.scans = pr_reclaim_scans();
	}
	if (pr->closing)
		await_endings(pr);
	retire_spaces(pr, catch_up(pr));
	map_for_each (struct pr_space, space, &pr->spaces) {
		if (!space->started)
			continue;
		pr_space_allow_for_reclaim(space, pr->shared.scans);
		tell(space, looks && collection->options->heat && space->looked > space->interval_since, clears);
	}
	if (looks)
		pr->next_deep = rest_until(now, 0);

	struct pr_losses losses = pr_walker_take_losses(pr->shared.walker);

	collection_lose(collection, "pr", "no room to follow a process", losses.spaces);
	collection_lose(collection, "pr", "no room in the ring for a watchpoint's hit", losses.hits);
	collection_lose(collection, "pr", "the kernel skipped a hook that was already running", losses.skipped);
}

static void disable(void *state)
{
	((struct pr *)state)->closing = true;
}

static int finish(void *state, struct error *err)
{
	const struct pr *pr = state;

	map_for_each (const struct pr_space, space, &pr->spaces)
		pr_space_note_gaps(space);
	if (pr->shared.ranges.count && pr->shared.watched_any && !pr->shared.range_mapped)
		return error_remedy(
			err, error_usage(err, "--range: no selected process was seen to have anything mapped there"),
			"take the addresses from /proc/PID/maps; they change each time a program starts");
	return check_symbols(pr, err);
}

static void free_pr(void *state)
{
	struct pr *pr = state;

	map_for_each (struct pr_space, space, &pr->spaces)
		pr_space_clear(space);
	map_clear(&pr->spaces);
	map_clear(&pr->newcomers);
	pr_walker_free(pr->shared.walker);
	pr_layouts_clear(&pr->shared.layouts);
	free(pr->shared.ranges.items);
	free(pr);
}

const struct analysis pr_analysis = {
	.name = "pr",
	.configure = configure,
	.attach = attach,
	.enable = enable,
	.process = take_process,
	.poll = poll_spaces,
	.tick = tick,
	.disable = disable,
	.finish = finish,
	.free = free_pr,
};
