/* RC's and EA's tables. */
#include "postproc/analyses/histogram.h"
#include "postproc/replay/cgroup.h"
#include "tests/unit/report_fixture.h"

#include "formats/base/memory.h"

TEST(percentiles_are_within_a_percent_at_any_size)
{
	for (uint64_t unit = 1; unit <= UINT64_MAX / 10000; unit *= 7) {
		struct histogram odd = {0}, even = {0};

		for (uint64_t i = 1000; i > 0; i--)
			histogram_add(i % 2 ? &odd : &even, i * unit, 3);
		histogram_merge(&odd, &even);
		for (unsigned percent = 1; percent < 100; percent++) {
			double truth = 10.0 * percent * (double)unit;

			CU_ASSERT(is_near((double)histogram_percentile(&odd, percent), truth,
					  truth < 128 ? 0 : 0.008 * truth));
		}
		CU_ASSERT_EQUAL(histogram_percentile(&odd, 100), 1000 * unit);
		histogram_clear(&odd);
		histogram_clear(&even);
	}
}

TEST(cgroups_are_named_as_units_and_containers)
{
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	static const char *const cases[][2] = {
		{"/", "/"},
		{"/batch/night", "/batch/night"},
		{"/system.slice/nginx.service", "nginx.service"},
		{"/system.slice/docker-" ID ".scope", "docker:0123456789ab"},
		{"/docker/" ID, "docker:0123456789ab"},
		{"/kubepods.slice/cri-containerd-" ID ".scope", "cri-containerd:0123456789ab"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *name = cgroup_short_name(cases[i][0]);

		CU_ASSERT_STRING_EQUAL(name, cases[i][1]);
	}
}

REPORT_TEST(marked_entries_are_listed_but_do_not_skew_statistics)
{
	script_begin((struct plot){.analyses = "rc"});
	for (uint64_t finds = 1; finds <= 100; finds++)
		ENTRY(.context = REQUEST("GET"), .finds = finds, .elapsed_ns = finds * MS);
	ENTRY(.context = REQUEST("GET"), .finds = 5000, .flags = ENTRY_PARTIAL | ENTRY_LOSSY);
	ENTRY(.context = CONTEXT(.program = "server"), .finds = 9000, .flags = ENTRY_UNFINISHED);
	script_end();

	json_t *rows = TABLE("rc.detail"), *get = ROW_WITH(rows, "metric", "finds", "action", "GET");
	ASSERT_NUMBER(get, "entries", 100);
	ASSERT_NUMBER(get, "left_out", 1);
	ASSERT_NUMBER(get, "min", 1);
	ASSERT_NUMBER(get, "avg", 50.5);
	ASSERT_NUMBER(get, "p50", 50);
	ASSERT_NUMBER(get, "p99", 99);
	ASSERT_NUMBER(get, "max", 100);
	ASSERT_NUMBER(get, "seconds_of_max", 0.1);
	ASSERT_TEXT(ROW_WITH(rows, "metric", "finds", "kind", "process"), "marks", "unfinished");
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "metric", "peak_rss"));
	ASSERT_NUMBER(ROW_WITH(TABLE("rc.entries"), "marks", "partial,lossy"), "finds", 5000);
	CU_ASSERT_EQUAL(total_of(TABLE("rc.histogram"), "entries"), 100);
	CU_ASSERT_EQUAL(total_of(TABLE("rc.timeline"), "entries"), 100);
	CU_ASSERT_EQUAL(json_array_size(TABLE("rc.entries", "--entry", "process")), 1);
	ASSERT_SAYS(TXREPORT("t.rta")->out, "Marked entries (partial,lossy) left out of these figures: 1.");
}

REPORT_TEST(sampled_entries_count_by_weight_and_are_called_estimates)
{
	script_begin((struct plot){.analyses = "rc"});
	ENTRY(.context = REQUEST("GET"), .cpu_ns = 10, .weight = 9);
	ENTRY(.context = REQUEST("GET"), .cpu_ns = 110);
	script_end();

	json_t *cpu = ROW_WITH(TABLE("rc.detail"), "metric", "cpu_ns");
	ASSERT_NUMBER(cpu, "entries", 10);
	ASSERT_NUMBER(cpu, "avg", 20);
	ASSERT_NUMBER(cpu, "estimated", true);
}

REPORT_TEST(an_entry_has_an_exit_status_or_a_signal)
{
	script_begin((struct plot){.analyses = "rc"});
	ENTRY(.context = CONTEXT(.program = "failed"), .exit = 3);
	ENTRY(.context = CONTEXT(.program = "killed"), .signal = 9);
	script_end();

	json_t *rows = TABLE("rc.entries");
	ASSERT_NUMBER(ROW_WITH(rows, "program", "failed"), "exit", 3);
	ASSERT_NUMBER(ROW_WITH(rows, "program", "killed"), "signal", 9);
	CU_ASSERT(is_null_in(ROW_WITH(rows, "program", "killed"), "exit"));
}

REPORT_TEST(the_ledger_shows_its_gap_and_waits_fold_by_blocked_time)
{
	script_begin((struct plot){.analyses = "rc"});
	WRITE(LEDGER, ledger, START, CONTEXT(.program = "server"), 100, 60, 10, .between_cpu_ns = 20);
	WRITE(LEDGER, ledger, START, CONTEXT(.program = "server", .pid = 2), 100, 80, .between_cpu_ns = 20);
	WRITE(WAIT, wait, START, REQUEST("GET"), 1, 1, script_text("fsync"), script_stack("main save"), MS, 500 * US,
	      .weight = 4);
	WRITE(WAIT, wait, START, CONTEXT(.program = "server"), 0, 1, script_text("poll"), script_stack("main idle"), MS,
	      MS, .weight = 1);
	script_end();

	ASSERT_NUMBER(ROW_WITH(TABLE("rc.ledger"), "program", "server"), "gap_percent", 5);
	ASSERT_NUMBER(ROW_WITH(TABLE("rc.waits"), "function", "save"), "estimated", true);
	CU_ASSERT_STRING_EQUAL(TXREPORT("t.rta", "--format", "folded-blocked")->out,
			       "main;save 2000\n[between entries];main;idle 1000\n");
}

static const char *report_ledger(uint64_t kernel_ms, uint64_t entries_ms)
{
	script_begin((struct plot){.analyses = "rc"});
	WRITE(LEDGER, ledger, START, CONTEXT(.program = "server"), kernel_ms * MS, .entries_cpu_ns = entries_ms * MS);
	script_end();
	return TXREPORT("t.rta", "--table", "rc.ledger")->out;
}

REPORT_TEST(a_ledger_that_does_not_add_up_gets_a_warning)
{
	ASSERT_SAYS(report_ledger(100, 302), "may be too high");
	ASSERT_SAYS(report_ledger(100, 50), "may be too low");
	CU_ASSERT_PTR_NULL(strstr(report_ledger(100, 98), "does not add up"));
}

static void write_step(uint64_t entry, const char *macro, const char *stack)
{
	WRITE(STEP, step, .time = START + entry * MS, .context = CONTEXT(.program = "server"), .entry = entry,
	      .stack = script_stack(stack), .macro = script_text(macro), .parameters = "3", .returned = 1, .result = -2,
	      .elapsed_ns = US);
}

static void write_traces(void)
{
	script_begin((struct plot){.analyses = "ea"});
	write_step(1, "enter", "main libc:fread");
	write_step(1, "read", "main load libc:read");
	write_step(1, "read", "main load libc:read");
	WRITE(CAUGHT, caught, START + MS, REQUEST("GET"), 1, 0, MS, 100 * US, 0);
	write_step(2, "getpid", "main");
	write_step(3, "read", "main load libc:read");
	WRITE(CAUGHT, caught, START + 3 * MS, REQUEST("GET"), 3, 0, MS, 300 * US, 0);
	write_step(4, "write", "main");
}

REPORT_TEST(only_entries_that_were_caught_are_traced)
{
	write_traces();
	script_end();

	json_t *rows = TABLE("ea.trace", "--action", "GET");
	CU_ASSERT_EQUAL(json_array_size(rows), 4);
	ASSERT_TEXT(json_array_get(rows, 0), "function", "fread");
	ASSERT_TEXT(json_array_get(rows, 1), "function", "load");
	ASSERT_TEXT(json_array_get(rows, 1), "action", "GET");
	ASSERT_NUMBER(json_array_get(rows, 1), "result", -2);
	CU_ASSERT_EQUAL(json_array_size(TABLE("ea.entries")), 2);
	ASSERT_NEAR(json_array_get(TABLE("ea.summary"), 0), "cumulative", 66.67, 0.01);

	json_t *read = ROW_WITH(TABLE("ea.averages"), "macro", "read");
	ASSERT_NUMBER(read, "avg", 1.5);
	ASSERT_NUMBER(read, "entry_cpu_ns", 200 * US);
}

REPORT_TEST(the_entry_that_the_tapes_end_cuts_is_traced_and_marked)
{
	write_traces();
	script_abandon();

	json_t *rows = TABLE("ea.trace");
	ASSERT_TEXT(ROW_WITH(rows, "macro", "write"), "marks", "unfinished");
	CU_ASSERT_PTR_NULL(ROW_WITH(rows, "macro", "getpid"));
	CU_ASSERT_PTR_NULL(ROW_WITH(TABLE("ea.averages"), "macro", "write"));
}

REPORT_TEST(an_entry_across_a_switch_is_whole_only_with_both_volumes)
{
	write_traces();
	script_tick(1);
	script_switch();
	write_step(4, "close", "main");
	WRITE(CAUGHT, caught, START + 4 * MS, REQUEST("PUT"), 4, 0, SECOND, MS, 0);
	script_tick(2);
	script_end();

	ASSERT_TEXT(json_array_get(TABLE("ea.entries"), 2), "marks", "unfinished");
	ASSERT_TEXT(json_array_get(TABLE_OF("ea.entries", "t.002.rta"), 0), "marks", "partial");

	json_t *whole = ROW_WITH(TABLE("ea.entries", "t.002.rta"), "action", "PUT");
	ASSERT_NUMBER(whole, "macros", 2);
	CU_ASSERT(is_null_in(whole, "marks"));
}
