/* EI's and MA's tables. */
#include "tests/unit/report_fixture.h"

REPORT_TEST(samples_are_counts_and_percentages_are_weighted)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(300, START, CONTEXT(.program = "app"), "main quick", 1000);
	script_samples(100, START, CONTEXT(.program = "app"), "main libc:read kernel:copy", 7000);
	script_end();

	json_t *rows = TABLE("ei.functions"), *quick = ROW_WITH(rows, "function", "quick");
	ASSERT_TEXT(json_array_get(rows, 0), "function", "copy");
	ASSERT_NUMBER(quick, "samples", 300);
	ASSERT_NUMBER(quick, "percent", 30);
	ASSERT_NUMBER(quick, "cumulative", 100);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "main"), "total_samples", 400);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "main"), "samples", 0);
	ASSERT_NUMBER(ROW_WITH(TABLE("ei.programs"), "program", "app"), "kernel_percent", 70);
	ASSERT_NUMBER(ROW_WITH(TABLE("ei.objects"), "module", "app"), "module_cumulative", 100);
}

REPORT_TEST(the_interval_is_wilsons)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(20, START, CONTEXT(.program = "app"), "rare", 1000);
	script_samples(80, START, CONTEXT(.program = "app"), "common", 1000);
	script_end();

	json_t *rare = ROW_WITH(TABLE("ei.functions"), "function", "rare");
	ASSERT_NEAR(rare, "low", 13.34, 0.01);
	ASSERT_NEAR(rare, "high", 28.88, 0.01);
}

REPORT_TEST(recursion_counts_a_stack_once)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(5, START, CONTEXT(.program = "app"), "main walk visit walk visit walk", 1000);
	script_end();

	ASSERT_NUMBER(ROW_WITH(TABLE("ei.functions"), "function", "walk"), "total_samples", 5);
	CU_ASSERT_EQUAL(json_array_size(TABLE("ei.tree")), 6);
	CU_ASSERT_STRING_EQUAL(TXREPORT("t.rta", "--format", "folded")->out, "main;walk;visit;walk;visit;walk 5\n");
	ASSERT_TEXT(json_array_get(TABLE("ei.paths"), 0), "calls", "main > ... > visit > walk");
}

REPORT_TEST(an_inlined_function_shows_beside_the_real_one)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(3, START, CONTEXT(.program = "app"), "main price+round", 1000);
	script_samples(1, START, CONTEXT(.program = "app"), "main price", 1000);
	script_end();

	json_t *rows = TABLE("ei.functions");
	ASSERT_NUMBER(ROW_WITH(rows, "function", "price"), "samples", 4);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "round"), "inlined_samples", 3);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "round"), "total_samples", 3);
	CU_ASSERT_EQUAL(total_of(rows, "samples"), 4);
	ASSERT_NUMBER(ROW_WITH(TABLE("ei.lines"), "function", "price", "inlined", "round", "file", "src/round.c"),
		      "line", 20);
	CU_ASSERT_STRING_EQUAL(TXREPORT("t.rta", "--format", "folded")->out, "main;price;round 3\nmain;price 1\n");
}

REPORT_TEST(cut_stacks_and_unnamed_code_are_shown_as_such)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(3, START, CONTEXT(.program = "app"), "main 0x40", 1000);
	script_samples(1, START, CONTEXT(.program = "app"), "cut deep", 1000);
	script_end();

	ASSERT_NUMBER(ROW_WITH(TABLE("ei.unwinding"), "cause", "stack copy ended"), "percent", 25);
	CU_ASSERT_STRING_EQUAL(TXREPORT("t.rta", "--format", "folded")->out, "main;app+0x40 3\n[cut];deep 1\n");
}

REPORT_TEST(the_timeline_widens_its_bins_and_keeps_every_sample)
{
	script_begin((struct plot){.analyses = "ei"});
	for (unsigned second = 60; second > 0; second--) {
		script_samples(second <= 30 ? 100 : 50, START + second * SECOND - MS, CONTEXT(.program = "app"), "main",
			       10000);
		script_tick(second);
	}
	script_end();

	json_t *rows = TABLE("ei.timeline");
	CU_ASSERT_EQUAL(json_array_size(rows), 12);
	ASSERT_NUMBER(json_array_get(rows, 0), "busy_cpus", 1);
	ASSERT_NUMBER(json_array_get(rows, 11), "busy_cpus", 0.5);
	ASSERT_NUMBER(json_array_get(rows, 11), "seconds", 55);
	CU_ASSERT_EQUAL(total_of(rows, "samples"), 4500);
	CU_ASSERT_EQUAL(json_array_size(TABLE("ei.timeline", "--interval", "2s")), 30);
}

static void write_site(const char *macro, const char *stack, uint64_t cpu, uint64_t weight)
{
	WRITE(SITE, site, START, CONTEXT(.program = "app"), script_text(macro), cpu, script_stack(stack), weight, 1);
}

REPORT_TEST(a_call_site_is_the_first_frame_outside_the_runtime)
{
	script_begin((struct plot){.analyses = "ma"});
	write_site("write", "main save libc:fwrite libc:write", 0, 1);
	write_site("write", "main save libc:fputs libc:write", 1, 1);
	write_site("mmap", "libc:start libc:mmap kernel:do_mmap", 0, 40);
	write_site("enter", "main libc:malloc", TAPE_UNKNOWN, 7);
	script_end();

	json_t *rows = TABLE("ma.sites");
	ASSERT_NUMBER(ROW_WITH(rows, "function", "save"), "count", 2);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "save"), "runtime", false);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "save"), "estimated", false);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "mmap"), "runtime", true);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "mmap"), "estimated", true);
	ASSERT_NUMBER(ROW_WITH(rows, "macro", "enter", "function", "malloc"), "estimated", false);
	CU_ASSERT_EQUAL(json_array_size(TABLE("ma.cpus")), 4);
	ASSERT_SAYS(TXREPORT("t.rta")->out, " ~40 ");
}

REPORT_TEST(macro_counts_add_up_by_selection)
{
	script_begin((struct plot){.analyses = "ma"});
	WRITE(TALLY, tally, START, CONTEXT(.program = "a"), script_text("read"), 60, 6, .elapsed_ns = TAPE_UNKNOWN);
	WRITE(TALLY, tally, START, CONTEXT(.program = "b", "nobody", .pid = 7, .parent = 5), script_text("read"), 20, 1,
	      .elapsed_ns = TAPE_UNKNOWN);
	WRITE(TALLY, tally, START, REQUEST("GET /"), script_text("poll"), 20, .interrupted = 2, .elapsed_ns = 100 * MS);
	script_tick(1);
	script_tick(2);
	script_end();

	json_t *rows = TABLE("ma.summary"), *read = ROW_WITH(rows, "macro", "read");
	ASSERT_NUMBER(read, "percent", 80);
	ASSERT_NUMBER(read, "rate", 40);
	ASSERT_NUMBER(read, "errors", 7);
	CU_ASSERT(is_null_in(read, "avg_ns"));
	ASSERT_NUMBER(ROW_WITH(rows, "macro", "poll"), "avg_ns", 5 * MS);
	CU_ASSERT_EQUAL(total_of(TABLE("ma.summary", "--owner", "nobody"), "count"), 20);
	CU_ASSERT_EQUAL(total_of(TABLE("ma.summary", "--pid", "5"), "count"), 20);
	CU_ASSERT_EQUAL(total_of(TABLE("ma.summary", "--program", "a", "--program", "b"), "count"), 80);
	CU_ASSERT_EQUAL(total_of(TABLE("ma.actions"), "count"), 20);
}
