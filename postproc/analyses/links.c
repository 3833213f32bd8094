/* The first pass keeps the calls, in order of their keys. The second offers each request to the calls with its key. */
#include "postproc/analyses/links.h"

#include "formats/base/clock.h"
#include "postproc/analyses/tally.h"
#include "postproc/replay/replay.h"

#include <sys/param.h>

/* A send is stamped when it returns, which on a busy CPU can be long after the other side has read it. */
#define SLACK_NS (250 * NS_PER_MS)

#define MOST_CALLS_OF_A_SEQUENCE_NUMBER 4 /* a key with more is a Unix socket's, which cannot reach another host */
#define LEAST_AGREEING_JOINS 3		  /* to believe that two clocks differ */

/* A request and a call with equal keys, whose clocks cannot be compared yet. */
struct candidate {
	struct link *link;
	struct callee callee;
	int64_t ahead; /* the callee's clock, if the two are centred on each other */
};

struct clock {
	uint64_t ahead; /* modulo 2^64 */
	size_t group;	/* runs in one group have been set against each other */
};

struct server {
	struct tally tally;
	const char *program;
};

struct links {
	VEC(struct link) calls;
	VEC(struct candidate) candidates;
	struct map servers;   /* struct server, by the callers' run and the address */
	struct clock *clocks; /* by run */
	size_t run_count;
	bool joining;
};

/* The calls of one run that have one key, in order of time. */
struct series {
	struct link *first, *end;
};

static void open_links(void *state, const struct scope *scope)
{
	struct links *links = state;

	links->run_count = scope->replay->runs.count;
	links->clocks = xcalloc(links->run_count + 1, sizeof *links->clocks);
	for (size_t i = 0; i < links->run_count; i++)
		links->clocks[i].group = i;
}

static void close_links(void *state)
{
	struct links *links = state;

	free(links->calls.items);
	free(links->candidates.items);
	free(links->clocks);
	map_clear(&links->servers);
}

static uint64_t end_of(const struct link *link)
{
	return link->time + link->elapsed_ns;
}

static int compare_place(const struct link *link, uint64_t key, size_t run_index, uint64_t end)
{
	return COMPARE(link->key, key) ?: COMPARE(link->run->index, run_index) ?: COMPARE(end_of(link), end);
}

static int by_place(const void *a, const void *b)
{
	const struct link *x = a, *y = b;

	return compare_place(x, y->key, y->run->index, end_of(y)) ?: COMPARE(x->entry, y->entry);
}

/* The first call of `within` that is not before that place. */
static struct link *seek(struct series within, uint64_t key, size_t run_index, uint64_t end)
{
	while (within.first < within.end) {
		struct link *middle = within.first + (within.end - within.first) / 2;

		if (compare_place(middle, key, run_index, end) < 0)
			within.first = middle + 1;
		else
			within.end = middle;
	}
	return within.first;
}

static struct series all_calls(const struct links *links)
{
	return links->calls.count ? (struct series){links->calls.items, links->calls.items + links->calls.count}
				  : (struct series){0};
}

/* Steps through the runs that have calls with `key`. `series` begins zeroed. */
static bool next_series(const struct links *links, uint64_t key, struct series *series)
{
	struct series rest = all_calls(links);

	rest.first = series->end ?: seek(rest, key, 0, 0);
	if (!key || rest.first == rest.end || rest.first->key != key)
		return false;

	bool alone = rest.first + 1 == rest.end || rest.first[1].key != key;
	*series = (struct series){rest.first, alone ? rest.first + 1 : seek(rest, key, rest.first->run->index + 1, 0)};
	return true;
}

static bool share_a_clock(const struct run *a, const struct run *b)
{
	return a == b || (a->host && a->host == b->host && a->baseline == b->baseline);
}

static bool fits(const struct link *link, const struct callee *callee, int64_t ahead)
{
	int64_t early = (int64_t)(link->time - callee->time + ahead);
	int64_t late = (int64_t)(callee->time + callee->elapsed_ns - end_of(link) - ahead);

	return (uint64_t)MAX(early, 0) + (uint64_t)MAX(late, 0) <= SLACK_NS;
}

/* A call ends after its request has begun, and before the connection's next request does. */
static struct link *call_around(struct series series, const struct callee *callee)
{
	struct link *link = seek(series, series.first->key, series.first->run->index, callee->time);

	return link < series.end && fits(link, callee, 0) ? link : NULL;
}

/* The time that they share, or less than zero by the time between them. */
static int64_t closeness(const struct link *link, const struct callee *callee)
{
	return (int64_t)(MIN(end_of(link), callee->time + callee->elapsed_ns) - MAX(link->time, callee->time));
}

static struct callee callee_of(const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;

	return (struct callee){event->run,	 event->context, event_text(event, entry->statement),
			       entry->entry,	 entry->tid,	 event->time,
			       entry->elapsed_ns};
}

static void add_candidates(struct links *links, struct series series, const struct callee *callee)
{
	if (series.end - series.first > MOST_CALLS_OF_A_SEQUENCE_NUMBER || series.first->run == callee->run ||
	    series.first->run->baseline != callee->run->baseline)
		return;
	for (struct link *link = series.first; link < series.end; link++) {
		int64_t ahead = (int64_t)(callee->time + callee->elapsed_ns / 2 - link->time - link->elapsed_ns / 2);

		if (fits(link, callee, ahead))
			*vec_add(&links->candidates) = (struct candidate){link, *callee, ahead};
	}
}

static void offer_request(struct links *links, const struct event *event)
{
	const struct callee callee = callee_of(event);

	for (struct series series = {0}; next_series(links, event->record->entry.link, &series);) {
		struct link *link = series.first->run == event->run ? call_around(series, &callee) : NULL;

		/* Two hosts can have one name, so only a Unix socket's calls are taken to share the other run's clock.
		 */
		if (!link && series.end - series.first > MOST_CALLS_OF_A_SEQUENCE_NUMBER &&
		    share_a_clock(series.first->run, event->run))
			link = call_around(series, &callee);
		if (!link)
			add_candidates(links, series, &callee);
		else if (!link->callee.run || closeness(link, &callee) > closeness(link, &link->callee))
			link->callee = callee;
	}
}

static void take_event(void *state, const struct event *event)
{
	struct links *links = state;
	const struct record_call *call = &event->record->call;

	if (links->joining && event->record->type == RECORD_ENTRY)
		offer_request(links, event);
	if (!links->joining && event->record->type == RECORD_CALL)
		*vec_add(&links->calls) = (struct link){
			.run = event->run,
			.context = event->context,
			.address = event_text(event, call->address),
			.key = call->link,
			.entry = call->entry,
			.time = event->time,
			.elapsed_ns = call->elapsed_ns,
			.tid = call->tid,
			.inferred = call->inferred,
		};
}

static int compare_runs(const struct candidate *a, const struct candidate *b)
{
	return COMPARE(a->link->run->index, b->link->run->index) ?: COMPARE(a->callee.run->index, b->callee.run->index);
}

static int by_runs_and_clock(const void *a, const void *b)
{
	return compare_runs(a, b)
		       ?: COMPARE(((const struct candidate *)a)->ahead, ((const struct candidate *)b)->ahead);
}

static void set_clocks(struct links *links, const struct run *caller, const struct run *callee, int64_t ahead)
{
	const struct clock base = links->clocks[caller->index], moved = links->clocks[callee->index];

	for (size_t i = 0; base.group != moved.group && i < links->run_count; i++)
		if (links->clocks[i].group == moved.group)
			links->clocks[i] =
				(struct clock){links->clocks[i].ahead - moved.ahead + base.ahead + ahead, base.group};
}

/* True joins between two runs agree on how their clocks differ, and keys that are equal by chance do not. */
static void join_runs(struct links *links, const struct candidate *candidates, size_t count)
{
	int64_t ahead = candidates[count / 2].ahead;
	size_t agreeing = 0;

	for (size_t i = 0; i < count; i++)
		agreeing += fits(candidates[i].link, &candidates[i].callee, ahead);
	if (agreeing >= LEAST_AGREEING_JOINS && 2 * agreeing > count)
		set_clocks(links, candidates->link->run, candidates->callee.run, ahead);
	else
		ahead = 0;
	for (const struct candidate *at = candidates; at < candidates + count; at++) {
		const struct callee *rival = &at->link->callee;
		struct link moved = *at->link;

		moved.time += ahead;
		if (fits(at->link, &at->callee, ahead) &&
		    (!rival->run ||
		     (rival->run == at->callee.run && closeness(&moved, &at->callee) > closeness(&moved, rival))))
			at->link->callee = at->callee;
	}
}

static void note_servers(struct links *links)
{
	vec_for_each (link, &links->calls) {
		if (!link->callee.run || !link->address)
			continue;

		struct server *server = tally_get(&links->servers, KEY(link->run, link->address), sizeof *server);
		const char *program = link->callee.context->cohort->program;
		server->program = !server->tally.count++ || server->program == program ? program : NULL;
	}
}

static bool end_pass(void *state)
{
	struct links *links = state;
	struct candidate *candidates = links->candidates.items;

	if (!links->joining) {
		sort_items(links->calls.items, links->calls.count, sizeof *links->calls.items, by_place);
		links->joining = true;
		return links->calls.count > 0;
	}
	sort_items(candidates, links->candidates.count, sizeof *candidates, by_runs_and_clock);
	for (size_t first = 0, end = 0; first < links->candidates.count; first = end) {
		while (end < links->candidates.count && !compare_runs(&candidates[first], &candidates[end]))
			end++;
		join_runs(links, candidates + first, end - first);
	}
	free(TAKE(links->candidates.items));
	links->candidates.count = links->candidates.room = 0;
	note_servers(links);
	return false;
}

const struct link *links_of_call(const struct links *links, const struct event *call)
{
	const struct record_call *record = &call->record->call;
	const struct series all = all_calls(links);
	uint64_t end = call->time + record->elapsed_ns;

	for (const struct link *link = seek(all, record->link, call->run->index, end);
	     link != all.end && !compare_place(link, record->link, call->run->index, end); link++)
		if (link->entry == record->entry)
			return link;
	return NULL;
}

static bool is_joined_to(const struct link *link, const struct callee *callee)
{
	return link->callee.run == callee->run && link->callee.entry == callee->entry;
}

const struct link *links_parent(const struct links *links, const struct event *entry)
{
	const struct callee callee = callee_of(entry);

	for (struct series series = {0}; next_series(links, entry->record->entry.link, &series);) {
		const struct link *link =
			share_a_clock(series.first->run, entry->run) ? call_around(series, &callee) : NULL;

		/* On a Unix socket, one call can send several requests. Its callee is only the longest. */
		if (link && (is_joined_to(link, &callee) ||
			     (link->callee.run == callee.run &&
			      link->callee.context->serial == callee.context->serial && callee.time >= link->time)))
			return link;
		if (series.end - series.first <= MOST_CALLS_OF_A_SEQUENCE_NUMBER)
			for (link = series.first; link < series.end; link++)
				if (is_joined_to(link, &callee))
					return link;
	}
	return NULL;
}

const char *links_server(const struct links *links, const struct link *link)
{
	const struct server *server = tally_find(&links->servers, KEY(link->run, link->address));

	return server ? server->program : NULL;
}

int64_t links_clock_ahead(const struct links *links, const struct run *run)
{
	return (int64_t)links->clocks[run->index].ahead;
}

int64_t links_callee_shift(const struct links *links, const struct link *link)
{
	const struct callee *callee = &link->callee;

	if (callee->run == link->run)
		return 0;

	int64_t usual = (int64_t)(links->clocks[link->run->index].ahead - links->clocks[callee->run->index].ahead);
	int64_t least = (int64_t)(link->time - callee->time);
	int64_t most = (int64_t)(end_of(link) - callee->time - callee->elapsed_ns);
	return MIN(MAX(usual, least), most);
}

const struct analysis links_analysis = {
	.state_size = sizeof(struct links),
	.open = open_links,
	.close = close_links,
	.listener =
		{
			.records = RECORD_BIT(RECORD_CALL) | RECORD_BIT(RECORD_ENTRY),
			.unselected = true,
			.event = take_event,
			.end_pass = end_pass,
		},
};
