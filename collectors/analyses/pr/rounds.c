/* Starts, looks at and ends the watch over each space. The longer a pass takes, the later the next one comes. */
#include "collectors/analyses/pr/rounds.h"

#include "formats/base/clock.h"

#include <sys/param.h>

#define QUICK_NS (100 * NS_PER_MS)     /* between quick passes, which time first accesses */
#define TURN_NS (50 * NS_PER_MS)       /* of the watchpoints */
#define REST_FACTOR 20		       /* each kind of work rests this many times as long as it took */
#define BEGIN_NS (50 * NS_PER_MS)      /* for the kernel side to begin a new process's space by itself */
#define EVENT_TIMEOUT_NS NS_PER_SECOND /* for an event that must be on its way, unless it was lost */
#define WATCHED_THREADS 128	       /* over all processes, in one turn */

struct new_process {
	uint64_t serial, heard;
	uint32_t pid;
};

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

static void forget_newcomer(struct pr_rounds *rounds, uint64_t serial)
{
	struct new_process *new_process = map_find(&rounds->new_processes, &serial, sizeof serial);

	if (new_process)
		map_remove(&rounds->new_processes, new_process);
}

void pr_rounds_take_event(void *receiver, const struct pr_event *event)
{
	struct pr_rounds *rounds = receiver;
	struct pr_space *space = map_find(&rounds->spaces, &event->serial, sizeof event->serial);

	if (!space && event->type == PR_EVENT_BEGIN) {
		space = map_get(&rounds->spaces, &event->serial, sizeof event->serial, sizeof *space, NULL);
		pr_space_init(space, &rounds->shared, (const struct pr_begin *)event);
		forget_newcomer(rounds, event->serial);
	} else if (space && event->type == PR_EVENT_HIT) {
		take_hit(space, (const struct pr_hit *)event);
	} else if (space && event->type != PR_EVENT_BEGIN && !space->ended) {
		pr_space_take(space, event);
	}
}

void pr_rounds_note_process(struct pr_rounds *rounds, const struct process *process)
{
	uint64_t serial = process->who.process;

	if (process->ended)
		forget_newcomer(rounds, serial);
	else if (process->who.pid && !map_find(&rounds->spaces, &serial, sizeof serial))
		*(struct new_process *)map_get(&rounds->new_processes, &serial, sizeof serial,
					       sizeof(struct new_process), NULL) =
			(struct new_process){serial, monotonic_ns(), process->who.pid};
}

/*
 * The kernel side begins a space at a fork or an exec. This begins one for each other process noted before `time`: one
 * that is older than the run, or that came to be selected later.
 */
static void adopt(struct pr_rounds *rounds, uint64_t time)
{
	map_for_each (struct new_process, new_process, &rounds->new_processes) {
		if (new_process->heard > time)
			continue;
		pr_walker_adopt(rounds->shared.walker, new_process->pid);
		map_remove(&rounds->new_processes, new_process);
	}
}

/* Returns a time at which every space that has not ended was still there, and up to which mappings are known. */
static uint64_t catch_up(struct pr_rounds *rounds)
{
	uint64_t now = monotonic_ns();

	pr_walker_drain(rounds->shared.walker);
	if (rounds->shared.collection->stacks)
		stacks_poll(rounds->shared.collection->stacks);
	return now;
}

void pr_rounds_adopt_running(struct pr_rounds *rounds)
{
	rounds->shared.scans = pr_reclaim_scans();
	adopt(rounds, UINT64_MAX);

	uint64_t now = catch_up(rounds);

	map_for_each (struct pr_space, space, &rounds->spaces)
		pr_space_refresh(space, now);
}

/* Whether the rest of the collector knows the process. It learns of one within a poll, unless the event was lost. */
static bool is_known(const struct pr_rounds *rounds, const struct pr_space *space, uint64_t now)
{
	return rounds->closing || now > space->begin.event.time + EVENT_TIMEOUT_NS ||
	       processes_find(rounds->shared.collection->processes, space->begin.event.serial);
}

static size_t threads_each(const struct pr_rounds *rounds)
{
	return MAX(WATCHED_THREADS / MAX(map_count(&rounds->spaces), 1), 1);
}

static void write_pass(const struct pr_rounds *rounds, const char *kind, uint64_t began)
{
	struct record_pr_pass pass = {began, kind, 0, monotonic_ns() - began};

	map_for_each (const struct pr_space, space, &rounds->spaces)
		if (space->started && !space->ending)
			pass.pages += pr_pages_resident(&space->pages, &space->regions);
	if (pass.pages)
		tape_write(rounds->shared.collection->tape, RECORD_PR_PASS, &pass);
}

static void start_spaces(struct pr_rounds *rounds, uint64_t now)
{
	uint64_t clearing_since = 0;

	map_for_each (struct pr_space, space, &rounds->spaces) {
		if (space->started || space->ending || space->gone_at || !is_known(rounds, space, now))
			continue;
		pr_space_refresh(space, now);
		if (space->begin.origin == PR_ADOPTED && !clearing_since) {
			clearing_since = monotonic_ns();
			pr_drain_page_lists();
		}
		pr_space_start(space, threads_each(rounds));
	}
	if (clearing_since)
		write_pass(rounds, "clear", clearing_since);
}

static void write_space(struct pr_space *space, bool ends_interval, bool clears)
{
	struct record_pr_interval interval = {.context = context_of(space)};

	if (!interval.context)
		return;
	if (ends_interval && pr_space_end_interval(space, clears, &interval))
		tape_write(space->shared->collection->tape, RECORD_PR_INTERVAL, &interval);
	pr_space_write(space, interval.context);
}

static void retire_spaces(struct pr_rounds *rounds, uint64_t now)
{
	map_for_each (struct pr_space, space, &rounds->spaces) {
		if (!space->ended && space->gone_at && now > space->gone_at + EVENT_TIMEOUT_NS)
			pr_space_take(space, &(struct pr_end){{.time = space->gone_at, .type = PR_EVENT_END},
							      .mapped_at = space->looked}
						      .event);
		if (!space->ended || !is_known(rounds, space, now))
			continue;
		/* A process older than the run was never watched if it ended before its bits were cleared. */
		if (space->started || space->begin.origin != PR_ADOPTED) {
			catch_up(rounds);
			pr_space_conclude(space);
			pr_space_note_gaps(space);
			pr_space_allow_for_reclaim(space, pr_reclaim_scans());
			write_space(space, rounds->shared.collection->options->heat, false);
		}
		pr_space_clear(space);
		map_remove(&rounds->spaces, space);
	}
}

static uint64_t rest_until(uint64_t began, uint64_t least_ns)
{
	return began + MAX(least_ns, (monotonic_ns() - began) * REST_FACTOR);
}

static void look_at_all(struct pr_rounds *rounds, enum pr_depth depth)
{
	uint64_t now = catch_up(rounds);

	map_for_each (struct pr_space, space, &rounds->spaces)
		if (space->started && !space->ending)
			pr_space_refresh(space, now);

	uint64_t began = monotonic_ns();

	map_for_each (struct pr_space, space, &rounds->spaces)
		if (space->started)
			pr_space_look(space, depth);
	write_pass(rounds, depth == PR_QUICK ? "quick" : "deep", began);
	rounds->next_quick = rest_until(now, QUICK_NS);
}

static void turn_watchpoints(struct pr_rounds *rounds)
{
	uint64_t began = catch_up(rounds);
	size_t turned = 0;

	map_for_each (struct pr_space, space, &rounds->spaces)
		if (space->started && !space->ending && space->watchpoints.watched.count && turned++ < WATCHED_THREADS)
			pr_space_turn(space, threads_each(rounds));
	rounds->next_turn = rest_until(began, TURN_NS);
}

void pr_rounds_poll(struct pr_rounds *rounds, uint64_t now)
{
	adopt(rounds, now - BEGIN_NS);
	now = catch_up(rounds);
	start_spaces(rounds, now);
	retire_spaces(rounds, now);
	if (now >= rounds->next_quick)
		look_at_all(rounds, PR_QUICK);
	if (rounds->shared.collection->options->who && now >= rounds->next_turn)
		turn_watchpoints(rounds);
}

void pr_rounds_begin(struct pr_rounds *rounds)
{
	start_spaces(rounds, catch_up(rounds));
	rounds->next_quick = monotonic_ns() + QUICK_NS;
}

/* At the end of the run, a space that is being torn down gets time to finish its last look. */
static void await_endings(struct pr_rounds *rounds)
{
	map_for_each (struct pr_space, space, &rounds->spaces)
		while (space->gone_at && !space->ended && catch_up(rounds) <= space->gone_at + EVENT_TIMEOUT_NS)
			usleep(1000);
}

void pr_rounds_tick(struct pr_rounds *rounds, uint64_t now)
{
	struct collection *collection = rounds->shared.collection;
	bool looks = rounds->closing || now >= rounds->next_deep;
	bool clears = looks && collection->options->heat && !rounds->closing;

	start_spaces(rounds, catch_up(rounds));
	if (clears)
		pr_drain_page_lists();
	if (looks) {
		look_at_all(rounds, clears ? PR_SURVEY : PR_DEEP);
		rounds->shared.scans = pr_reclaim_scans();
	}
	if (rounds->closing)
		await_endings(rounds);
	retire_spaces(rounds, catch_up(rounds));
	map_for_each (struct pr_space, space, &rounds->spaces) {
		if (!space->started)
			continue;
		pr_space_allow_for_reclaim(space, rounds->shared.scans);
		write_space(space, looks && collection->options->heat && space->looked > space->interval_since, clears);
	}
	if (looks)
		rounds->next_deep = rest_until(now, 0);
}

void pr_rounds_clear(struct pr_rounds *rounds)
{
	map_for_each (struct pr_space, space, &rounds->spaces)
		pr_space_clear(space);
	map_clear(&rounds->spaces);
	map_clear(&rounds->new_processes);
}
