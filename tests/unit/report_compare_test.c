/* --baseline and --fail-over. */
#include "formats/base/memory.h"
#include "tests/unit/report_fixture.h"

struct build {
	const char *path, *program;
	unsigned requests, extra_percent; /* the extra CPU time is spent in audit() */
	uint64_t finds, delay_ns;
};

/* Requests of about 2 ms, with seeded noise of up to 10% either way. */
static void write_build(struct build build)
{
	static unsigned run;
	unsigned seed = (unsigned char)build.path[0];

	script_begin((struct plot){.analyses = "ei,rc", build.path, .run = ++run, .delay_ns = build.delay_ns});
	uint32_t context = CONTEXT(.program = build.program ?: "server", .kind = ENTRY_REQUEST, .action = "GET /fares");
	for (unsigned i = 0; i < (build.requests ?: 1000); i++) {
		uint64_t cpu_ns = (1800 + rand_r(&seed) % 400) * US * (100 + build.extra_percent) / 100;

		ENTRY(START + i * MS, context, .elapsed_ns = cpu_ns, .cpu_ns = cpu_ns, .macros = 4,
		      .finds = build.finds);
		script_samples(2, START + i * MS, context, "main price", 1000);
		script_samples(i % 50 < build.extra_percent, START + i * MS, context, "main audit", 1000);
	}
	script_end();
}

REPORT_TEST(two_runs_of_one_program_show_no_change)
{
	write_build((struct build){.path = "old.rta"});
	write_build((struct build){.path = "new.rta", .requests = 3000});

	const struct printout *printout = TXREPORT("--baseline", "old.rta", "new.rta", "--fail-over", "1%");
	CU_ASSERT_EQUAL(printout->status, 0);
	ASSERT_SAYS(printout->out, "no change beyond");
	CU_ASSERT_PTR_NULL(strstr(printout->out, "worse"));
	CU_ASSERT_EQUAL(TXREPORT("--baseline", "old.rta", "old.rta", "--fail-over", "1%")->status, 0);
}

REPORT_TEST(a_regression_is_named_and_fails_only_over_the_limit)
{
	write_build((struct build){.path = "old.rta", "server-1"});
	write_build((struct build){.path = "new.rta", "server-2", .extra_percent = 10});

	json_t *cpu = ROW_WITH(TABLE_OF("compare.actions", "--baseline", "old.rta", "new.rta"), "metric", "cpu_ns");
	ASSERT_TEXT(cpu, "verdict", "worse");
	CU_ASSERT(number_in(cpu, "low") > 8 && number_in(cpu, "low") < 10 && number_in(cpu, "high") > 10);

	json_t *functions = TABLE_OF("compare.functions", "--baseline", "old.rta", "new.rta");
	ASSERT_TEXT(json_array_get(functions, 0), "function", "audit");
	ASSERT_TEXT(json_array_get(functions, 0), "verdict", "worse");
	ASSERT_TEXT(ROW_WITH(functions, "function", "price"), "verdict", "no change");
	ASSERT_SAYS(TXREPORT("--baseline", "old.rta", "new.rta")->out, "most of all in audit");
	CU_ASSERT_EQUAL(TXREPORT("--baseline", "old.rta", "new.rta")->status, 0);
	CU_ASSERT_EQUAL(TXREPORT("--baseline", "old.rta", "new.rta", "--fail-over", "5%", "--table", "run")->status, 4);
	CU_ASSERT_EQUAL(TXREPORT("--baseline", "old.rta", "new.rta", "--fail-over", "15%")->status, 0);
	CU_ASSERT_EQUAL(TXREPORT("--baseline", "new.rta", "old.rta", "--fail-over", "5%")->status, 0);
}

/* A Python function, which runs within its interpreter. */
static uint32_t python_stack(const char *function)
{
	const struct record_module module = {.kind = MODULE_SCRIPT, .name = "[python]"};
	const struct record_frame frame = {.module = tape_define(script_writer(), RECORD_MODULE, &module, NULL),
					   .displacement = (unsigned char)*function};
	const struct record_module native = {.kind = MODULE_FILE, .name = "python3", .runtime = true};
	const struct record_frame leaf = {.module = tape_define(script_writer(), RECORD_MODULE, &native, NULL),
					  .displacement = 1};
	const struct record_stack outer = {.frame = tape_define(script_writer(), RECORD_FRAME, &frame, NULL)};
	const struct record_stack inner = {.caller = tape_define(script_writer(), RECORD_STACK, &outer, NULL),
					   .frame = tape_define(script_writer(), RECORD_FRAME, &leaf, NULL)};

	WRITE(NAME, name, .frame = outer.frame, .function = script_text(function), .start = TAPE_UNKNOWN);
	return tape_define(script_writer(), RECORD_STACK, &inner, NULL);
}

REPORT_TEST(a_script_s_regression_names_its_function_and_not_the_interpreter)
{
	for (unsigned side = 0; side < 2; side++) {
		script_begin((struct plot){.analyses = "ei,rc", side ? "new.rta" : "old.rta", .run = 1 + side});

		const uint32_t context = CONTEXT(.program = "gunicorn", .kind = ENTRY_REQUEST, .action = "GET /");
		const uint32_t stacks[] = {python_stack("price"), python_stack("audit")};
		for (unsigned i = 0; i < 200; i++) {
			ENTRY(START + i * MS, context, .elapsed_ns = 2 * MS, .cpu_ns = (1 + side) * MS);
			for (unsigned sample = 0; sample <= side; sample++)
				WRITE(SAMPLE, sample, .time = START + i * MS, .context = context,
				      .stack = stacks[sample], .weight_us = 1000);
		}
		script_end();
	}
	ASSERT_SAYS(TXREPORT("--baseline", "old.rta", "new.rta")->out, "most of all in audit");
}

REPORT_TEST(an_interval_never_has_a_figure_fall_below_nothing)
{
	write_build((struct build){.path = "a.rta", .extra_percent = 900});
	write_build((struct build){.path = "b.rta", .extra_percent = 100});
	write_build((struct build){.path = "c.rta", .extra_percent = 2000});
	write_build((struct build){.path = "x.rta"});
	write_build((struct build){.path = "y.rta"});
	write_build((struct build){.path = "z.rta"});

	json_t *rows = TABLE_OF("compare.actions", "--baseline", "a.rta", "--baseline", "b.rta", "--baseline", "c.rta",
				"x.rta", "y.rta", "z.rta");
	ASSERT_NUMBER(ROW_WITH(rows, "metric", "cpu_ns"), "low", -100);
}

REPORT_TEST(a_count_that_rises_from_nothing_is_a_regression)
{
	write_build((struct build){.path = "old.rta"});
	write_build((struct build){.path = "new.rta", .finds = 1});

	const struct printout *printout = TXREPORT("--baseline", "old.rta", "new.rta", "--fail-over", "50%");
	CU_ASSERT_EQUAL(printout->status, 4);
	ASSERT_SAYS(printout->out, "GET /fares: finds rose, from 0 to 1");
}

REPORT_TEST(runs_that_disagree_among_themselves_widen_the_interval)
{
	write_build((struct build){.path = "a.rta"});
	write_build((struct build){.path = "b.rta", .extra_percent = 30});
	write_build((struct build){.path = "c.rta"});
	write_build((struct build){.path = "new.rta", .extra_percent = 25});

	json_t *rows = TABLE_OF("compare.actions", "--baseline", "a.rta", "--baseline", "b.rta", "--baseline", "c.rta",
				"new.rta");
	ASSERT_TEXT(ROW_WITH(rows, "metric", "cpu_ns"), "verdict", "no change");
}

REPORT_TEST(from_cuts_both_sides_from_their_own_start)
{
	write_build((struct build){.path = "old.rta"});
	write_build((struct build){.path = "new.rta", .delay_ns = 3600 * SECOND});

	json_t *row =
		json_array_get(TABLE_OF("compare.actions", "--baseline", "old.rta", "new.rta", "--from", "400ms"), 0);
	ASSERT_NUMBER(row, "old_entries", 600);
	ASSERT_NUMBER(row, "new_entries", 600);
}

REPORT_TEST(a_gate_with_nothing_to_judge_does_not_pass)
{
	write_build((struct build){.path = "old.rta"});
	write_build((struct build){.path = "new.rta", .requests = 5, .extra_percent = 50});

	const struct printout *printout = TXREPORT("--baseline", "old.rta", "new.rta", "--fail-over", "5%");
	CU_ASSERT_EQUAL(printout->status, 1);
	ASSERT_SAYS(printout->out, "too few entries to tell");
	ASSERT_SAYS(printout->err, "nothing to judge");
}
