/* Reports over several volumes and hosts, cut by time, and from tapes with faults. */
#include "tests/unit/report_fixture.h"

#include <stdlib.h>

/* Three volumes of a second each, with 1, 2 and 4 samples. */
static void write_volumes(void)
{
	script_begin((struct plot){.analyses = "ei"});
	for (unsigned volume = 0; volume < 3; volume++) {
		if (volume)
			script_switch();
		script_samples(1 << volume, START + volume * SECOND + MS, CONTEXT(.program = "app"), "main work", 1000);
		script_tick(volume + 1);
	}
	WRITE(LOSS, loss, START + 2500 * MS, "ei", "ring full", 9);
	script_end();
}

REPORT_TEST(volumes_merge_in_any_order_and_count_once)
{
	write_volumes();
	struct file_bytes second = load_file("t.002.rta");
	save_file("copy.rta", second.bytes, second.size);
	free(second.bytes);

	json_t *rows = TABLE("ei.functions", "t.003.rta", "t.002.rta", "copy.rta", "t.rta");
	CU_ASSERT_EQUAL(json_array_size(rows), 2);
	ASSERT_NUMBER(ROW_WITH(rows, "function", "work"), "samples", 7);
	ASSERT_SAYS(TXREPORT("t.002.rta", "copy.rta")->err, "copy.rta repeats another volume");

	json_t *run = json_array_get(TABLE("run", "t.003.rta", "t.002.rta"), 0);
	ASSERT_NUMBER(run, "seconds", 3);
	ASSERT_NUMBER(run, "complete", true);
	ASSERT_NUMBER(run, "lost", 9);
	ASSERT_NUMBER(run, "collector_cpu_ns", 3 * MS);
}

REPORT_TEST(a_missing_volume_is_named_and_its_time_not_counted)
{
	write_volumes();

	const struct printout *printout = TXREPORT("t.003.rta", "t.rta", "--table", "run", "--format", "json");
	CU_ASSERT_EQUAL(printout->status, 0);
	ASSERT_SAYS(printout->err, "volume 2 was not given");
	json_t *run = json_array_get(parse_rows(printout), 0);
	ASSERT_NUMBER(run, "seconds", 2);
	ASSERT_NUMBER(run, "complete", false);
	ASSERT_SAYS(TXREPORT("t.003.rta", "--table", "ei.modules")->err, "lost 9 records");
}

static double samples_between(const char *from, const char *to)
{
	return total_of(TABLE("ei.modules", "t.002.rta", "t.003.rta", "--from", from, "--to", to), "samples");
}

REPORT_TEST(from_and_to_take_offsets_and_dates)
{
	write_volumes();

	CU_ASSERT_EQUAL(samples_between("1s", "2s"), 2);
	CU_ASSERT_EQUAL(samples_between("1001ms", "2001ms"), 2);
	CU_ASSERT_EQUAL(samples_between("0", "1h"), 7);
	CU_ASSERT_EQUAL(samples_between("2026-03-01T14:05:01Z", "2026-03-02"), 6);
	CU_ASSERT_EQUAL(samples_between("2026-03-01 14:05:01.5 UTC", "2026-03-01T16:06+02:00"), 4);

	json_t *run = json_array_get(TABLE("run", "t.002.rta", "t.003.rta", "--from", "0.5", "--to", "2"), 0);
	ASSERT_NUMBER(run, "seconds", 1.5);
	ASSERT_NUMBER(run, "collector_cpu_ns", 1500 * US);
	ASSERT_NUMBER(run, "lost", 0);
	CU_ASSERT_EQUAL(TXREPORT("t.rta", "--from", "2", "--to", "1")->status, 2);
	CU_ASSERT_EQUAL(TXREPORT("t.rta", "--from", "2026-02-30")->status, 2);
	CU_ASSERT_EQUAL(TXREPORT("t.rta", "--from", "14:05")->status, 2);
	ASSERT_SAYS(TXREPORT("t.rta", "--from", "1h")->err, "matched nothing");
}

static void write_host(const char *path, const char *host, const char *build_id, unsigned second, unsigned samples)
{
	script_begin((struct plot){.analyses = "ei,rc", path, host, build_id, .delay_ns = second * SECOND});
	script_samples(samples, START + MS, CONTEXT(.program = "app"), "main work", 1000);
	ENTRY(.context = REQUEST("GET"), .elapsed_ns = samples * MS);
	script_tick(1);
	script_tick(2);
	script_end();
}

REPORT_TEST(hosts_join_by_build_id_and_wall_clock)
{
	write_host("a.rta", "alpha", "b1", 0, 1);
	write_host("b.rta", "beta", "b1", 1, 3);
	write_host("c.rta", "gamma", "b2", 1, 4);

	json_t *modules = TABLE_OF("ei.modules", "c.rta", "b.rta", "a.rta");
	CU_ASSERT_EQUAL(json_array_size(modules), 2);
	ASSERT_NUMBER(ROW_WITH(modules, "build_id", "b1"), "samples", 4);
	ASSERT_NUMBER(ROW_WITH(TABLE_OF("hosts.summary", "a.rta", "b.rta"), "host", "beta"), "percent", 75);
	ASSERT_NUMBER(ROW_WITH(TABLE_OF("hosts.actions", "a.rta", "b.rta"), "host", "beta"), "p99_ns", 3 * MS);
	ASSERT_NUMBER(json_array_get(TABLE_OF("rc.actions", "a.rta", "b.rta"), 0), "rate", 2.0 / 3);
	CU_ASSERT_EQUAL(total_of(TABLE_OF("ei.modules", "b.rta", "a.rta", "--from", "1s"), "samples"), 3);
}

REPORT_TEST(ids_with_no_definition_count_as_unknown)
{
	script_begin((struct plot){.analyses = "ei"});
	uint32_t frame = script_stack("leaf") - 1, text = script_text("not a stack");
	for (; frame > 0; frame--) { /* whatever types these ids have, and with a caller that is itself or is missing */
		const struct record_stack orphan = {.caller = text + frame, .frame = frame};

		WRITE(SAMPLE, sample, START, CONTEXT(.program = "app"),
		      .stack = tape_define(script_writer(), RECORD_STACK, &orphan, NULL), .weight_us = 1);
	}
	WRITE(SAMPLE, sample, START, 4000000000, .stack = text, .weight_us = 1000000);
	script_end();

	ASSERT_TEXT(json_array_get(TABLE("ei.functions"), 0), "function", "[unknown]");
	CU_ASSERT(is_null_in(json_array_get(TABLE("ei.programs"), 0), "program"));
	CU_ASSERT(number_in(ROW_WITH(TABLE("ei.unwinding"), "cause", "tape damage"), "percent") > 99);
	ASSERT_SAYS(TXREPORT("t.rta")->out, "count as unknown");
}

REPORT_TEST(a_damaged_or_unfinished_tape_reports_with_status_3)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(5, START + 2 * SECOND, CONTEXT(.program = "app"), "main", 1000);
	script_tick(1);
	script_abandon();

	const struct printout *printout = TXREPORT("t.rta", "--table", "run", "--format", "json");
	CU_ASSERT_EQUAL(printout->status, 3);
	ASSERT_SAYS(printout->err, "t.rta is unfinished");
	json_t *run = json_array_get(parse_rows(printout), 0);
	ASSERT_NUMBER(run, "complete", false);
	ASSERT_NUMBER(run, "seconds", 2);
	CU_ASSERT_EQUAL(TXREPORT("--dump", "t.rta")->status, 3);
	ASSERT_SAYS(TXREPORT("--verify", "t.rta")->out, "unfinished");

	write_volumes();
	ASSERT_SAYS(TXREPORT("--verify", "t.rta")->out, "whole");
	struct file_bytes tape = load_file("t.rta");
	for (size_t at = 0; at < tape.size; at += 7) {
		tape.bytes[at] ^= 0xff;
		save_file("bad.rta", tape.bytes, tape.size);
		tape.bytes[at] ^= 0xff;
		printout = TXREPORT("bad.rta", "--format", "json");
		json_t *modules = json_object_get(parse_rows(printout), "ei.modules");
		CU_ASSERT(printout->status == 3 || (printout->status == 0 && total_of(modules, "samples") == 1));
	}
	free(tape.bytes);
}
