/* What the report says of requests beyond their cost: statuses, statements, parents, and calls against a baseline. */
#include "tests/unit/report_fixture.h"

#define DATABASE(name) CONTEXT(.program = "postgres", .pid = 200, .kind = ENTRY_REQUEST, .action = (name))
#define REVIEWS "SELECT * FROM review WHERE id = ?"

/* 40 requests, which each send `queries` statements. One in `failing` of them fails. */
static void write_shop(const char *path, unsigned queries, unsigned failing)
{
	uint64_t entry = 0;

	script_begin((struct plot){.analyses = "rc", .path = path});
	for (unsigned i = 0; i < 40; i++) {
		const uint64_t page = ++entry, time = START + 20 * MS * i;
		const bool fails = failing && i % failing == 0;

		for (unsigned query = 0; query < queries; query++) {
			const uint64_t link = 1000 * ++entry, sent = time + (query + 1) * MS;

			WRITE(CALL, call, .time = sent, .context = REQUEST("GET /buy"), .entry = page,
			      .address = script_text("127.0.0.1:5432"), .link = link, .elapsed_ns = 300 * US);
			ENTRY(.time = sent + 10 * US, .context = DATABASE("SELECT"), .entry = entry, .link = link,
			      .elapsed_ns = 200 * US, .cpu_ns = query ? 200 * US : 50 * US,
			      .statement = script_text(query ? REVIEWS : "SELECT ?"));
		}
		ENTRY(.time = time, .context = REQUEST("GET /buy"), .entry = page, .elapsed_ns = 10 * MS, .cpu_ns = MS,
		      .inferred_ns = MS / 4, .flags = fails ? ENTRY_FAILED : 0, .link = page,
		      .status = script_text(fails ? "503" : "200"), .trace_high = !i, .trace_low = i ? 0 : 0xabc);
	}
	script_tick(1);
	script_end();
}

REPORT_TEST(an_entry_has_its_status_statement_trace_id_and_parent)
{
	write_shop("t.rta", 2, 4);

	json_t *rows = TABLE("rc.entries"), *page = ROW_WITH(rows, "status", "503");
	ASSERT_TEXT(page, "trace_id", "00000000000000010000000000000abc");
	CU_ASSERT(number_in(page, "failed") == 1 && is_null_in(page, "parent") && is_null_in(page, "statement"));
	CU_ASSERT(is_null_in(ROW_WITH(rows, "status", "200"), "trace_id"));
	ASSERT_NUMBER(ROW_WITH(rows, "statement", REVIEWS), "parent", number_in(page, "entry"));
}

REPORT_TEST(actions_count_errors_and_statements_split_an_action)
{
	write_shop("t.rta", 3, 4);

	json_t *row = ROW_WITH(TABLE("rc.actions"), "action", "GET /buy");
	ASSERT_NUMBER(row, "errors", 10);
	ASSERT_NUMBER(row, "inferred_percent", 25);

	json_t *rows = TABLE("rc.statements");
	CU_ASSERT(json_array_size(rows) == 2);
	row = json_array_get(rows, 0);
	ASSERT_TEXT(row, "statement", REVIEWS);
	ASSERT_TEXT(row, "action", "SELECT");
	ASSERT_NUMBER(row, "entries", 80);
	ASSERT_NUMBER(row, "cpu_ns", 200 * US);
}

REPORT_TEST(turns_count_in_the_figures_and_unplaced_cpu_is_told_beside_them)
{
	script_begin((struct plot){.analyses = "rc"});
	ENTRY(.time = START, .context = REQUEST("port 9"), .entry = 1, .elapsed_ns = MS, .cpu_ns = MS, .link = 1,
	      .flags = ENTRY_BY_TURNS);
	ENTRY(.time = START, .context = DATABASE("SELECT"), .entry = 2, .elapsed_ns = MS, .cpu_ns = MS);
	WRITE(LEDGER, ledger, .time = START, .context = CONTEXT(.program = "server"), .kernel_cpu_ns = SECOND,
	      .entries_cpu_ns = 200 * MS, .between_cpu_ns = 800 * MS);
	script_tick(1);
	script_end();

	json_t *rows = TABLE("rc.actions"), *row = ROW_WITH(rows, "action", "port 9");
	CU_ASSERT(number_in(row, "entries") == 1 && number_in(row, "left_out") == 0 && is_null_in(row, "errors"));
	CU_ASSERT(number_in(row, "cpu_may_be_low") == 1 && number_in(row, "unplaced_percent") == 80);
	ASSERT_NUMBER(ROW_WITH(rows, "action", "SELECT"), "cpu_may_be_low", 0);
	ASSERT_SAYS(TXREPORT("--table", "rc.actions", "t.rta")->out, "LOW: 80% of the CPU time of server");
}

REPORT_TEST(a_proxy_s_small_work_between_requests_gets_no_warning)
{
	script_begin((struct plot){.analyses = "rc"});
	for (unsigned i = 1; i <= 2000; i++)
		ENTRY(.time = START, .context = REQUEST("GET /"), .entry = i, .elapsed_ns = MS, .cpu_ns = 50 * US);
	WRITE(LEDGER, ledger, .time = START, .context = CONTEXT(.program = "server"), .kernel_cpu_ns = 400 * MS,
	      .entries_cpu_ns = 100 * MS, .between_cpu_ns = 300 * MS);
	script_tick(1);
	script_end();

	json_t *row = ROW_WITH(TABLE("rc.actions"), "action", "GET /");
	CU_ASSERT(number_in(row, "cpu_may_be_low") == 0 && number_in(row, "unplaced_percent") == 75);
}

REPORT_TEST(a_ledger_that_does_not_add_up_says_so)
{
	script_begin((struct plot){.analyses = "rc"});
	WRITE(LEDGER, ledger, .time = START, .context = CONTEXT(.program = "leaky"), .kernel_cpu_ns = SECOND,
	      .entries_cpu_ns = 900 * MS);
	WRITE(LEDGER, ledger, .time = START, .context = CONTEXT(.program = "sound"), .kernel_cpu_ns = SECOND,
	      .entries_cpu_ns = 990 * MS);
	script_end();

	const char *printed = TXREPORT("--table", "rc.ledger", "t.rta")->out;
	ASSERT_SAYS(printed, "of leaky does not add up");
	CU_ASSERT_PTR_NULL(strstr(printed, "of sound"));
}

REPORT_TEST(a_baseline_shows_more_statements_and_more_errors)
{
	write_shop("old.rta", 1, 0);
	write_shop("new.rta", 6, 1);

	json_t *rows = TABLE_OF("compare.summary", "--baseline", "old.rta", "new.rta");
	const char *sentence = text_in(ROW_WITH(rows, "metric", "statements"), "sentence");
	ASSERT_SAYS(sentence, "server's GET /buy: statements sent rose");
	ASSERT_SAYS(sentence, "from 1 to 6, most of all " REVIEWS);
	ASSERT_TEXT(ROW_WITH(rows, "metric", "calls"), "verdict", "worse");
	ASSERT_TEXT(ROW_WITH(rows, "metric", "errors"), "verdict", "worse");
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "metric", "macros"));
}

REPORT_TEST(a_baseline_that_could_not_hold_calls_is_not_taken_to_have_none)
{
	script_begin((struct plot){.analyses = "rc", .path = "old.rta"});
	for (unsigned i = 1; i <= 40; i++)
		ENTRY(.time = START, .context = REQUEST("GET /buy"), .entry = i, .elapsed_ns = 10 * MS, .cpu_ns = MS);
	script_end();
	write_shop("new.rta", 2, 1);
	ASSERT_TEXT(json_array_get(TABLE_OF("compare.summary", "--baseline", "old.rta", "new.rta"), 0), "verdict",
		    "no change");
}
