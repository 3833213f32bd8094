/* The command line of a run. */
#include "collectors/options/options.h"
#include "tests/unit/unit.h"

#include <string.h>

#define WORDS(...) ((char *[]){"run", __VA_ARGS__, NULL})

static int parse(struct run_options *options, char **words, struct error *err)
{
	int count = 0;

	while (words[count])
		count++;
	return run_options_parse(options, count, words, err);
}

static bool refuses(char **words, const char *cause)
{
	struct run_options options = {0};
	struct error err = {0};
	bool refused = parse(&options, words, &err) < 0;

	run_options_clear(&options);
	return refused && err.usage && strstr(err.cause, cause) && (err.remedy[0] || strstr(err.cause, ": "));
}

TEST(options_may_come_before_the_analyses_and_the_command_keeps_its_own)
{
	struct run_options options = {0};
	struct error err;
	char **words =
		WORDS("-t", "3.5s", "EI, Pr", "--buffer=64MiB", "--range", "7f00+2K", "--", "ls", "-t", "--", "x");

	CU_ASSERT_EQUAL_FATAL(parse(&options, words, &err), 0);
	CU_ASSERT_EQUAL(options.analyses, 1U << ANALYSIS_EI | 1U << ANALYSIS_PR);
	CU_ASSERT(options.duration_ns == 3500000000 && options.buffer_size == 64 << 20);
	CU_ASSERT(options.ranges.items[0].start == 0x7f00 && options.ranges.items[0].size == 2048);
	CU_ASSERT_PTR_EQUAL(options.command, words + 8);
	run_options_clear(&options);
}

TEST(a_rate_may_have_its_unit)
{
	for (char **rate = (char *[]){"99", "99Hz", "99 hz", NULL}; *rate; rate++) {
		struct run_options options = {0};
		struct error err;

		CU_ASSERT(parse(&options, WORDS("ei, rc", "--all", "--rate", *rate), &err) == 0 && options.rate == 99);
		run_options_clear(&options);
	}
	CU_ASSERT(refuses(WORDS("ei", "--all", "--rate", "99ms"), "--rate"));
}

TEST(without_a_double_dash_there_is_no_command)
{
	struct run_options options = {0};
	struct error err;

	CU_ASSERT_EQUAL(parse(&options, WORDS("ma", "--program", "--"), &err), 0);
	CU_ASSERT_PTR_NULL(options.command);
	run_options_clear(&options);
}

TEST(each_mistake_is_named)
{
	CU_ASSERT(refuses(WORDS("ei,xx", "--all"), "'xx' is not an analysis"));
	CU_ASSERT(refuses(WORDS("ei,", "--all"), "'' is not an analysis"));
	CU_ASSERT(refuses(WORDS("--all"), "no analysis"));
	CU_ASSERT(refuses(WORDS("ei"), "no process is selected"));
	CU_ASSERT(refuses(WORDS("ei", "--"), "no command"));
	CU_ASSERT(refuses(WORDS("ei", "./server"), "'./server' is not an option"));
	CU_ASSERT(refuses(WORDS("ei", "--al1"), "'--al1' is not an option"));
	CU_ASSERT(refuses(WORDS("ei", "--pid"), "--pid needs a value"));
	CU_ASSERT(refuses(WORDS("ei", "--all", "--rate", "0"), "--rate"));
	CU_ASSERT(refuses(WORDS("ei", "--all", "-t", "0"), "-t"));
	CU_ASSERT(refuses(WORDS("ei", "--all", "--buffer", "1K"), "too small"));
	CU_ASSERT(refuses(WORDS("ma", "--all", "--rate", "99"), "--rate is for ei"));
	CU_ASSERT(refuses(WORDS("pr", "--all", "--range", "0x1000"), "is not ADDR+SIZE"));
	CU_ASSERT(refuses(WORDS("pr", "--all", "--range", "ffffffffffffffff+4K"), "passes the end"));
	CU_ASSERT(refuses(WORDS("pr", "--all", "--action", "GET"), "whole processes"));
	CU_ASSERT(refuses(WORDS("rc", "--all", "--entry", "thread", "--action", "GET"), "no action"));
}
