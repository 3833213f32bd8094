/* Numbers, durations and sizes. */
#include "formats/base/clock.h"
#include "formats/base/memory.h"
#include "formats/text/quantity.h"
#include "tests/unit/unit.h"

#include <string.h>

typedef int parser(const char *option, const char *text, uint64_t *out, struct error *err);

static bool gives(parser *parse, const char *text, uint64_t expected)
{
	struct error err;
	uint64_t value;

	return parse("--x", text, &value, &err) == 0 && value == expected;
}

static bool refuses(parser *parse, const char *text)
{
	struct error err;
	uint64_t value;

	return parse("--x", text, &value, &err) < 0 && err.usage && strstr(err.cause, "--x") && err.remedy[0];
}

static int parse_one_to_ten(const char *option, const char *text, uint64_t *out, struct error *err)
{
	return parse_count(option, text, 1, 10, out, err);
}

TEST(counts_are_whole_decimal_and_in_range)
{
	const char *bad[] = {"", "0", "11", "-1", "+1", "1.0", "1x", " 1", "0x1", "18446744073709551617"};

	CU_ASSERT(gives(parse_one_to_ten, "1", 1));
	CU_ASSERT(gives(parse_one_to_ten, "010", 10));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CU_ASSERT(refuses(parse_one_to_ten, bad[i]));
}

TEST(durations_are_taken_as_people_type_them)
{
	const char *bad[] = {"", "s", ".", "-1", "1e3", "inf", "3x", "1h30", "1s1h", "1.2.3", "1mss", "999999999d"};

	CU_ASSERT(gives(parse_duration, "0", 0));
	CU_ASSERT(gives(parse_duration, "30", 30 * NS_PER_SECOND));
	CU_ASSERT(gives(parse_duration, "3.5s", 3500 * NS_PER_MS));
	CU_ASSERT(gives(parse_duration, ".1", 100 * NS_PER_MS));
	CU_ASSERT(gives(parse_duration, "10MS", 10 * NS_PER_MS));
	CU_ASSERT(gives(parse_duration, "7\xc2\xb5s", 7000));
	CU_ASSERT(gives(parse_duration, "2 minutes", 120 * NS_PER_SECOND));
	CU_ASSERT(gives(parse_duration, "1h30m", 5400 * NS_PER_SECOND));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CU_ASSERT(refuses(parse_duration, bad[i]));
}

TEST(sizes_are_powers_of_1024_in_every_spelling)
{
	const char *same[] = {"64M", "64m", "64MB", "64MiB", "64 Mi", "65536k", "0x4000000", "67108864B", "0.0625G"};
	const char *bad[] = {"", "M", "-1", "1.5", "64X", "64iB", "64MBs", "0x", "0x1K", "16384P"};

	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		CU_ASSERT(gives(parse_size, same[i], 64 << 20));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CU_ASSERT(refuses(parse_size, bad[i]));
}

TEST(a_percentage_is_a_fraction_above_zero)
{
	const char *bad[] = {"", "%", "0", "0.0%", "-2%", "2%%", "nan"};
	struct error err;
	double value = 0;

	CU_ASSERT(parse_percent("--x", "2", &value, &err) == 0 && value == 0.02);
	CU_ASSERT(parse_percent("--x", "12.5%", &value, &err) == 0 && value == 0.125);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CU_ASSERT(parse_percent("--x", bad[i], &value, &err) < 0 && err.usage);
}

TEST(short_forms_round_into_the_next_unit)
{
	CU_ASSERT_STRING_EQUAL(format_duration(0).text, "0 ns");
	CU_ASSERT_STRING_EQUAL(format_duration(1250).text, "1.3 us");
	CU_ASSERT_STRING_EQUAL(format_duration(9960000).text, "10 ms");
	CU_ASSERT_STRING_EQUAL(format_duration(999600000).text, "1.0 s");
	CU_ASSERT_STRING_EQUAL(format_duration(UINT64_MAX).text, "5124096 h");
	CU_ASSERT_STRING_EQUAL(format_size(1023).text, "1023 B");
	CU_ASSERT_STRING_EQUAL(format_size(3565158).text, "3.4 MiB");
}
