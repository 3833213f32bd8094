/* A count is right, or is marked. */
#include "formats/base/memory.h"
#include "tests/unit/report_fixture.h"

#include <string.h>

static void write_tally(uint64_t time, const char *program, uint64_t count)
{
	WRITE(TALLY, tally, time, CONTEXT(.program = program), script_text("read"), count, .elapsed_ns = TAPE_UNKNOWN);
}

static void begin_mixed_run(void)
{
	script_begin((struct plot){.analyses = "ei,ma,rc"});
	write_tally(START + 900 * MS, "server", 100);
	write_tally(START + 900 * MS, "helper", 20);
	script_samples(7, START + MS, REQUEST("GET /"), "main", 1000);
	ENTRY(.time = START + MS, .context = REQUEST("GET /"), .entry = 1, .elapsed_ns = MS, .cpu_ns = MS);
}

static void end_run(void)
{
	script_tick(1);
	script_end();
}

static bool is_called(const char *counts, const char *accuracy)
{
	return ROW_WITH(TABLE("run.accuracy"), "counts", counts, "accuracy", accuracy);
}

static bool is_flagged(const char *table)
{
	return number_in(json_array_get(TABLE(table), 0), "estimated") == 1;
}

REPORT_TEST(counts_of_an_untroubled_run_are_exact)
{
	begin_mixed_run();
	WRITE(LOSS, loss, START + SECOND, "run", "mappings: their buffer was full", 3);
	end_run();
	CU_ASSERT(is_called("macros", "exact") && is_called("entries", "exact") && is_called("samples", "exact"));
	CU_ASSERT(!is_flagged("ma.summary") && !is_flagged("rc.actions"));
	CU_ASSERT_PTR_NULL(strstr(TXREPORT("t.rta")->out, "lower bound"));
}

REPORT_TEST(a_loss_makes_lower_bounds_of_the_counts_that_it_touches_and_of_their_totals)
{
	begin_mixed_run();
	WRITE(LOSS, loss, START + SECOND, "ma", "counted macros: the ring buffer was full", 50);
	end_run();
	CU_ASSERT(is_called("macros", "lower bound") && is_called("entries", "exact"));
	CU_ASSERT(is_flagged("ma.summary") && is_flagged("ma.programs") && !is_flagged("rc.actions"));

	const char *text = TXREPORT("t.rta", "--table", "ma.summary")->out;
	ASSERT_SAYS(text, ">=120 ");
	ASSERT_SAYS(text, "Counts of macros are lower bounds (>=): the collector lost records.");
}

REPORT_TEST(a_loss_of_an_unknown_kind_touches_every_count)
{
	begin_mixed_run();
	WRITE(LOSS, loss, START + SECOND, "run", "something new", 1);
	end_run();
	CU_ASSERT(is_flagged("ma.summary") && is_flagged("rc.actions") && is_flagged("rc.histogram"));
	ASSERT_SAYS(TXREPORT("t.rta", "--table", "ei.modules")->out, ">=7 ");
}

REPORT_TEST(a_run_that_ends_while_its_hooks_rest_has_no_exact_count_of_what_they_see)
{
	begin_mixed_run();
	WRITE(NOTE, note, START + SECOND, "run",
	      "To hold --budget, the hooks on macros worked in short shifts, and rested between them. Counts "
	      "of macros and requests are estimates from the shifts.",
	      0);
	end_run();
	CU_ASSERT(is_called("macros", "estimate") && is_called("entries", "estimate") && is_called("samples", "exact"));
	CU_ASSERT(is_flagged("ma.summary") && is_flagged("rc.actions"));
	ASSERT_SAYS(TXREPORT("t.rta", "--table", "ma.summary")->out, "~120 ");
}

REPORT_TEST(rests_that_miss_only_macros_leave_entries_exact)
{
	begin_mixed_run();
	WRITE(SETTING, setting, START + SECOND, "shifts.weight", 4);
	end_run();
	CU_ASSERT(is_flagged("ma.summary") && !is_flagged("rc.actions"));
}

/* Ticks drift from the whole seconds, and a sweep stamps its tallies a little after the tick that follows them. */
REPORT_TEST(a_steady_rate_of_macros_reads_the_same_in_any_second)
{
	const uint64_t span = 1300 * MS;

	script_begin((struct plot){.analyses = "ma"});
	for (uint64_t tick = START + span; tick <= START + 5 * span; tick += span) {
		write_tally(tick + 50 * US, "server", 3900);
		write_tally(tick + 50 * US, "helper", 1300);
		WRITE(TICK, tick, tick, span, .probes_cpu_ns = TAPE_UNKNOWN);
	}
	script_end();

	static const char *const limits[] = {"0s", "1s", "2s", "3s", "4s", "5s"};
	for (size_t i = 1; i + 1 < ARRAY_SIZE(limits); i++) {
		json_t *rows = TABLE("ma.summary", "--program", "server", "--from", limits[i], "--to", limits[i + 1]);

		ASSERT_NEAR(json_array_get(rows, 0), "count", 3000, 2);
		ASSERT_NUMBER(json_array_get(rows, 0), "estimated", 1);
	}
	ASSERT_NUMBER(json_array_get(TABLE("ma.summary"), 0), "count", 5 * 5200);
	CU_ASSERT(!is_flagged("ma.summary"));
}
