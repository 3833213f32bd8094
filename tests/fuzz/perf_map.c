/* Fuzzes the reader of JIT compilers' perf maps. Its result must not depend on how the file arrives in pieces. */
#include "collectors/stacks/perf_map.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct perf_map whole, pieces;
	const struct perf_map_period written = {1, 2};
	size_t split = size ? data[0] % size : 0;

	perf_map_feed(&whole, (const char *)data, size, written);
	perf_map_feed(&pieces, (const char *)data, split, written);
	perf_map_feed(&pieces, (const char *)data + split, size - split, written);
	REQUIRE(whole.count == pieces.count);
	for (uint64_t address = 0; address < 256; address++) {
		const uint32_t turn = perf_map_turn(&whole, address, address % 3);
		const struct perf_map_entry *a = perf_map_find(&whole, address, turn),
					    *b = perf_map_find(&pieces, address, turn);
		REQUIRE(a ? b && a->start <= address && address < a->end && *a->name && !strcmp(a->name, b->name) : !b);
	}
	perf_map_clear(&whole);
	perf_map_clear(&pieces);
	return 0;
}
