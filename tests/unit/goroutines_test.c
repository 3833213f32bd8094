/* Requests across goroutines, against scripts in which every part of each request's time is planted. */
#include "collectors/requests/births.h"
#include "tests/unit/replay.h"
#include "tests/unit/unit.h"

#include <string.h>

#define GET(path) "GET " path " HTTP/1.1\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
/* The thread's processor will hand out `id` next. */
#define NEXT_ID(id) .processor = 1, .ids = {id, 116}
/* The thread has run for `ns` since its last sight, and is then seen so. */
#define SEEN_AFTER(thread, ns, ...)                                                                                    \
	(thread_runs(thread, ns), thread_switches(thread, ns, (struct goroutine_event){__VA_ARGS__}))

enum goroutine_id {
	HANDLER = 10,
	OTHER_HANDLER,
	WORKER,
	WRITER,
	READER,
	CHILD = 100,
	GRANDCHILD,
};

static bool is_near(uint64_t ns, uint64_t truth_ns)
{
	return ns + 20 * US >= truth_ns && ns <= truth_ns + 20 * US;
}

static const struct record_entry *entry_of(const char *action)
{
	static const struct record_entry none;

	CU_ASSERT(replayed_entry(action, 0) != NULL);
	return replayed_entry(action, 0) ?: &none;
}

static bool waited(const char *action, const char *reason, uint64_t ns)
{
	const struct replayed_event *wait = replayed_event(EVENT_WAIT, entry_of(action)->entry);

	return wait && wait->claim.aside && !strcmp(wait->claim.reason, reason) && is_near(wait->elapsed_ns, ns);
}

static void begin_with_request(const char *request)
{
	replay_begin(FROM_SYSTEM_CALLS);
	SEEN_AFTER(1, 0, .id = HANDLER, .last_wait = GO_WAIT_NETWORK, NEXT_ID(CHILD));
	thread_receives(1, 0, request);
}

static void idles(int thread, uint64_t ns)
{
	thread_sleeps(thread);
	time_passes(ns);
	thread_wakes(thread, WAIT_OTHER, 1, BY_TIMER);
}

TEST(a_goroutine_takes_its_request_to_another_thread)
{
	begin_with_request(GET("/after"));
	SEEN_AFTER(1, 1 * MS, .wait = GO_WAIT_SLEEP);
	SEEN_AFTER(2, 0, .id = 0);
	idles(2, 30 * MS);
	SEEN_AFTER(2, 2 * MS, .id = HANDLER, .last_wait = GO_WAIT_SLEEP);
	thread_sends(2, 0, OK);
	replay_end();
	const struct record_entry *entry = entry_of("GET /after");

	CU_ASSERT(is_near(entry->cpu_ns, 3 * MS) && is_near(entry->aside_ns, 30 * MS) && !entry->inferred_ns);
	CU_ASSERT(waited("GET /after", "sleep", 30 * MS));
}

TEST(a_grandchild_works_for_the_request_though_its_parent_is_never_seen)
{
	for (uint64_t parent = 0; parent <= CHILD; parent += CHILD) {
		begin_with_request(GET("/deep"));
		SEEN_AFTER(1, 1 * MS, .id = GRANDCHILD, .parent = parent, .flags = GOROUTINE_SAMPLED,
			   .wait = GO_WAIT_CHANNEL, NEXT_ID(GRANDCHILD + 1));
		thread_is_sampled(1);
		SEEN_AFTER(1, 1 * MS, .id = HANDLER, .wait = GO_WAIT_ENDED);
		thread_sends(1, 0, OK);
		replay_end();
		CU_ASSERT(is_near(entry_of("GET /deep")->cpu_ns, 2 * MS));
		CU_ASSERT(replayed_event(EVENT_SAMPLE, entry_of("GET /deep")->entry) != NULL);
	}
}

TEST(a_child_that_is_seen_before_its_birth_is_reported_is_claimed_then)
{
	begin_with_request(GET("/both"));
	SEEN_AFTER(2, 0, .id = 0);
	SEEN_AFTER(2, 1 * MS, .id = CHILD, .flags = GOROUTINE_SAMPLED);
	SEEN_AFTER(2, 1 * MS, .wait = GO_WAIT_ENDED);
	thread_also_ran(1, 2 * MS);
	SEEN_AFTER(1, 0, .id = HANDLER, NEXT_ID(CHILD + 1));
	thread_sends(1, 0, OK);
	replay_end();
	CU_ASSERT(is_near(entry_of("GET /both")->cpu_ns, 4 * MS) && is_near(entry_of("GET /both")->elapsed_ns, 2 * MS));
}

TEST(time_before_a_read_is_not_the_next_requests)
{
	begin_with_request(GET("/busy"));
	SEEN_AFTER(1, 2 * MS, .id = OTHER_HANDLER, .last_wait = GO_WAIT_NETWORK, .wait = GO_WAIT_MUTEX);
	thread_receives(1, 1, GET("/cheap"));
	thread_sends(1, 1, OK);
	SEEN_AFTER(1, 1 * MS, .id = HANDLER, .wait = GO_WAIT_NETWORK);
	thread_sends(1, 0, OK);
	replay_end();
	CU_ASSERT(is_near(entry_of("GET /busy")->cpu_ns, 3 * MS) && is_near(entry_of("GET /cheap")->cpu_ns, 0));
}

TEST(a_worker_works_for_whoever_waits_on_a_channel_and_not_on_a_mutex)
{
	for (int by_mutex = 0; by_mutex <= 1; by_mutex++) {
		begin_with_request(GET("/job"));
		SEEN_AFTER(1, 0, .id = WORKER, .flags = GOROUTINE_SAMPLED, .last_wait = GO_WAIT_CHANNEL,
			   .wait = by_mutex ? GO_WAIT_MUTEX : GO_WAIT_CHANNEL);
		thread_runs(1, 5 * MS);
		SEEN_AFTER(1, 0, .id = HANDLER, .wait = GO_WAIT_CHANNEL);
		thread_sends(1, 0, OK);
		replay_end();
		CU_ASSERT(is_near(entry_of("GET /job")->inferred_ns, by_mutex ? 0 : 5 * MS));
		CU_ASSERT(waited("GET /job", "mutex", 5 * MS) == by_mutex);
	}
}

TEST(a_call_through_the_pool_is_its_callers)
{
	begin_with_request(GET("/quote"));
	SEEN_AFTER(1, 0, .id = WRITER, .caller = HANDLER, .flags = GOROUTINE_OF_POOL, .wait = GO_WAIT_SELECT);
	thread_sends(1, OUTBOUND, GET("/price"));
	SEEN_AFTER(1, 0, .wait = GO_WAIT_SELECT);
	idles(1, 40 * MS);
	SEEN_AFTER(1, 0, .id = READER, .caller = HANDLER, .flags = GOROUTINE_OF_POOL);
	thread_receives(1, OUTBOUND, OK);
	SEEN_AFTER(1, 0, .id = HANDLER, .wait = GO_WAIT_SELECT);
	thread_sends(1, 0, OK);
	replay_end();
	const struct replayed_event *call = replayed_event(EVENT_CALL, entry_of("GET /quote")->entry);

	CU_ASSERT(call && !call->claim.inferred && is_near(call->elapsed_ns, 40 * MS));
	CU_ASSERT(waited("GET /quote", "network", 40 * MS));
}

TEST(the_background_read_may_take_a_requests_first_byte)
{
	begin_with_request(GET("/first"));
	thread_sends(1, 0, OK);
	SEEN_AFTER(1, 0, .id = CHILD, .parent = HANDLER, .wait = GO_WAIT_CONDITION, NEXT_ID(CHILD + 1));
	thread_receives(1, 0, "G");
	SEEN_AFTER(1, 0, .id = HANDLER, .wait = GO_WAIT_ENDED);
	thread_receives(1, 0, "ET /second HTTP/1.1\r\n\r\n");
	thread_runs(1, 1 * MS);
	thread_sends(1, 0, OK);
	replay_end();
	CU_ASSERT(is_near(entry_of("GET /second")->cpu_ns, 1 * MS) && is_near(entry_of("GET /first")->cpu_ns, 0));
}

TEST(a_threads_trace_of_a_goroutine_that_ran_elsewhere_ends_no_wait)
{
	begin_with_request(GET("/nap"));
	SEEN_AFTER(1, 0, .wait = GO_WAIT_SLEEP, .switches = 7);
	time_passes(10 * MS);
	SEEN_AFTER(2, 0, .id = HANDLER, .flags = GOROUTINE_GONE, .gone_switches = 7);
	SEEN_AFTER(2, 0, .wait = GO_WAIT_SLEEP, .switches = 7);
	idles(1, 10 * MS);
	SEEN_AFTER(1, 0, .id = HANDLER);
	thread_sends(1, 0, OK);
	replay_end();
	CU_ASSERT(waited("GET /nap", "sleep", 20 * MS));
}

TEST(only_the_ids_of_a_processors_own_batches_are_its_births)
{
	struct births births = {0};

	births_advance(&births, 2, 1, (struct go_ids){17, 19});
	const struct new_ids ids = births_advance(&births, 2, 1, (struct go_ids){37, 51});

	for (uint64_t id = 1; id < 60; id++)
		CU_ASSERT(new_ids_hold(&ids, id) == (id == 17 || id == 18 || id == 35 || id == 36));
	births_forget(&births, 0);
}
