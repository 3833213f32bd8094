/* Perf maps as JIT compilers write them, and as they should not. */
#include "collectors/stacks/perf_map.h"
#include "tests/unit/unit.h"

#include <string.h>

static struct perf_map map;

static void feed(const char *text)
{
	perf_map_feed(&map, text, strlen(text));
}

static const char *name_at(uint64_t address)
{
	const struct perf_map_entry *entry = perf_map_find(&map, address);

	return entry ? entry->name : "none";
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

TEST(a_later_line_replaces_what_it_overlaps_and_used_code_counts_as_moved)
{
	feed("1000 20 used\n1020 20 idle\n");
	CU_ASSERT_STRING_EQUAL(name_at(0x1000), "used");
	feed("1000 20 used\n");
	CU_ASSERT_EQUAL(map.moved.count, 0);
	feed("1010 20 new\n");
	CU_ASSERT_STRING_EQUAL(name_at(0x1000), "none");
	CU_ASSERT_STRING_EQUAL(name_at(0x102f), "new");
	CU_ASSERT(map.moved.count == 1 && map.moved.items[0].start == 0x1000);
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
