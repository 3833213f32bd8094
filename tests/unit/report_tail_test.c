/* The tail report, on requests whose excess is known exactly. */
#include "postproc/analyses/spans.h"
#include "tests/unit/report_fixture.h"

#define THREAD 7
#define SLOW_ENTRIES 5

static uint64_t time_of(uint64_t id)
{
	return START + id * 100 * MS;
}

/* Begins a tape with 495 requests of 100 us on the CPU. The slowest 1% are to be entries 1 to 5. */
static void begin_with_typical(const char *analyses)
{
	script_begin((struct plot){.analyses = analyses});
	for (uint64_t id = SLOW_ENTRIES + 1; id <= 100 * SLOW_ENTRIES; id++)
		ENTRY(time_of(id), REQUEST("GET"), id, THREAD, .elapsed_ns = 100 * US, .cpu_ns = 100 * US);
}

static void write_wait(uint64_t time, uint64_t entry, const char *macro, const char *stack, uint64_t ns, bool shared)
{
	WRITE(WAIT, wait, time, REQUEST("GET"), entry, THREAD, script_text(macro), script_stack(stack), ns, ns, 1,
	      shared, .entry_weight = 1);
}

static void write_neighbour(uint64_t time, uint64_t tid, const char *action, uint64_t ns)
{
	const uint64_t turn[] = {tid, 0, ns};

	ENTRY(time, REQUEST(action), time, tid, .elapsed_ns = ns, .cpu_ns = ns, .turns = {turn, 3});
}

static json_t *causes(void)
{
	script_end();
	return TABLE("tail.causes", "--action", "GET");
}

REPORT_TEST(a_wait_is_blamed_on_its_call_site_and_clipped_to_the_entry)
{
	begin_with_typical("rc");
	for (uint64_t id = 1; id <= SLOW_ENTRIES; id++) {
		write_wait(time_of(id), id, "fdatasync", "main commit libc:fdatasync", 15 * MS, false);
		write_wait(time_of(id) + 30 * MS, id, "write", "main log_it libc:write", 40 * MS, false);
		ENTRY(time_of(id), REQUEST("GET"), id, THREAD, .elapsed_ns = 20100 * US, .cpu_ns = 900 * US,
		      .after_ns = 800 * US, .blocked_ns = 20 * MS);
	}

	json_t *rows = causes(), *first = json_array_get(rows, 0), *second = json_array_get(rows, 1);
	ASSERT_TEXT(first, "state", "blocked");
	ASSERT_TEXT(first, "macro", "fdatasync");
	ASSERT_TEXT(first, "stack", "main;commit;fdatasync");
	ASSERT_NUMBER(first, "excess_ns", 15 * MS);
	ASSERT_NUMBER(first, "percent", 75);
	CU_ASSERT(is_null_in(second, "function"));
	ASSERT_NUMBER(second, "excess_ns", 5 * MS);
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "macro", "write"));
	CU_ASSERT(is_near(total_of(rows, "percent"), 100, 1e-6));
	ASSERT_SAYS(
		text_in(json_array_get(TABLE("tail.summary"), 0), "sentence"),
		"median 100 us; 75% of the excess is blocked in fdatasync from commit (commit.c:10), and 25% blocked");
	CU_ASSERT_EQUAL(json_array_size(TABLE("tail.slowest")), 10);
	ASSERT_NUMBER(json_array_get(TABLE("tail.slowest"), 4), "entry", 5);
}

REPORT_TEST(samples_divide_the_measured_cpu_time)
{
	begin_with_typical("ei,rc");
	for (uint64_t id = 1; id <= SLOW_ENTRIES; id++) {
		const char *stacks[] = {"main price libc:memcpy", "main price", "main price", "main parse",
					"main log_it"};

		for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
			WRITE(SAMPLE, sample, time_of(id) + i * 2500 * US, REQUEST("GET"), id, THREAD, 0,
			      script_stack(stacks[i]), 1000);
		ENTRY(time_of(id), REQUEST("GET"), id, THREAD, .elapsed_ns = 8 * MS, .cpu_ns = 11 * MS,
		      .after_ns = 3 * MS);
	}

	json_t *rows = causes();
	ASSERT_TEXT(json_array_get(rows, 0), "function", "price");
	ASSERT_NUMBER(json_array_get(rows, 0), "excess_ns", 6 * MS);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "parse"), "excess_ns", 2 * MS);
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "function", "log_it"));
	CU_ASSERT_EQUAL(total_of(rows, "excess_ns"), 7900 * US);
}

REPORT_TEST(a_queue_is_blamed_on_unselected_neighbours_then_on_the_threads_waits)
{
	begin_with_typical("rc");
	for (uint64_t id = 1; id <= SLOW_ENTRIES; id++) {
		ENTRY(time_of(id), REQUEST("GET"), id, THREAD, .elapsed_ns = 20100 * US, .queued_ns = 20 * MS,
		      .queued_ready_ns = 2 * MS, .cpu_ns = 100 * US);
		write_neighbour(time_of(id) - 5 * MS, THREAD, "REPORT", 15 * MS);
		write_neighbour(time_of(id), THREAD + 1, "ELSEWHERE", 20 * MS);
		write_wait(time_of(id) + 10 * MS, 0, "fsync", "main flush libc:fsync", 5 * MS, true);
	}

	json_t *rows = causes();
	ASSERT_TEXT(json_array_get(rows, 0), "cause", "queued behind REPORT");
	ASSERT_NUMBER(json_array_get(rows, 0), "excess_ns", 10 * MS);
	ASSERT_NUMBER(ROW_WITH(rows, "state", "queued", "function", "flush"), "excess_ns", 5 * MS);
	ASSERT_NUMBER(ROW_WITH(rows, "state", "queued", "behind", "", "macro", ""), "excess_ns", 3 * MS);
	ASSERT_NUMBER(ROW_WITH(rows, "state", "ready"), "excess_ns", 2 * MS);
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "behind", "ELSEWHERE"));
}

REPORT_TEST(time_aside_is_blamed_on_the_thread_that_takes_the_entry_next)
{
	const uint64_t turns[] = {THREAD + 1, 9 * MS, 50 * US, THREAD, 0, 50 * US};

	begin_with_typical("rc");
	for (uint64_t id = 1; id <= SLOW_ENTRIES; id++) {
		ENTRY(time_of(id), REQUEST("GET"), id, THREAD, .elapsed_ns = 9050 * US, .cpu_ns = 100 * US,
		      .aside_ns = 8950 * US, .turns = {turns, 6});
		write_neighbour(time_of(id), THREAD + 1, "WORKER", 9 * MS);
		write_neighbour(time_of(id) + MS, THREAD, "LOOP", 7 * MS);
	}

	json_t *first = json_array_get(causes(), 0);
	ASSERT_TEXT(first, "cause", "set aside behind WORKER");
	ASSERT_NUMBER(first, "percent", 100);
}

REPORT_TEST(a_marker_comes_before_the_request_that_only_waited_for_it)
{
	begin_with_typical("rc");
	for (uint64_t id = 1; id <= 100 * SLOW_ENTRIES; id++) {
		uint64_t ns = id <= SLOW_ENTRIES ? 9 * MS : US;

		if (id <= SLOW_ENTRIES)
			ENTRY(time_of(id), REQUEST("GET"), id, THREAD, .elapsed_ns = 10 * MS, .aside_ns = 10 * MS);
		ENTRY(time_of(id), CONTEXT(.program = "server", .action = "job", .kind = ENTRY_MARKER), 1000 + id,
		      .elapsed_ns = ns, .cpu_ns = ns);
	}

	ASSERT_SAYS(text_in(json_array_get(causes(), 0), "cause"), "set aside for something unknown");
	ASSERT_TEXT(json_array_get(TABLE("tail.summary"), 0), "action", "job");
}

REPORT_TEST(too_few_entries_are_said_to_be)
{
	script_begin((struct plot){.analyses = "rc"});
	for (uint64_t id = 1; id <= 120; id++) {
		ENTRY(time_of(id), REQUEST("GET"), id, .elapsed_ns = id * MS, .flags = id > 99 ? ENTRY_HANDSHAKE : 0);
		ENTRY(time_of(id), CONTEXT(.program = "server", .action = "job", .kind = ENTRY_MARKER), 1000 + id,
		      .elapsed_ns = MS, .cpu_ns = MS);
	}

	CU_ASSERT_EQUAL(json_array_size(causes()), 0);
	json_t *rows = TABLE("tail.summary");
	ASSERT_SAYS(text_in(ROW_WITH(rows, "action", "GET"), "sentence"), "GET: too few to tell (99 of the 100");
	ASSERT_SAYS(text_in(ROW_WITH(rows, "kind", "marker"), "sentence"), "the slowest take no longer than the rest");
}

struct overlap_sum {
	struct span_query query;
	uint64_t *sum;
};

static void add_overlap(const struct span_query *query, const struct span *span, uint64_t overlap)
{
	*((const struct overlap_sum *)query)->sum += overlap * span->tag;
}

TEST(the_span_index_finds_what_a_plain_search_does)
{
	unsigned seed = 1;

	for (unsigned count = 0; count < 70; count++) {
		struct spans spans = {0};

		for (unsigned i = 1; i <= count; i++) {
			uint64_t begin = rand_r(&seed) % 1000;

			*vec_add(&spans.list) = (struct span){
				.begin = begin, .end = begin + rand_r(&seed) % (i % 9 ? 20 : 900), .tag = i};
		}
		spans_index(&spans);
		for (uint64_t query = 0; query < 170; query++) {
			uint64_t begin = query < 85 ? query * 13 : (uint64_t)rand_r(&seed) % 1100, found = 0,
				 expected = 0;

			spans_find(&spans, &(struct overlap_sum){{begin, begin + 17, add_overlap}, &found}.query);
			vec_for_each (span, &spans.list)
				expected += overlap_of(span->begin, span->end, begin, begin + 17) * span->tag;
			CU_ASSERT_EQUAL(found, expected);
		}
		free(spans.list.items);
	}
}
