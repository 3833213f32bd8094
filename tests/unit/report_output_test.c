/* Formats, output files, control files and the command line. */
#include "formats/base/memory.h"
#include "formats/tape/labels.h"
#include "postproc/render/width.h"
#include "tests/unit/report_fixture.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define HOSTILE "=1;\"a,b\"\n\033[2J\xff\xe2\x80\xae"
#define WIDE "\xe6\x97\xa5\xe6\x9c\xac"

static char *repeated(const char *text, size_t times)
{
	char *all = xcalloc(times * strlen(text) + 1, 1), *end = all;

	while (times--)
		end = stpcpy(end, text);
	return all;
}

/* Records of every kind, all under one name, and with numbers as large as `number`. */
static void write_everything(const char *name, uint64_t number)
{
	script_begin((struct plot){.analyses = "ei,ea,ma,rc", .host = name});
	uint32_t context = CONTEXT(.program = name, name, name, name, name, ENTRY_REQUEST), text = script_text(name),
		 stack = script_stack(name);
	for (uint64_t id = 1; id <= 200; id++) {
		uint64_t time = START + id * MS, ns = id % 50 ? US : number;

		WRITE(SAMPLE, sample, time, context, id, 1, id % 2,
		      id % 2 ? stack : script_stack("kernel:0xffffffff81000001"), number);
		WRITE(TALLY, tally, time, context, text, number, number, number, .elapsed_ns = number);
		WRITE(SITE, site, time, context, text, number, stack, number, number);
		WRITE(WAIT, wait, time, context, id, 1, text, stack, ns, ns, .weight = 1);
		WRITE(LEDGER, ledger, time, context, number, 1, 1, .between_cpu_ns = 1);
		WRITE(STEP, step, time, context, id, 1, number, stack, text, name, 1, INT64_MIN, text, number);
		WRITE(CAUGHT, caught, time, context, id, 0, number, number, 0);
		ENTRY(time, context, id, .elapsed_ns = ns, .blocked_ns = ns, .cpu_ns = number, .macros = number,
		      .finds = number);
	}
	WRITE(NOTE, note, START, name, name, number);
	WRITE(LOSS, loss, START, name, name, 1);
	script_tick(1);
	script_end();
}

static void check_lines(const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	size_t widest = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *escaped = text_escaped(line);

		if (strcmp(escaped, line) != 0)
			CU_FAIL("a line could drive the terminal");
		widest = text_width(line) > widest ? text_width(line) : widest;
	}
	CU_ASSERT_EQUAL(widest, 132);
}

REPORT_TEST(text_is_safe_and_at_most_132_wide_whatever_the_names)
{
	const char *pieces[] = {"x", WIDE, HOSTILE, "e\xcc\x81", "a b"};

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		AUTO_FREE char *name = repeated(pieces[i], 70 + 30 * i);

		write_everything(name, i % 2 ? UINT64_MAX - 1 : 1000);
		check_lines(TXREPORT("t.rta")->out);
		check_lines(TXREPORT("t.rta", "--table", "*", "--top", "3")->out);
		CU_ASSERT(json_is_object(parse_rows(TXREPORT("t.rta", "--format", "json"))));
	}
}

REPORT_TEST(bytes_that_would_decode_to_a_quote_or_a_backslash_do_not_break_json)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(1, START, CONTEXT(.program = "\xc0\xa2 \xc1\x9c \xe1\x9c"), "main", 1000);
	script_end();
	ASSERT_TEXT(json_array_get(TABLE("ei.programs"), 0), "program", "\\xc0\\xa2 \\xc1\\x9c \\xe1\\x9c");
}

REPORT_TEST(wide_characters_keep_columns_aligned_and_cuts_are_stated)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(6, START, CONTEXT(.program = WIDE), "main", 1000);
	script_samples(2, START, CONTEXT(.program = "abcd"), "main", 1000);
	script_samples(2, START, CONTEXT(.program = "other"), "main", 1000);
	script_end();

	const char *text = TXREPORT("t.rta", "--table", "ei.programs", "--top", "2")->out;
	ASSERT_SAYS(text, "\n" WIDE "            6   60.00");
	ASSERT_SAYS(text, "\nabcd            2   20.00");
	ASSERT_SAYS(text, "\n(1 more)        2   20.00");
	ASSERT_SAYS(text, "\nTOTAL          10  100.00");
	ASSERT_SAYS(text, "Cut to 2 of 3 rows");
}

static const char *report_on_programs(unsigned count)
{
	script_begin((struct plot){.analyses = "ei"});
	for (unsigned i = 0; i < count; i++)
		script_samples(1, START, CONTEXT(.program = (char[]){'p', 'a' + i, 0}), "main", 1000);
	script_end();
	return TXREPORT("t.rta")->out;
}

REPORT_TEST(the_default_report_does_not_cut_just_a_few_rows)
{
	const char *text = report_on_programs(11);

	ASSERT_SAYS(text, "\npk ");
	CU_ASSERT(!strstr(text, "Cut to") && !strstr(text, "more)"));
	ASSERT_SAYS(report_on_programs(12), "Cut to 8 of 12 rows");
}

REPORT_TEST(a_hostile_name_stays_one_field_and_addresses_stay_exact)
{
	write_everything(HOSTILE, 1000);

	ASSERT_TEXT(json_array_get(TABLE("rc.entries"), 0), "program", "=1;\"a,b\"\n\033[2J\\xff\xe2\x80\xae");
	CU_ASSERT_PTR_NULL(strpbrk(TXREPORT("--dump", "t.rta")->out, "\033\xff\xe2"));
	ASSERT_SAYS(TXREPORT("t.rta", "--table", "ei.programs", "--format", "csv")->out,
		    ",\"'=1;\"\"a,b\"\"\n\\x1b[2J\\xff\\xe2\\x80\\xae\",200,");
	ASSERT_SAYS(TXREPORT("t.rta", "--format", "folded")->out, "=1:\"a,b\"\\n\\x1b[2J\\xff\\xe2\\x80\\xae 100\n");
	ASSERT_SAYS(TXREPORT("t.rta", "--table", "ei.instructions", "--format", "jsonl")->out,
		    "\"displacement\":18446744071578845185,");
	ASSERT_SAYS(TXREPORT("t.rta", "--table", "ea.trace", "--format", "csv")->out, ",-9223372036854775808,");
}

REPORT_TEST(pages_are_no_longer_than_asked_and_repeat_their_headings)
{
	write_everything("app", 1000);
	AUTO_FREE char *text = xstrdup(TXREPORT("t.rta", "--table", "rc.entries", "--page-length", "20")->out);
	unsigned pages = 0, rows = 0;

	for (char *rest = text, *page; (page = strsep(&rest, "\f"));) {
		AUTO_FREE char *number = xasprintf("PAGE %u\n", ++pages);
		unsigned lines = 0;

		ASSERT_SAYS(page, number);
		ASSERT_SAYS(page, "\nENTRY ");
		for (const char *at = page; (at = strchr(at, '\n')); at++) {
			lines++;
			rows += at[1] == ' ';
		}
		CU_ASSERT(lines <= 20);
	}
	CU_ASSERT_EQUAL(rows, 200);
}

REPORT_TEST(a_table_longer_than_one_batch_prints_every_row)
{
	script_begin((struct plot){.analyses = "rc"});
	for (uint64_t id = 1; id <= 9000; id++)
		ENTRY(START, CONTEXT(.program = id < 9000 ? "usual" : "the-odd-one"), .entry = id);
	script_end();

	const char *text = TXREPORT("t.rta", "--table", "rc.entries")->out;
	unsigned usual = 0;
	for (const char *at = text; (at = strchr(at, 'u')); at++)
		usual += !strncmp(at, "usual", 5);
	CU_ASSERT_EQUAL(usual, 8999);
	ASSERT_SAYS(text, "the-odd-one");
}

static void check_refusal(const struct printout *printout, int status, const char *words)
{
	CU_ASSERT_EQUAL(printout->status, status);
	CU_ASSERT_STRING_EQUAL(printout->out, "");
	if (!strstr(printout->err, words))
		CU_FAIL(printf("\n'%s' is not in: %s", words, printout->err));
}

REPORT_TEST(wrong_requests_are_explained)
{
	script_begin((struct plot){.analyses = "ei"});
	script_samples(1, START, CONTEXT(.program = "app"), "main", 1000);
	script_end();
	save_file("notes.txt", "no tape", 7);

	check_refusal(TXREPORT("t.rta", "--table", "ei.function"), 2, "there are ei.programs");
	check_refusal(TXREPORT("t.rta", "--table", "rc.entries"), 1,
		      "needs the analysis rc, and this tape holds only ei");
	check_refusal(TXREPORT("t.rta", "--format", "xml"), 2, "the formats are text, json");
	check_refusal(TXREPORT("t.rta", "--format", "csv"), 2, "holds one table");
	check_refusal(TXREPORT("t.rta", "--format", "folded", "--table", "run"), 2, "cannot print run");
	check_refusal(TXREPORT("t.rta", "--contains", "x"), 2, "only when collecting");
	check_refusal(TXREPORT("t.rta", "--top", "ten"), 2, "--top");
	check_refusal(TXREPORT("t.rta", "--tabel", "run"), 2, "no option --tabel");
	check_refusal(TXREPORT("t.rta", "--table"), 2, "--table needs a value");
	check_refusal(TXREPORT("t.rta", "--fail-over", "5%"), 2, "--baseline");
	check_refusal(TXREPORT("t.rta", "--dump", "--program", "x"), 2, "--program does not go with --dump");
	check_refusal(TXREPORT("t.rta", "--baseline", "t.rta"), 1, "a comparison needs the analysis rc");
	check_refusal(TXREPORT("--table", "run"), 2, "no tape was given");
	check_refusal(TXREPORT("notes.txt"), 1, "notes.txt");

	const struct printout *empty = TXREPORT("t.rta", "--program", "nginx");
	CU_ASSERT_EQUAL(empty->status, 0);
	ASSERT_SAYS(empty->out, "matched nothing");
	ASSERT_SAYS(empty->err, "--program nginx");
}

REPORT_TEST(output_never_replaces_a_tape_and_failed_writes_are_reported)
{
	write_everything("app", 1000);
	CU_ASSERT(symlink("t.rta", "link") == 0);
	save_file("old.txt", "kept", 4);

	check_refusal(TXREPORT("t.rta", "-o", "link"), 2, "is a tape");
	check_refusal(TXREPORT("--dump", "t.rta", "-o", "./t.rta"), 2, "is a tape");
	check_refusal(TXREPORT("t.rta", "-o", "/dev/full"), 1, "No space left");
	check_refusal(TXREPORT("t.rta", "-o", "missing/report.txt"), 1, "No such file");
	check_refusal(TXREPORT("t.rta", "--table", "pr", "-o", "old.txt"), 1, "needs the analysis pr");
	CU_ASSERT_EQUAL(TXREPORT("--verify", "t.rta")->status, 0);

	struct file_bytes old = load_file("old.txt");
	CU_ASSERT_EQUAL(old.size, 4);
	free(old.bytes);
}

static size_t size_of_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? (size_t)status.st_size : SIZE_MAX;
}

REPORT_TEST(only_a_report_that_succeeds_replaces_the_old_file)
{
	struct rlimit limit;
	struct stat status;

	write_everything("app", 1000);
	save_file("old.txt", "kept", 4);
	CU_ASSERT(chmod("old.txt", 0640) == 0 && symlink("old.txt", "link") == 0 &&
		  getrlimit(RLIMIT_FSIZE, &limit) == 0);
	check_refusal(TXREPORT("t.rta", "--request", "987654", "-o", "link"), 1, "no request");
	check_refusal(TXREPORT("t.rta", "--request", "987654", "-o", "new.txt"), 1, "no request");
	CU_ASSERT_EQUAL(size_of_file("new.txt"), SIZE_MAX);

	/* No CUnit output may meet this limit. */
	void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max});
	int failure = TXREPORT("t.rta", "-o", "link")->status;
	setrlimit(RLIMIT_FSIZE, &limit);
	signal(SIGXFSZ, handler);
	CU_ASSERT_EQUAL(failure, 1);
	CU_ASSERT_EQUAL(size_of_file("old.txt"), 4);

	CU_ASSERT_EQUAL(TXREPORT("t.rta", "-o", "link")->status, 0);
	CU_ASSERT_EQUAL(size_of_file("old.txt"), strlen(TXREPORT("t.rta")->out));
	CU_ASSERT(lstat("old.txt", &status) == 0 && (status.st_mode & 0777) == 0640);
	CU_ASSERT(link("old.txt", "twin") == 0 && TXREPORT("t.rta", "--table", "run", "-o", "twin")->status == 0);
	CU_ASSERT_EQUAL(size_of_file("old.txt"), strlen(TXREPORT("t.rta", "--table", "run")->out));
}

REPORT_TEST(a_volume_that_a_power_cut_emptied_does_not_cost_the_others)
{
	static const char zeros[8192];

	write_everything("app", 1000);
	save_file("empty.rta", "", 0);
	save_file("zeros.rta", zeros, sizeof zeros);

	struct file_bytes tape = load_file("t.rta");
	save_file("labels.rta", tape.bytes, HEAD_SIZE);
	free(tape.bytes);

	const struct printout *printout = TXREPORT("empty.rta", "t.rta", "zeros.rta", "--table", "rc.actions");
	CU_ASSERT_EQUAL(printout->status, 3);
	ASSERT_SAYS(printout->out, "app");
	ASSERT_SAYS(printout->err, "zeros.rta");
	for (const char *const *path = (const char *[]){"empty.rta", "zeros.rta", "labels.rta", NULL}; *path; path++) {
		AUTO_FREE char *note = xasprintf("%s holds no readable block", *path);

		ASSERT_SAYS(TXREPORT("t.rta", *path)->out, note);
		ASSERT_SAYS(TXREPORT("t.rta", *path, "--format", "html")->out, note);
		printout = TXREPORT("t.rta", *path, "--table", "run,run.volumes", "--format", "json");
		CU_ASSERT_EQUAL(printout->status, 3);

		json_t *tables = parse_rows(printout);
		ASSERT_NUMBER(json_array_get(json_object_get(tables, "run"), 0), "complete", false);
		ASSERT_TEXT(ROW_WITH(json_object_get(tables, "run.volumes"), "path", *path), "verdict", "empty");
	}
	CU_ASSERT_EQUAL(TXREPORT("empty.rta", "zeros.rta")->status, 1);
	CU_ASSERT_EQUAL(TXREPORT("--baseline", "empty.rta", "t.rta")->status, 1);
}

static const struct printout *run_control(const char *text)
{
	save_file("jobs", text, strlen(text));
	return TXREPORT("--control", "jobs", "t.rta");
}

REPORT_TEST(a_control_file_gives_what_its_lines_would_alone)
{
	write_everything("GET /a b", 1000);
	AUTO_FREE char *trace =
		xstrdup(TXREPORT("t.rta", "--table", "ea.trace", "--format", "csv", "--to", "9ms")->out);
	AUTO_FREE char *whole = xstrdup(TXREPORT("t.rta", "--action", "GET /a b")->out);
	AUTO_FREE char *both = xasprintf("%s%s", whole, trace);

	const struct printout *printout =
		run_control("\xef\xbb\xbf# nightly\r\n\r\n"
			    "--action 'GET /a b'   # the lot\r\n"
			    "\t--TABLE EA.TRACE Format=CSV \\\r\n to 9ms\r\n"
			    "table ea.trace format csv to 9ms action \xe2\x80\x9cGET /a b\xe2\x80\x9d -o \"a #1.csv\"");
	CU_ASSERT_EQUAL(printout->status, 0);
	CU_ASSERT_STRING_EQUAL(printout->out, both);

	struct file_bytes file = load_file("a #1.csv");
	CU_ASSERT(file.size == strlen(trace) && !memcmp(file.bytes, trace, file.size));
	free(file.bytes);
}

REPORT_TEST(an_error_in_a_control_file_names_its_line)
{
	write_everything("app", 1000);

	check_refusal(run_control("table run\n\n# two\ntable nothing\n"), 2, "jobs:4: there is no table 'nothing'");
	check_refusal(run_control("table run\r--action 'GET\r"), 2, "jobs:2: a quote is not closed");
	check_refusal(run_control("--action GET /x\n"), 2, "jobs:1: '/x' is no option");
	check_refusal(run_control("--table\n"), 2, "jobs:1: --table needs a value");
	check_refusal(run_control("-o a\n-o ./a\n"), 2, "jobs:2: jobs:1 writes ./a too");
	check_refusal(run_control("-o jobs\n"), 2, "overwrite the control file");
	check_refusal(run_control("table pr\n"), 1, "jobs:1: pr needs");
	check_refusal(run_control("# nothing\n"), 2, "asks for no report");
}
