/* The assembly of requests, against scripts in which every part of each request's time is planted. */
#include "tests/unit/replay.h"
#include "tests/unit/unit.h"

#include <string.h>

#define GET(path) "GET " path " HTTP/1.1\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

enum place {
	IN_QUEUE = 1,
	IN_POLL,
	IN_LOCK,
	IN_SLEEP,
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define for_each_source(source) for (enum replay_source source = FROM_SYSTEM_CALLS; source <= FROM_SOCKETS; source++)

/* The sources differ in where they put the 2 µs of each receive and send. */
static bool is_near(uint64_t ns, uint64_t truth_ns)
{
	return ns + 10 * US >= truth_ns && ns <= truth_ns + 10 * US;
}

static const struct record_entry *only(const char *action)
{
	static const struct record_entry none;

	CU_ASSERT(replayed_entry(action, 0) && !replayed_entry(action, 1));
	return replayed_entry(action, 0) ?: &none;
}

static void idles(int thread, enum place place, uint64_t ns, int waker)
{
	thread_sleeps(thread);
	time_passes(ns);
	thread_wakes(thread, place == IN_POLL ? WAIT_EVENT_LOOP : WAIT_OTHER, place, waker);
}

static void naps(int thread, uint64_t ns)
{
	thread_sleeps(thread);
	time_passes(ns);
	thread_wakes(thread, WAIT_BUSY, IN_SLEEP, BY_TIMER);
}

TEST(each_part_of_a_requests_time_is_what_was_planted)
{
	for_each_source (source) {
		replay_begin(source);
		idles(1, IN_POLL, 50 * MS, BY_NETWORK);
		thread_receives_after(1, 0, GET("/a"), 1 * MS);
		thread_runs(1, 2 * MS);
		thread_is_ready(1, 3 * MS);
		naps(1, 4 * MS);
		idles(1, IN_POLL, 5 * MS, BY_TIMER);
		thread_sends(1, 0, OK);
		thread_runs(1, 6 * MS);
		idles(1, IN_POLL, 50 * MS, BY_NETWORK);
		thread_runs(1, 7 * MS);
		replay_end();

		const struct record_entry *entry = only("GET /a");

		CU_ASSERT(is_near(entry->elapsed_ns, 15 * MS) && is_near(entry->queued_ns, 1 * MS));
		CU_ASSERT(is_near(entry->cpu_ns, 8 * MS) && is_near(entry->after_ns, 6 * MS));
		CU_ASSERT(entry->ready_ns == 3 * MS && entry->blocked_ns == 4 * MS && entry->aside_ns == 5 * MS);
		CU_ASSERT(replayed.ledger.entries_ns == entry->cpu_ns && is_near(replayed.ledger.between_ns, 7 * MS));
		CU_ASSERT_EQUAL(replayed.ledger.kernel_ns, replayed.ledger.entries_ns + replayed.ledger.between_ns);
	}
}

TEST(a_request_and_its_reply_may_be_split_at_any_byte)
{
	static const char request[] = GET("/a"), reply[] = OK;

	for (size_t in = 1; in < strlen(request); in++) {
		for (size_t out = 1; out < strlen(reply); out++) {
			AUTO_FREE char *request_start = xstrndup(request, in), *reply_start = xstrndup(reply, out);

			replay_begin(FROM_SYSTEM_CALLS);
			thread_receives(1, 0, request_start);
			thread_runs(1, MS);
			thread_receives(1, 0, request + in);
			thread_sends(1, 0, reply_start);
			naps(1, 3000 * MS);
			thread_sends(1, 0, reply + out);
			replay_end();
			CU_ASSERT(replayed.entries.count == 1 && is_near(only("GET /a")->elapsed_ns, 3001 * MS));
		}
	}
}

TEST(a_loop_that_reads_all_and_then_answers_all_charges_each_its_own)
{
	for_each_source (source) {
		replay_begin(source);
		for (int round = 0; round < 2; round++) {
			idles(1, IN_POLL, MS, BY_NETWORK);
			thread_receives(1, 0, GET("/cheap"));
			thread_receives(1, 1, GET("/dear"));
			thread_runs(1, MS);
			thread_is_sampled(1);
			thread_runs(1, MS);
			thread_sends(1, 0, OK);
			thread_sends(1, 1, OK);
		}
		replay_end();
		CU_ASSERT(is_near(replayed_entry("GET /cheap", 1)->cpu_ns, 0) &&
			  is_near(replayed_entry("GET /cheap", 1)->aside_ns, 2 * MS));
		CU_ASSERT(is_near(replayed_entry("GET /dear", 1)->cpu_ns, 2 * MS));
		CU_ASSERT_PTR_NOT_NULL(replayed_event(EVENT_SAMPLE, replayed_entry("GET /dear", 1)->entry));
	}
}

TEST(work_after_a_timer_belongs_to_the_request_that_it_answers_and_is_marked_inferred)
{
	for_each_source (source) {
		replay_begin(source);
		idles(1, IN_POLL, MS, BY_NETWORK);
		thread_receives(1, 0, GET("/later"));
		idles(1, IN_POLL, 10 * MS, BY_NETWORK);
		thread_receives(1, 1, GET("/cheap"));
		thread_sends(1, 1, OK);
		idles(1, IN_POLL, 30 * MS, BY_TIMER);
		thread_runs(1, MS);
		thread_is_sampled(1);
		thread_runs(1, MS);
		thread_sends(1, 0, OK);
		replay_end();

		const struct record_entry *entry = only("GET /later");
		const struct replayed_event *timer = replayed_event(EVENT_WAIT, entry->entry);

		CU_ASSERT(is_near(entry->cpu_ns, 2 * MS) && is_near(entry->inferred_ns, 2 * MS) &&
			  is_near(only("GET /cheap")->cpu_ns, 0));
		CU_ASSERT(timer && timer->claim.aside && timer->claim.inferred && is_near(timer->elapsed_ns, 40 * MS));
		CU_ASSERT_PTR_NOT_NULL(replayed_event(EVENT_SAMPLE, entry->entry));
	}
}

TEST(work_that_no_reply_follows_is_between_requests)
{
	replay_begin(FROM_SYSTEM_CALLS);
	idles(1, IN_POLL, MS, BY_NETWORK);
	thread_receives(1, 0, GET("/waiting"));
	idles(1, IN_POLL, 10 * MS, BY_TIMER);
	thread_runs(1, 5 * MS);
	thread_is_sampled(1);
	thread_runs(1, US);
	thread_receives(1, 1, GET("/next"));
	thread_sends(1, 1, OK);
	thread_sends(1, 0, OK);
	replay_end();
	CU_ASSERT(is_near(only("GET /waiting")->cpu_ns, 0) && is_near(only("GET /next")->cpu_ns, 0));
	CU_ASSERT(is_near(replayed.ledger.between_ns, 5 * MS) && replayed_event(EVENT_SAMPLE, 0));
}

TEST(a_workers_idle_wait_after_its_reply_is_in_no_request)
{
	/* The second is of no known protocol, so only the next request shows that its reply was complete. */
	const char *const conversations[][3] = {{GET("/a"), OK, "GET /a"}, {"\1\2\3\4\5\6\7\1\2", "\3\2\1", "port"}};

	for (size_t i = 0; i < ARRAY_SIZE(conversations); i++) {
		replay_begin(FROM_SYSTEM_CALLS);
		for (int turn = 0; turn < 2; turn++) {
			thread_receives(1, 0, conversations[i][0]);
			thread_sends(1, 0, conversations[i][1]);
			idles(1, IN_QUEUE, 300 * MS, BY_NETWORK);
		}
		replay_end();
		CU_ASSERT_FATAL(replayed.entries.count == 2);
		vec_for_each (entry, &replayed.entries)
			CU_ASSERT(is_near(entry->record.elapsed_ns, 0) &&
				  !replayed_event(EVENT_WAIT, entry->record.entry));
		CU_ASSERT_EQUAL(!!(replayed_entry(conversations[i][2], 0)->flags & ENTRY_BY_TURNS), i == 1);
	}
}

TEST(a_worker_that_is_woken_for_a_request_works_for_it_until_it_is_idle_again)
{
	replay_begin(FROM_SOCKETS);
	thread_sleeps(2);
	time_passes(100 * MS);
	thread_receives(1, 0, GET("/pool"));
	thread_wakes(2, WAIT_OTHER, IN_QUEUE, 1);
	thread_sleeps(1);
	thread_runs(2, 2 * MS);
	thread_wakes(1, WAIT_OTHER, IN_LOCK, 2);
	thread_sleeps(2);
	thread_sends(1, 0, OK);
	time_passes(100 * MS);
	thread_wakes(2, WAIT_OTHER, IN_QUEUE, BY_NETWORK);
	thread_runs(2, 9 * MS);
	replay_end();

	const struct record_entry *entry = only("GET /pool");

	CU_ASSERT(is_near(entry->cpu_ns, 2 * MS) && is_near(entry->inferred_ns, 2 * MS) &&
		  is_near(entry->elapsed_ns, 2 * MS));
	CU_ASSERT(is_near(entry->after_ns, 0) && is_near(entry->blocked_ns, 0));
}

TEST(branches_that_run_side_by_side_add_to_cpu_and_not_to_elapsed_time)
{
	replay_begin(FROM_SOCKETS);
	thread_sleeps(2), thread_sleeps(3);
	time_passes(100 * MS);
	thread_receives(1, 0, GET("/fan"));
	thread_wakes(2, WAIT_OTHER, IN_QUEUE, 1);
	thread_wakes(3, WAIT_OTHER, IN_QUEUE, 1);
	thread_sleeps(1);
	thread_runs(2, 2 * MS), thread_also_ran(3, 2 * MS);
	thread_sleeps(2);
	thread_runs(3, 3 * MS);
	thread_wakes(1, WAIT_OTHER, IN_LOCK, 3);
	thread_sleeps(3);
	naps(1, 10 * MS);
	thread_sends(1, 0, OK);
	replay_end();

	const struct record_entry *entry = only("GET /fan");

	CU_ASSERT(is_near(entry->elapsed_ns, 15 * MS) && is_near(entry->cpu_ns, 7 * MS));
	CU_ASSERT(is_near(entry->after_ns, 2 * MS) && is_near(entry->blocked_ns, 10 * MS));
}

TEST(a_helper_that_nobody_waits_for_does_not_take_the_place_of_a_wait)
{
	replay_begin(FROM_SOCKETS);
	thread_sleeps(2);
	time_passes(100 * MS);
	thread_receives(1, 0, GET("/compiled"));
	thread_wakes(2, WAIT_OTHER, IN_QUEUE, 1);
	thread_sleeps(1);
	thread_runs(2, 30 * MS);
	thread_sleeps(2);
	time_passes(10 * MS);
	thread_wakes(1, WAIT_BUSY, IN_SLEEP, BY_TIMER);
	thread_sends(1, 0, OK);
	replay_end();
	CU_ASSERT(is_near(only("GET /compiled")->blocked_ns, 40 * MS) &&
		  is_near(only("GET /compiled")->after_ns, 30 * MS));
}

TEST(a_thread_that_gets_a_lock_keeps_its_own_request_and_names_the_holder)
{
	replay_begin(FROM_SYSTEM_CALLS);
	thread_receives(1, 0, GET("/holder"));
	thread_receives(2, 1, GET("/locked"));
	thread_sleeps(2);
	naps(1, 60 * MS);
	thread_wakes(2, WAIT_OTHER, IN_LOCK, 1);
	thread_sends(1, 0, OK);
	thread_runs(2, MS);
	thread_sends(2, 1, OK);
	replay_end();

	const struct record_entry *locked = only("GET /locked");
	const struct replayed_event *wait = replayed_event(EVENT_WAIT, locked->entry);

	CU_ASSERT(is_near(locked->cpu_ns, MS) && !locked->inferred_ns && is_near(locked->blocked_ns, 60 * MS));
	CU_ASSERT(wait && wait->claim.other_entry == only("GET /holder")->entry);
}

TEST(a_call_belongs_to_the_request_that_made_it_or_that_its_answer_leads_to)
{
	replay_begin(FROM_SYSTEM_CALLS);
	idles(1, IN_POLL, MS, BY_NETWORK);
	thread_receives(1, 0, GET("/direct"));
	thread_sends(1, OUTBOUND, "question");
	thread_receives(1, 1, GET("/deferred"));
	idles(1, IN_POLL, MS, BY_NETWORK);
	thread_sends(1, OUTBOUND + 1, "question");
	idles(1, IN_POLL, 20 * MS, BY_NETWORK);
	thread_receives(1, OUTBOUND + 1, "answer");
	thread_sends(1, 1, OK);
	idles(1, IN_POLL, 20 * MS, BY_NETWORK);
	thread_receives(1, OUTBOUND, "answer");
	thread_sends(1, 0, OK);
	replay_end();

	const struct replayed_event *direct = replayed_event(EVENT_CALL, only("GET /direct")->entry);
	const struct replayed_event *deferred = replayed_event(EVENT_CALL, only("GET /deferred")->entry);

	CU_ASSERT(direct && !direct->claim.inferred && direct->elapsed_ns / MS == 41 &&
		  direct->link == 1000 * (OUTBOUND + 1));
	CU_ASSERT(deferred && deferred->claim.inferred && is_near(deferred->elapsed_ns, 20 * MS));
	CU_ASSERT_EQUAL(only("GET /direct")->link, 1000);
}

TEST(a_sync_for_several_requests_is_charged_to_none)
{
	replay_begin(FROM_SYSTEM_CALLS);
	thread_receives(1, 0, GET("/a"));
	thread_receives(1, 1, GET("/b"));
	thread_sleeps(1);
	thread_runs(1, MS);
	time_passes(8 * MS);
	thread_wakes(1, WAIT_SYNC, IN_SLEEP, BY_NETWORK);
	thread_sends(1, 0, OK);
	thread_sends(1, 1, OK);
	replay_end();
	CU_ASSERT(is_near(only("GET /a")->aside_ns, 9 * MS) && is_near(only("GET /b")->aside_ns, 9 * MS));
	CU_ASSERT(replayed.ledger.shared_ns == MS && replayed_event(EVENT_WAIT, 0) &&
		  replayed_event(EVENT_WAIT, 0)->claim.shared);
}

TEST(a_reply_that_is_reported_after_the_next_request_is_not_taken_for_pipelining)
{
	replay_begin(FROM_SOCKETS);
	thread_receives(1, 0, GET("/first"));
	thread_runs(1, MS);
	delay_next_event();
	thread_sends(1, 0, OK);
	thread_receives(2, 0, GET("/second"));
	thread_runs(2, 3 * MS);
	thread_sends(2, 0, OK);
	report_late();
	replay_end();
	CU_ASSERT(is_near(only("GET /first")->elapsed_ns, MS) && is_near(only("GET /second")->elapsed_ns, 3 * MS));
}

TEST(a_send_that_began_after_a_receive_does_not_go_before_it)
{
	replay_begin(FROM_SYSTEM_CALLS);
	transfers_have_flags(SOCKET_UNIX);
	thread_receives(1, 0, "GET /one");
	/* That send finds the socket full, and so is never reported. */
	transfers_have_flags(SOCKET_UNIX | TRANSFER_AMID_SEND);
	thread_receives(2, 0, "/two");
	transfers_have_flags(SOCKET_UNIX);
	thread_receives(1, 0, "/three HTTP/1.1\r\n\r\n");
	thread_runs(1, MS);
	thread_sends(1, 0, OK);
	replay_end();
	CU_ASSERT(replayed.entries.count == 1 && is_near(only("GET /one/two/three")->elapsed_ns, MS));
}

TEST(whichever_transfer_is_lost_no_request_has_a_wrong_time_and_no_mark)
{
	for (int lost = 0; lost < 8; lost++) {
		replay_begin(FROM_SYSTEM_CALLS);
		for (int turn = 0; turn < 7; turn++) {
			if (lost == 2 * turn - 2)
				lose_next_event();
			thread_receives(1, 0, GET("/a"));
			thread_runs(1, MS);
			if (lost == 2 * turn - 1)
				lose_next_event();
			thread_sends(1, 0, OK);
			idles(1, IN_POLL, 50 * MS, BY_NETWORK);
		}
		replay_end();

		size_t sound = 0;

		vec_for_each (entry, &replayed.entries) {
			const bool is_sound = !(entry->record.flags & ENTRY_LOSSY);

			CU_ASSERT(!is_sound || is_near(entry->record.elapsed_ns, MS));
			sound += is_sound;
		}
		CU_ASSERT(sound >= 4 && sound < 7);
	}
}

TEST(a_request_that_is_open_when_the_run_ends_is_unfinished)
{
	replay_begin(FROM_SYSTEM_CALLS);
	thread_receives(1, 0, GET("/stuck"));
	thread_sleeps(1);
	time_passes(30 * MS);
	replay_end();
	CU_ASSERT(only("GET /stuck")->flags == ENTRY_UNFINISHED && is_near(only("GET /stuck")->blocked_ns, 30 * MS));
}
