/* The join of calls to the requests that they became, as rc.calls shows it. */
#include "tests/unit/report_fixture.h"

static uint32_t front(void)
{
	return CONTEXT(.program = "front", .pid = 1, .kind = ENTRY_REQUEST, .action = "GET /");
}

static void write_caller(uint64_t id, uint64_t time, uint64_t link, uint64_t ns)
{
	WRITE(CALL, call, time, front(), id, 1, script_text("10.0.0.2:80"), link, ns, .entry_weight = 1);
	ENTRY(time, front(), id, 1, .elapsed_ns = ns, .blocked_ns = ns);
}

static void write_callee(const char *action, uint64_t id, uint64_t time, uint64_t link, uint64_t ns)
{
	ENTRY(time, CONTEXT(.program = "back", .pid = 2, .kind = ENTRY_REQUEST, .action = action), id, 2,
	      .elapsed_ns = ns, .cpu_ns = ns, .link = link);
}

REPORT_TEST(equal_sequence_numbers_join_only_where_the_times_nest)
{
	script_begin((struct plot){.analyses = "rc"});
	for (uint64_t id = 1; id <= 4; id++)
		write_caller(id, START + id * SECOND, 1000 + id, 10 * MS);
	write_callee("nested", 11, START + SECOND + MS, 1001, 8 * MS);
	write_callee("before the stamp", 12, START + 2 * SECOND - 3 * MS, 1002, 2 * MS);
	write_callee("too long", 13, START + 3 * SECOND, 1003, SECOND);
	write_callee("much earlier", 14, START + SECOND, 1004, MS);
	write_callee("later", 15, START + 4 * SECOND + 11 * MS, 1004, MS);
	script_end();

	json_t *rows = TABLE("rc.calls", "--program", "front");
	CU_ASSERT_EQUAL(json_array_size(rows), 3);
	ASSERT_NUMBER(ROW_WITH(rows, "callee_action", "nested"), "callee_ns", 8 * MS);
	ASSERT_NUMBER(ROW_WITH(rows, "callee_action", "before the stamp"), "calls_per_entry", 0.25);
	ASSERT_NUMBER(ROW_WITH(rows, "callee_program", "", "address", "10.0.0.2:80"), "calls", 2);
}

REPORT_TEST(times_tell_a_unix_sockets_calls_apart_though_one_is_lost)
{
	script_begin((struct plot){.analyses = "rc"});
	for (uint64_t id = 1; id <= 9; id++) {
		uint64_t time = START + id * MS;

		if (id != 5)
			write_caller(id, time, 77, id % 2 ? 300 * US : 600 * US);
		write_callee(id == 5 ? "lost" : id % 2 ? "odd" : "even", 100 + id, time - 20 * US, 77, 200 * US);
	}
	script_end();

	json_t *rows = TABLE("rc.calls");
	CU_ASSERT_EQUAL(json_array_size(rows), 2);
	ASSERT_NUMBER(ROW_WITH(rows, "callee_action", "odd"), "mean_ns", 300 * US);
	ASSERT_NUMBER(ROW_WITH(rows, "callee_action", "even"), "mean_ns", 600 * US);
}

REPORT_TEST(hosts_join_with_no_common_clock_and_a_chance_match_does_not)
{
	script_begin((struct plot){.analyses = "rc"});
	for (uint64_t id = 1; id <= 6; id++)
		write_caller(id, START + id * SECOND, 1000 + id, 10 * MS);
	script_end();
	script_begin(
		(struct plot){.analyses = "rc", .path = "b.rta", .host = "beta", .run = 2, .delay_ns = 90 * SECOND});
	for (uint64_t id = 1; id <= 5; id++)
		write_callee("true", id, START + id * SECOND + MS, 1000 + id, 8 * MS);
	write_callee("chance", 6, START + 2 * SECOND, 1006, 8 * MS);
	script_end();

	json_t *rows = TABLE("rc.calls", "b.rta");
	ASSERT_NUMBER(ROW_WITH(rows, "callee_action", "true"), "calls", 5);
	ASSERT_NUMBER(ROW_WITH(rows, "callee_action", ""), "calls", 1);
}
