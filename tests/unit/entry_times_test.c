/* An entry's parts add up to its elapsed time. */
#include "collectors/analyses/entry_times.h"
#include "tests/unit/unit.h"

static struct record_entry split(struct entry_event entry)
{
	struct record_entry record = {0};

	entry_times(&entry, &record);
	return record;
}

TEST(a_request_runs_from_its_arrival_to_its_last_reply)
{
	struct record_entry record = split((struct entry_event){
		.kind = ENTRY_REQUEST,
		.arrived = 1000,
		.event.time = 1400,
		.done = 2400,
		.queued_ready_ns = 900,
		.done_wall_ns = 700,
		.done_cpu_ns = 300,
		.done_ready_ns = 150,
		.used = {.wall_ns = 5000, .cpu_ns = 320},
	});

	CU_ASSERT(record.time == 1000 && record.elapsed_ns == 1400);
	CU_ASSERT(record.queued_ns == 400 && record.queued_ready_ns == 400);
	CU_ASSERT(record.cpu_ns == 320 && record.after_ns == 20);
	CU_ASSERT(record.ready_ns == 150 && record.blocked_ns == 250 && record.aside_ns == 300);
}

TEST(an_unknown_arrival_is_not_a_queue_of_zero)
{
	CU_ASSERT_EQUAL(split((struct entry_event){.kind = ENTRY_REQUEST, .event.time = 10, .done = 20}).queued_ns,
			TAPE_UNKNOWN);
	CU_ASSERT_EQUAL(split((struct entry_event){.kind = ENTRY_REQUEST, .arrived = 12, .event.time = 10, .done = 20})
				.queued_ns,
			0);
}

TEST(two_threads_in_one_request_do_not_pass_its_elapsed_time)
{
	struct record_entry record = split((struct entry_event){
		.kind = ENTRY_MARKER,
		.event.time = 100,
		.done = 200,
		.done_wall_ns = 180,
		.done_cpu_ns = 160,
		.done_ready_ns = 20,
		.used.cpu_ns = 160,
	});

	CU_ASSERT_EQUAL(record.cpu_ns, 160);
	CU_ASSERT_EQUAL(record.cpu_ns - record.after_ns + record.ready_ns + record.blocked_ns + record.aside_ns, 100);
}

TEST(a_scheduler_clock_that_runs_ahead_is_not_cpu_after_the_end)
{
	struct record_entry record = split((struct entry_event){
		.kind = ENTRY_MARKER,
		.event.time = 100,
		.done = 400,
		.done_wall_ns = 180,
		.done_cpu_ns = 183,
		.used.cpu_ns = 183,
	});

	CU_ASSERT(record.cpu_ns == 180 && record.after_ns == 0 && record.aside_ns == 120);
}

TEST(a_process_sums_its_threads)
{
	struct record_entry record = split((struct entry_event){
		.kind = ENTRY_PROCESS,
		.event.time = 100,
		.done = 200,
		.done_wall_ns = 300,
		.done_cpu_ns = 160,
		.done_ready_ns = 20,
		.used.cpu_ns = 160,
	});

	CU_ASSERT(record.elapsed_ns == 100 && record.cpu_ns == 160 && record.after_ns == 0);
	CU_ASSERT(record.ready_ns == 20 && record.blocked_ns == 120 && record.aside_ns == 0);
}
