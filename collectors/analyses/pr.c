/* PR: which pages, and so which globals, the selected processes access. */
#include "collectors/analyses/pr/rounds.h"

#include <errno.h>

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
	struct pr_rounds *rounds = *state = xcalloc(1, sizeof *rounds);

	if (options->who && !options->symbols.count)
		return error_remedy(err, error_usage(err, "--who needs to know which symbols to watch"),
				    "name a few with --symbol; a run without --who lists them");
	rounds->shared.collection = collection;
	rounds->shared.by_module = options->symbols.count || !options->ranges.count;
	pr_layouts_init(&rounds->shared.layouts, (const char *const *)options->symbols.items, options->symbols.count);
	collection->needs_stacks |= rounds->shared.by_module;
	return take_ranges(&rounds->shared.ranges, options, err);
}

static int check_symbols(const struct pr_rounds *rounds, struct error *err)
{
	const struct pr_layouts *layouts = &rounds->shared.layouts;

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
	struct pr_rounds *rounds = state;
	struct collection *collection = rounds->shared.collection;
	const struct run_options *options = collection->options;
	const struct pr_walker_options walker = {
		.hooks = hooks_object(collection->hooks),
		.first_plan = first_plan(&rounds->shared),
		.wants_modules = options->symbols.count,
		.watchpoints = options->who,
		.handle = pr_rounds_take_event,
		.receiver = rounds,
	};
	int result =
		pr_walker_open(&walker, &rounds->shared.walker, err) ?: pr_walker_attach(rounds->shared.walker, err);

	if (result)
		return result;
	pr_rounds_adopt_running(rounds);
	/* Under any other selection, a process that has the symbol or the range may be yet to come. */
	if (options->command || !options->selection.pids.count)
		return 0;
	if (rounds->shared.ranges.count && !rounds->shared.range_mapped)
		collection->say("nothing is mapped in --range yet; watching for it");
	return check_symbols(rounds, err);
}

static int enable(void *state, struct error *err)
{
	(void)err;
	pr_rounds_begin(state);
	return 0;
}

static void take_process(void *state, const struct process *process)
{
	pr_rounds_note_process(state, process);
}

static uint64_t poll_spaces(void *state, uint64_t now)
{
	pr_rounds_poll(state, now);
	return 0;
}

static void tick(void *state, uint64_t now)
{
	struct pr_rounds *rounds = state;
	struct collection *collection = rounds->shared.collection;

	pr_rounds_tick(rounds, now);

	struct pr_losses losses = pr_walker_take_losses(rounds->shared.walker);

	collection_lose(collection, "pr", "no room to follow a process", losses.spaces);
	collection_lose(collection, "pr", "no room in the ring for a watchpoint's hit", losses.hits);
	collection_lose(collection, "pr", "the kernel skipped a hook that was already running", losses.skipped);
}

static void disable(void *state)
{
	((struct pr_rounds *)state)->closing = true;
}

static int finish(void *state, struct error *err)
{
	const struct pr_rounds *rounds = state;

	map_for_each (const struct pr_space, space, &rounds->spaces)
		pr_space_note_gaps(space);
	if (rounds->shared.ranges.count && rounds->shared.watched_any && !rounds->shared.range_mapped)
		return error_remedy(
			err, error_usage(err, "--range: no selected process was seen to have anything mapped there"),
			"take the addresses from /proc/PID/maps; they change each time a program starts");
	return check_symbols(rounds, err);
}

static void free_pr(void *state)
{
	struct pr_rounds *rounds = state;

	pr_rounds_clear(rounds);
	pr_walker_free(rounds->shared.walker);
	pr_layouts_clear(&rounds->shared.layouts);
	free(rounds->shared.ranges.items);
	free(rounds);
}

const struct analysis pr_analysis = {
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
