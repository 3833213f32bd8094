/* Perf maps as JIT compilers write them, and as they should not. */
#include "collectors/stacks/perf_map.h"
#include "tests/unit/unit.h"

#include <string.h>

static struct perf_map map;

static void feed_between(const char *text, uint64_t earliest, uint64_t latest)
{
	perf_map_feed(&map, text, strlen(text), (struct perf_map_period){earliest, latest});
}

static void feed(const char *text)
{
	feed_between(text, 0, 0);
}

static const char *name_of_turn(uint64_t address, uint32_t turn)
{
	const struct perf_map_entry *entry = perf_map_find(&map, address, turn);

	return entry ? entry->name : "none";
}

static const char *name_then(uint64_t address, uint64_t time)
{
	return name_of_turn(address, perf_map_turn(&map, address, time));
}

static const char *name_at(uint64_t address)
{
	return name_then(address, UINT64_MAX);
}

TEST(lines_of_node_and_the_jvm_are_read_once_they_are_complete)
{
	feed("1000 20 JS:*price /app/a b.js:3\n0x0000000000002000 0x0000000000000010 long Fares.pri");
	CU_ASSERT_STRING_EQUAL(name_at(0x101f), "JS:*price /app/a b.js:3");
	CU_ASSERT_STRING_EQUAL(name_at(0x1020), "none");
	CU_ASSERT_STRING_EQUAL(name_at(0x2000), "none");
	feed("ce(int)\r\n");
	CU_ASSERT_STRING_EQUAL(name_at(0x2000), "long Fares.price(int)");
	perf_map_clear(&map);
}

TEST(a_later_line_replaces_what_it_overlaps_from_its_own_time_on)
{
	feed_between("1000 20 first\n1020 20 idle\n", 0, 10);
	feed_between("1000 20 first\n", 50, 60);
	feed_between("1010 20 second\n", 100, 110);
	feed_between("1010 20 third\n", 200, 210);
	CU_ASSERT_STRING_EQUAL(name_then(0x1010, 55), "first");
	CU_ASSERT_STRING_EQUAL(name_then(0x1010, 105), "none");
	CU_ASSERT_STRING_EQUAL(name_then(0x1010, 150), "second");
	CU_ASSERT_STRING_EQUAL(name_then(0x1010, 210), "third");
	CU_ASSERT_STRING_EQUAL(name_then(0x1000, 99), "first");
	CU_ASSERT_STRING_EQUAL(name_at(0x1000), "none");
	perf_map_clear(&map);
}

TEST(an_address_waits_for_its_first_line_and_never_gets_a_later_one)
{
	const uint32_t turn = perf_map_turn(&map, 0x1000, 5);

	feed_between("2000 20 old\n2000 20 new\n1000 20 late\n1000 20 later\n", 10, 20);
	CU_ASSERT_STRING_EQUAL(name_of_turn(0x1000, turn), "late");
	for (int i = 0; i < PERF_MAP_REPLACED_KEPT; i++)
		feed_between("2000 20 old\n2000 20 new\n", 30, 40);
	CU_ASSERT_STRING_EQUAL(name_of_turn(0x1000, turn), "none");
	CU_ASSERT_STRING_EQUAL(name_then(0x1000, 5), "none");
	CU_ASSERT_STRING_EQUAL(name_at(0x1000), "later");
	perf_map_clear(&map);
}

TEST(malformed_lines_are_skipped_and_long_ones_cut)
{
	feed("\nwords\n10\n10 10\n10 0 empty\n-1 5 signed\nffffffffffffffff 2 wraps\n10 1z bad\n");
	CU_ASSERT_EQUAL(map.count, 0);
	feed("10 10 ");
	for (int i = 0; i < NAME_MAX_BYTES; i++)
		feed("long");
	feed("\n20 10 next\n");
	CU_ASSERT(strlen(name_at(0x10)) > 1000 && strlen(name_at(0x10)) < NAME_MAX_BYTES);
	CU_ASSERT_STRING_EQUAL(name_at(0x20), "next");
	perf_map_clear(&map);
}
