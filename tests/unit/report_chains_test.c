/* Chains, on tapes whose root causes are known, with decoys beside them. */
#include "postproc/analyses/tail/words.h"
#include "tests/unit/chain_fixture.h"

#define HOLDER ((struct part){"server", "GET /holder", 8})
#define APP ((struct part){"app", "GET /buy", 20})
#define RESTOCK ((struct part){"app", "GET /restock", 21})
#define UPDATE ((struct part){"db", "UPDATE", 30})
#define COMMIT ((struct part){"db", "COMMIT", 31})
#define LOCKING "main take_stock libc:pthread_mutex_lock"
#define SLEEPING "main rebuild libc:usleep"

/* Returns whether the turn is left to the caller. */
static bool unless_typical(bool slow)
{
	if (!slow)
		PART(SERVER, 0, 100);
	return slow;
}

static void write_sleeper(struct part part, uint64_t from_us, uint64_t to_us)
{
	WAIT(part, from_us, to_us, "clock_nanosleep", SLEEPING, .waker = WAKER_TIMER);
}

static void write_row_lock(bool slow)
{
	uint64_t end = slow ? 41000 : 1000, link = at_us(0);

	write_part_call(SERVER, 100, end - 100, link);
	PART(SERVER, 0, end, .aside_ns = (end - 200) * US);
	write_part_call(APP, 200, end - 200, 55);
	PART(APP, 100, end - 100, .blocked_ns = (end - 400) * US, .link = link);
	PART(UPDATE, 200, end - 200, .blocked_ns = slow ? 40 * MS : 0, .link = 55,
	     .statement = script_text("UPDATE stock SET n = ?"));
	if (!slow)
		return;
	WAIT(UPDATE, 500, 20000, "epoll_wait", "main LockAcquire ProcSleep WaitLatch libc:epoll_wait",
	     .waker = WAKER_TIMER);
	WAIT(UPDATE, 20000, 40500, "epoll_wait", "main LockAcquire ProcSleep WaitLatch libc:epoll_wait",
	     WOKEN_BY(COMMIT));
	write_part_call(RESTOCK, 10, 90, 66);
	PART(UPDATE, 20, 80, .entry = id_of(UPDATE) + 100, .tid = COMMIT.tid, .link = 66);
	WAIT(RESTOCK, 100, 40300, "clock_nanosleep", "main call_supplier libc:usleep", .waker = WAKER_TIMER);
	write_part_call(RESTOCK, 40350, 40700, 66);
	PART(COMMIT, 40400, 40600, .link = 66);
	PART(RESTOCK, 0, 40800, .blocked_ns = 40600 * US);
}

REPORT_TEST(a_row_lock_is_followed_through_three_tiers_to_the_request_that_held_it)
{
	script_turns(write_row_lock);
	SAYS(server_sentence(),
	     "in server, p99 1.0 ms, median 1.0 ms; 100% of the excess is waiting for app's GET /buy, which was "
	     "waiting for db's UPDATE stock SET n = ?, which was blocked in WaitLatch (WaitLatch.c:10), on a lock held "
	     "for app's GET /restock, which was asleep in clock_nanosleep from call_supplier (call_supplier.c:10)");

	json_t *rows = TABLE("tail.chains", "--program", "server"), *root = ROW_WITH(rows, "function", "call_supplier");
	ASSERT_NUMBER(root, "depth", 4);
	ASSERT_NUMBER(root, "excess_ns", 39800 * US);
	ASSERT_NUMBER(root, "parent_step", number_in(ROW_WITH(rows, "other_action", "GET /restock"), "step"));
	ASSERT_TEXT(root, "cause", "waiting for app's GET /buy");
}

REPORT_TEST(findings_tell_one_chain_once_and_end_with_a_command_that_works)
{
	script_turns(write_row_lock);

	json_t *rows = TABLE("findings");
	SAYS(text_in(json_array_get(rows, 0), "headline"), "server, and behind it app and db: 505 requests");
	ASSERT_TEXT(ROW_WITH(rows, "topic", "slow"), "program", "server");
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "topic", "slow", "program", "app"));
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "topic", "slow", "program", "db"));
	SAYS(TXREPORT("t.rta", "--table", "findings")->out, "\n  100% waiting for app's GET /buy\n      > waiting for "
							    "db's UPDATE stock SET n = ?\n      > blocked in");
	SAYS(TXREPORT("t.rta", "--table", "findings")->out, "\n  the slowest: txreport t.rta --request 1007\n");

	rows = parse_rows(TXREPORT("t.rta", "--request", "1007", "--format", "json"));
	ASSERT_NUMBER(json_array_get(rows, 0), "elapsed_ns", 41 * MS);
	ASSERT_NUMBER(ROW_WITH(rows, "other_action", "GET /buy"), "other_entry", 1020);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "call_supplier"), "start_ns", 500 * US);
	SAYS(TXREPORT("t.rta", "--request", "1020")->out, "It was sent by server's GET /, entry 1007.");
	SAYS(TXREPORT("t.rta", "--request", "1031")->out, "Only its summary was kept");
}

static void write_idle_transaction(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 0, 40000, "epoll_wait", "main 0x40 libc:epoll_wait", WOKEN_BY(COMMIT));
	PART(SERVER, 0, 40100, .blocked_ns = 40 * MS);
	PART(COMMIT, 39900, 40050);
}

REPORT_TEST(a_holder_whose_client_is_not_on_the_tape_was_idle_in_its_transaction)
{
	script_turns(write_idle_transaction);
	SAYS(server_sentence(),
	     "on a lock held for db's session for 10.0.0.9 (inferred), which was idle in a transaction");
}

static void write_convoy(bool slow)
{
	struct part before = HOLDER;

	if (!unless_typical(slow))
		return;
	write_sleeper(HOLDER, 0, 40000);
	PART(HOLDER, 0, 40100, .blocked_ns = 40 * MS);
	for (uint64_t place = 1; place <= 40; place++) {
		const struct part waiter = {"server", "GET /queue", 100 + place};

		WAIT(waiter, 0, 40000 + 10 * place, "futex", LOCKING, WOKEN_BY(before));
		PART(waiter, 0, 40100 + 10 * place, .blocked_ns = (40000 + 10 * place) * US);
		before = waiter;
	}
	WAIT(SERVER, 0, 40410, "futex", LOCKING, WOKEN_BY(before));
	PART(SERVER, 0, 40510, .blocked_ns = 40410 * US);
}

REPORT_TEST(a_convoy_longer_than_any_chain_leads_to_its_head)
{
	script_turns(write_convoy);
	SAYS(server_sentence(), "take_stock (take_stock.c:10), on a lock held for server's GET /holder, which was "
				"asleep in clock_nanosleep from rebuild");
}

static void write_background_holder(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 0, 40000, "futex", LOCKING, .waker = WAKER_THREAD, .waker_tid = 40);
	PART(SERVER, 0, 40100, .blocked_ns = 40 * MS);
	WRITE(WAIT, wait, at_us(0), CONTEXT(.program = "writer"), 2, 40, script_text("fdatasync"),
	      script_stack("main flush_log libc:fdatasync"), 40 * MS, 40 * MS, 1, .entry_weight = 1);
}

REPORT_TEST(a_process_that_serves_nobody_can_hold_a_lock)
{
	script_turns(write_background_holder);
	SAYS(server_sentence(),
	     "held by a thread of writer outside any request, which was blocked in fdatasync from flush_log");
	SAYS(TXREPORT("t.rta", "--table", "findings")->out, "request\n      > blocked in fdatasync");
}

static void write_late_waker(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 0, 40000, "futex", LOCKING, WOKEN_BY(HOLDER));
	PART(SERVER, 0, 40100, .blocked_ns = 40 * MS);
	write_sleeper(HOLDER, 40100, 90000);
	PART(HOLDER, 39000, 90000, .blocked_ns = 49900 * US);
}

REPORT_TEST(a_waker_answers_only_for_the_time_that_it_was_there)
{
	script_turns(write_late_waker);
	SAYS(server_sentence(), "on a lock whose holder is unknown");
	NEVER_SAYS(server_sentence(), "rebuild");
}

static void write_cycle_or_loss(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 0, 20000, "futex", LOCKING, WOKEN_BY(HOLDER));
	WAIT(HOLDER, 0, 20000, "futex", "main other libc:pthread_mutex_lock", WOKEN_BY(SERVER));
	PART(HOLDER, 0, 20000, .blocked_ns = 20 * MS);
	WAIT(SERVER, 25000, 45000, "flock", "main lock_file libc:flock", WOKEN_BY(APP));
	PART(SERVER, 0, 45000, .blocked_ns = 40 * MS);
}

REPORT_TEST(a_cycle_and_a_lost_record_end_their_chains)
{
	script_turns(write_cycle_or_loss);
	SAYS(server_sentence(), "already in this chain");
	SAYS(server_sentence(), "its record is not on the tape");
}

static void write_endless_tiers(bool slow)
{
	if (!unless_typical(slow))
		return;
	for (uint64_t tier = 0; tier < 40; tier++) {
		const struct part part = tier ? (struct part){"app", "GET /again", 100 + tier} : SERVER;

		write_part_call(part, tier + 1, 40000 - tier - 1, at_us(tier + 1));
		PART(part, tier, 40000 - tier, .blocked_ns = (39998 - 2 * tier) * US, .link = at_us(tier));
	}
}

REPORT_TEST(a_chain_stops_at_its_depth_and_says_so)
{
	script_turns(write_endless_tiers);
	SAYS(server_sentence(), "the chain is too long");
	SAYS(TXREPORT("t.rta", "--table", "findings")->out, "> not followed, as the chain is too long\n");
}

static void write_disturbed_sleep(bool slow)
{
	if (!unless_typical(slow))
		return;
	for (uint64_t us = 0; us < 40000; us += 10000)
		WAIT(SERVER, us, us + 10000, "clock_nanosleep", SLEEPING, WOKEN_BY(APP));
	PART(SERVER, 0, 40100, .blocked_ns = 40 * MS);
	PART(APP, 0, 40000);
	write_part_samples(APP, 0, 40000, "main decoy");
	write_part_samples((struct part){"server", NULL, 9}, 0, 40000, "mark doing:garbage_collection");
}

REPORT_TEST(a_busy_waker_and_a_concurrent_collector_do_not_explain_a_sleep)
{
	script_turns(write_disturbed_sleep);
	SAYS(server_sentence(), "100% of the excess is asleep in clock_nanosleep from rebuild");
	NEVER_SAYS(server_sentence(), "app");
	NEVER_SAYS(server_sentence(), "garbage");
}

/* The callee always computes for 20 ms. */
static void write_two_small_causes(bool slow)
{
	uint64_t end = slow ? 30000 : 20000;

	write_part_call(SERVER, 0, end, at_us(0));
	PART(SERVER, 0, end, .blocked_ns = end * US);
	write_part_samples(APP, 0, 20000, "main decoy");
	PART(APP, 0, end, .blocked_ns = (end - 20000) * US, .link = at_us(0));
	if (slow) {
		write_sleeper(APP, 20000, 26000);
		WAIT(APP, 26000, 30000, "fsync", "main save libc:fsync", .file = script_text("/var/orders"));
	}
}

REPORT_TEST(a_callee_is_asked_for_the_excess_and_not_for_its_usual_time)
{
	script_turns(write_two_small_causes);
	SAYS(server_sentence(), "60% asleep in clock_nanosleep from rebuild");
	SAYS(server_sentence(), "40% blocked in fsync from save (save.c:10), on /var/orders");
	NEVER_SAYS(server_sentence(), "decoy");
	SAYS(text_in(ROW_WITH(TABLE("findings"), "topic", "median"), "detail"), "on CPU in decoy");
}

static void write_unseen_callee(bool slow)
{
	write_part_call(SERVER, 0, slow ? 40000 : 100, at_us(0));
	PART(SERVER, 0, slow ? 40000 : 100, .blocked_ns = slow ? 40 * MS : 100 * US);
	if (!slow)
		PART(APP, 0, 100, .link = at_us(0));
}

REPORT_TEST(a_call_that_its_server_missed_names_the_server_and_no_more)
{
	script_turns(write_unseen_callee);
	SAYS(server_sentence(), "waiting for app (in a request that is not on the tape)");
}

TEST(a_long_statement_keeps_its_table_and_condition)
{
	AUTO_FREE char *text = describe_statement(
		"SELECT \"shop_author\".\"id\", \"shop_author\".\"name\", \"shop_author\".\"date_of_birth\", "
		"\"shop_author\".\"biography\" FROM \"shop_author\" WHERE \"shop_author\".\"id\" = ? LIMIT ?");

	CU_ASSERT_STRING_EQUAL(text, "SELECT ... FROM \"shop_author\" WHERE \"id\" = ? LIMIT ?");
}

static void write_many_queries(bool slow)
{
	uint64_t calls = slow ? 101 : 1;

	for (uint64_t call = 0; call < calls; call++) {
		write_part_call(SERVER, 100 * call + 20, 100 * call + 100, 55);
		PART(((struct part){"db", "SELECT", 100 + call}), 100 * call + 30, 100 * call + 90, .link = 55,
		     .statement = script_text("SELECT stars FROM review WHERE product = ?"));
	}
	PART(SERVER, 0, 100 * calls, .blocked_ns = 70 * calls * US);
}

REPORT_TEST(more_calls_are_counted_against_the_medians)
{
	script_turns(write_many_queries);
	SAYS(server_sentence(), "a slow one makes 101 calls, against a median one's 1, to db's SELECT stars FROM "
				"review WHERE product = ?");
	ASSERT_NUMBER(json_array_get(TABLE("tail.causes", "--program", "server"), 0), "excess_ns", 7 * MS);
	ASSERT_NUMBER(ROW_WITH(parse_rows(TXREPORT("t.rta", "--request", "1007", "--format", "json")), "what", "call"),
		      "count", 101);
}

static void write_timed_out_call(bool slow)
{
	if (!unless_typical(slow))
		return;
	write_part_call(SERVER, 0, 40000, 1);
	PART(HOLDER, 1000, 39000, .tid = SERVER.tid);
	PART(SERVER, 0, 40100, .aside_ns = 40 * MS, .flags = ENTRY_FAILED, .status = script_text("504"),
	     .statement = script_text("CALL report(?)"));
}

REPORT_TEST(an_unknown_callee_is_named_by_its_address_and_slow_failures_are_told_apart)
{
	script_turns(write_timed_out_call);
	SAYS(server_sentence(), "100% of the excess is waiting for 10.0.0.2:5432 (its requests are not on the tape");
	SAYS(server_sentence(), "5 of the 5 slow ones failed (504), against 0% of median ones");
	SAYS(server_sentence(), "5 of the 5 slow ones, and 0% of median ones, are CALL report(?)");
	SAYS(text_in(ROW_WITH(TABLE("findings"), "topic", "errors"), "headline"), "5 of 500 failed, with status 504");
}

static void write_late_timer(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 100, 40100, NULL, NULL, .aside = 1, .inferred = 1, .reason = script_text("timer"));
	PART(((struct part){"server", "GET /decoy", 9}), 1000, 9000, .tid = SERVER.tid);
	PART(HOLDER, 10100, 40100, .tid = SERVER.tid);
	PART(SERVER, 0, 40100, .aside_ns = 40 * MS);
}

REPORT_TEST(a_timer_is_not_blamed_for_the_turn_that_kept_it_from_being_served)
{
	script_turns(write_late_timer);
	SAYS(server_sentence(), "75% of the excess is set aside behind GET /holder");
	SAYS(server_sentence(), "25% waiting for a timer (inferred)");
	NEVER_SAYS(server_sentence(), "decoy");
}

static void write_scattered_cpu(bool slow)
{
	static const char *const stacks[] = {"main a", "main b", "main c", "main d", "main e", "main 0x40"};

	if (!unless_typical(slow))
		return;
	for (uint64_t i = 0; i < ARRAY_SIZE(stacks); i++)
		write_part_samples(SERVER, 10000 * i, 10000 * i + (i == 5 ? 10000 : 9000), stacks[i]);
	write_sleeper(SERVER, 60100, 100100);
	PART(SERVER, 0, 100100, .blocked_ns = 40 * MS);
}

REPORT_TEST(a_states_total_comes_before_its_split)
{
	script_turns(write_scattered_cpu);
	SAYS(server_sentence(), "60% of the excess is on CPU, in 6 functions [11% on CPU in app+0x40;");
	SAYS(server_sentence(), "], and 40% asleep");
	SAYS(server_sentence(), "give --debug-dir the debug package or an unstripped build of app");
}

static void write_delay(uint64_t from_us, uint64_t to_us, struct record_delay delay)
{
	delay.time = at_us(from_us);
	delay.context = context_of(SERVER);
	delay.tid = SERVER.tid;
	delay.elapsed_ns = delay.held_ns = (to_us - from_us) * US;
	tape_write(script_writer(), RECORD_DELAY, &delay);
}

static void write_rivals(bool slow)
{
	if (!unless_typical(slow))
		return;
	write_delay(
		0, 20000,
		(struct record_delay){.holder_program = script_text("backup"), .holder_cgroup = script_text("/cron")});
	write_delay(
		20000, 32000,
		(struct record_delay){.entry = id_of(SERVER), .holder_tid = HOLDER.tid, .holder_entry = id_of(HOLDER)});
	write_delay(
		32000, 40000,
		(struct record_delay){.entry = id_of(SERVER), .throttled = 1, .holder_program = script_text("decoy")});
	PART(HOLDER, 20000, 32000);
	write_part_samples(HOLDER, 20000, 32000, "main price");
	PART(SERVER, 0, 40100, .queued_ns = 20 * MS, .queued_ready_ns = 20 * MS, .ready_ns = 20 * MS);
}

REPORT_TEST(a_wait_for_a_cpu_names_who_had_it)
{
	script_turns(write_rivals);
	SAYS(server_sentence(),
	     "waiting for a CPU [50% taken by another process, backup (cgroup /cron); 30% taken by server's GET "
	     "/holder, which was on CPU in price (price.c:10); 20% throttled by the CPU quota of its cgroup");
}

static void write_collection(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(((struct part){"server", NULL, SERVER.tid}), 0, 40000, "futex", "run take libc:pthread_cond_wait",
	     .waker = WAKER_THREAD, .waker_tid = 10);
	write_part_samples((struct part){"server", NULL, 9}, 0, 40000, "mark doing:garbage_collection");
	PART(SERVER, 0, 40100, .queued_ns = 40 * MS);
}

REPORT_TEST(a_pause_is_blamed_on_the_collector_and_not_on_an_idle_pool)
{
	script_turns(write_collection);
	SAYS(server_sentence(), "100% of the excess is stopped by garbage collection (inferred)");
}

static void write_reclaim(bool slow)
{
	if (!unless_typical(slow))
		return;
	write_part_samples(SERVER, 0, 30000,
			   "main grow kernel:handle_mm_fault kernel:try_to_free_mem_cgroup_pages kernel:shrink_node");
	write_part_samples(SERVER, 30000, 40000, "main grow kernel:handle_mm_fault");
	PART(SERVER, 0, 40000);
}

REPORT_TEST(reclaim_on_the_cpu_is_told_from_the_function_that_wanted_memory)
{
	script_turns(write_reclaim);
	SAYS(server_sentence(), "75% of the excess is on CPU in memory reclaim from grow");
}

static void write_gil(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 0, 5000, "futex", "main parse doing:GIL libc:pthread_cond_timedwait", .waker = WAKER_TIMER);
	WAIT(SERVER, 5050, 10050, "futex", "main reply doing:GIL libc:pthread_cond_timedwait", .waker = WAKER_TIMER);
	PART(SERVER, 0, 10100, .blocked_ns = 10 * MS);
	PART(HOLDER, 0, 40000);
	write_part_samples(HOLDER, 0, 40000, "main price");
	write_part_samples(APP, 0, 40000, "main decoy");
}

REPORT_TEST(the_gils_holder_is_whoever_ran_in_that_process)
{
	script_turns(write_gil);
	SAYS(server_sentence(), "100% of the excess is waiting for the GIL, held for server's GET /holder (inferred), "
				"which was on CPU in price");
}

static void write_gil_before_the_read(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 30050, 31050, "futex", "main reply doing:GIL libc:pthread_cond_timedwait", WOKEN_BY(HOLDER));
	PART(SERVER, 0, 31100, .queued_ns = 30 * MS, .blocked_ns = MS);
	PART(HOLDER, 0, 40000);
	write_part_samples(HOLDER, 0, 40000, "main price");
}

REPORT_TEST(a_request_waits_for_the_gil_before_it_is_read_too)
{
	script_turns(write_gil_before_the_read);
	SAYS(server_sentence(), "97% of the excess is queued while its thread was waiting for the GIL (inferred), held "
				"for server's GET /holder");
}

static void write_helpers(bool slow)
{
	if (!unless_typical(slow))
		return;
	WAIT(SERVER, 0, 40000, "futex", "main join libc:pthread_join", .waker = WAKER_THREAD, .waker_tid = 9,
	     .waker_entry = id_of(SERVER));
	WAIT(SERVER, 0, 30000, "read", "work early libc:read", .tid = 10, .file = script_text("/a"));
	WAIT(SERVER, 0, 40000, "read", "work last libc:read", .tid = 9, .file = script_text("/b"));
	WAIT(SERVER, 0, 90000, "clock_nanosleep", "work forgotten libc:usleep", .tid = 11);
	PART(SERVER, 0, 40100, .blocked_ns = 40 * MS);
}

REPORT_TEST(of_parallel_helpers_only_the_last_that_was_waited_for_counts)
{
	script_turns(write_helpers);
	SAYS(server_sentence(), "100% of the excess is blocked in read from last");
}

static void write_no_cause(bool slow)
{
	PART(SERVER, 0, slow ? 180 : 100, .trace_high = slow, .trace_low = id_of(SERVER));
}

REPORT_TEST(a_tail_of_microseconds_is_no_finding)
{
	script_turns(write_no_cause);
	CU_ASSERT_PTR_NULL(ROW_WITH(TABLE("findings"), "topic", "slow"));
	SAYS(TXREPORT("t.rta", "--table", "findings")->out, "No action has a slow tail");
}

REPORT_TEST(a_request_is_found_by_its_trace_id_and_a_wrong_id_is_an_error)
{
	script_turns(write_no_cause);
	SAYS(TXREPORT("t.rta", "--request", "000000000000000100000000000003EF")->out, "Entry 1007");
	SAYS(TXREPORT("t.rta", "--request", "00-000000000000000100000000000003ef-00f067aa0ba902b7-01")->out,
	     "Entry 1007");
	CU_ASSERT_EQUAL(TXREPORT("t.rta", "--request", "5")->status, 1);
	CU_ASSERT_STRING_EQUAL(TXREPORT("t.rta", "--request", "5")->out, "");
	CU_ASSERT_EQUAL(TXREPORT("t.rta", "--request", "5x")->status, 2);
	CU_ASSERT_EQUAL(TXREPORT("t.rta", "--request", "1007", "--table", "tail")->status, 2);
}

REPORT_TEST(findings_say_what_to_do_about_too_little_traffic)
{
	script_begin((struct plot){.analyses = "rc"});
	script_tick(1);
	script_end();
	SAYS(TXREPORT("t.rta", "--table", "findings")->out, "There was no traffic");
	script_begin((struct plot){.analyses = "rc"});
	ENTRY(START, REQUEST("GET"), 4, .elapsed_ns = SECOND, .cpu_ns = SECOND);
	script_end();
	SAYS(TXREPORT("t.rta", "--table", "findings")->out, "the busiest had 1. Collect for");
}

static void write_rare_failure(bool slow)
{
	PART(HOLDER, 0, slow ? 8000 : 100);
	if (!slow)
		return;
	write_part_call(SERVER, 0, 700000, at_us(0));
	PART(SERVER, 0, 700000, .blocked_ns = 700 * MS, .flags = ENTRY_FAILED, .status = script_text("500"));
	write_sleeper(UPDATE, 0, 700000);
	PART(UPDATE, 0, 700000, .blocked_ns = 700 * MS, .link = at_us(0), .flags = ENTRY_FAILED,
	     .status = script_text("23505"));
}

REPORT_TEST(a_rare_action_that_is_long_comes_before_a_short_tail)
{
	script_turns(write_rare_failure);

	json_t *rows = TABLE("findings"), *first = ROW_WITH(rows, "topic", "slow");
	SAYS(text_in(first, "sentence"), "server's GET /: all 5 were slow, at 700 ms on average: 100% of that is "
					 "waiting for db's UPDATE, which was asleep");
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "program", "db", "topic", "slow"));
	SAYS(text_in(ROW_WITH(rows, "topic", "errors"), "detail"), "db's UPDATE failed with status 23505");
	NEVER_SAYS(text_in(ROW_WITH(rows, "topic", "errors"), "headline"), "other action");
	SAYS(server_sentence(), "too few to tell");
}

static void write_many_sufferers(bool slow)
{
	for (uint64_t i = 0; i < 30; i++) {
		char name[32];
		const struct part part = {"server", name, 100 + i};

		snprintf(name, sizeof name, "f%d\n\n\n", (int)(i / 2));
		if (slow)
			WAIT(part, 0, 9000 - i, "fsync", name);
		snprintf(name, sizeof name, "GET /%d\n\n\n", (int)i);
		PART(part, 0, slow ? 9100 - i : 100, .blocked_ns = slow ? (9000 - i) * US : 0);
	}
}

REPORT_TEST(findings_fit_on_one_screen_whatever_the_names)
{
	unsigned lines = 0;

	script_turns(write_many_sufferers);

	const char *text = TXREPORT("t.rta", "--table", "findings")->out;
	for (const char *at = text; (at = strchr(at, '\n')); at++)
		lines++;
	CU_ASSERT(lines <= 36);
	SAYS(text, "the same cause slows server's GET /1\n");
	SAYS(text, "These are slow at times too: server's GET /");
}
