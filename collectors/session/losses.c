/* The words for each of the kernel side's counters. */
#include "collectors/session/losses.h"

#define RING_FULL(what) what ": the ring buffer was full (raise --buffer)"

static const struct {
	const char *analysis, *cause;
} ring_losses[EVENT_TYPES] = {
	[EVENT_ENTRY] = {"run", RING_FULL("entries")},
	[EVENT_SAMPLE] = {"ei", RING_FULL("samples")},
	[EVENT_SITE] = {"ma", RING_FULL("call sites")},
	[EVENT_STEP] = {"ea", RING_FULL("steps")},
	[EVENT_TRANSFER] = {"run", RING_FULL("receives and sends")},
	[EVENT_GOROUTINE] = {"run", RING_FULL("switches of goroutines")},
	[EVENT_TASK] = {"run", RING_FULL("switches of asyncio tasks")},
	[EVENT_NAMED] = {"run", RING_FULL("markers' calls")},
	[EVENT_WAIT] = {"rc", RING_FULL("stacks of waits")},
	[EVENT_DELAY] = {"rc", RING_FULL("stacks of waits")},
	[EVENT_PROGRESS] = {"rc", RING_FULL("CPU ledgers")},
};

static const struct {
	bool is_loss;
	const char *analysis, *text;
} counters[COUNTERS] = {
	[COUNT_THREADS_LOST] = {true, "run", "threads and processes: the kernel had no room to follow them"},
	[COUNT_ENTRIES_LOST] =
		{true, "run", "entries: the kernel's table of markers and function entries was full (raise --buffer)"},
	[COUNT_MACROS_LOST] = {true, "ma", RING_FULL("counted macros")},
	[COUNT_URING] = {false, "run",
			 "A process uses io_uring. I/O done through it is not counted as macros, finds or files, and "
			 "only what it moves on a server's sockets is counted as bytes."},
};

void losses_record(struct collection *collection, const struct hook_counts *before, const struct hook_counts *counts)
{
	for (int type = 0; type < EVENT_TYPES; type++) {
		const char *analysis =
			(type == EVENT_ENTRY || type == EVENT_TRANSFER) && runs(collection->options, ANALYSIS_RC)
				? "rc"
				: ring_losses[type].analysis;

		if (analysis)
			collection_lose(collection, analysis, ring_losses[type].cause,
					counts->lost_events[type] - before->lost_events[type]);
	}
	for (int counter = 0; counter < COUNTERS; counter++) {
		uint64_t count = counts->counters[counter] - before->counters[counter];

		if (count && counters[counter].text)
			(counters[counter].is_loss ? collection_lose : collection_note)(
				collection, counters[counter].analysis, counters[counter].text, count);
	}
	collection_lose(collection, "run", "events of any process: the kernel skipped a hook that was already running",
			counts->skipped - before->skipped);
	if (collection->stacks)
		collection_lose(collection, "run", "mappings: their buffer was full, so some frames may lack names",
				stacks_take_lost(collection->stacks));
}
