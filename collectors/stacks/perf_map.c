/* Keeps the live entries in a tree of disjoint ranges. */
#include "collectors/stacks/perf_map.h"

#include "formats/base/memory.h"

#include <ctype.h>
#include <search.h>
#include <string.h>

static int compare_ranges(const void *left, const void *right)
{
	const struct perf_map_entry *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct perf_map_entry *find_overlap(const struct perf_map *map, uint64_t start, uint64_t end)
{
	struct perf_map_entry **found =
		tfind(&(struct perf_map_entry){.start = start, .end = end}, &map->tree, compare_ranges);

	return found ? *found : NULL;
}

static bool read_number(char **at, uint64_t *number)
{
	if (!isxdigit((unsigned char)**at))
		return false;
	*number = strtoull(*at, at, 16);
	size_t spaces = strspn(*at, " \t");
	*at += spaces;
	return spaces > 0;
}

/* A stack that was taken earlier may still be on its way, so the entry is kept for a while. */
static void replace(struct perf_map *map, struct perf_map_entry *entry, struct perf_map_period when)
{
	struct perf_map_entry **slot = &map->replaced[map->replacements++ % PERF_MAP_REPLACED_KEPT];

	if (*slot) {
		map->forgotten_until = (*slot)->replaced.latest;
		map->forgotten_turns = (*slot)->turn < map->forgotten_turns ? map->forgotten_turns : (*slot)->turn + 1;
		free(*slot);
	}
	tdelete(entry, &map->tree, compare_ranges);
	map->count--;
	map->turn += entry->turn == map->turn && map->turn < PERF_MAP_TURN_IN_DOUBT;
	entry->replaced = when;
	*slot = entry;
}

static void add_line(struct perf_map *map, char *line, struct perf_map_period written)
{
	uint64_t start, size;

	line[strcspn(line, "\r")] = '\0';
	if (!read_number(&line, &start) || !read_number(&line, &size) || !*line || start + size <= start)
		return;
	for (struct perf_map_entry *old; (old = find_overlap(map, start, start + size));) {
		if (old->start == start && old->end == start + size && strcmp(old->name, line) == 0)
			return;
		replace(map, old, written);
	}
	if (map->count == PERF_MAP_MAX_ENTRIES)
		return;

	size_t length = strlen(line);
	struct perf_map_entry *entry = xcalloc(1, sizeof *entry + length + 1);
	entry->start = start;
	entry->end = start + size;
	entry->turn = map->turn;
	memcpy(entry->name, line, length + 1);
	if (!tsearch(entry, &map->tree, compare_ranges))
		out_of_memory();
	map->count++;
}

void perf_map_feed(struct perf_map *map, const char *bytes, size_t size, struct perf_map_period written)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '\n') {
			map->line[map->line_length] = '\0';
			map->line_length = 0;
			add_line(map, map->line, written);
		} else if (map->line_length < sizeof map->line - 1) {
			map->line[map->line_length++] = bytes[i];
		}
	}
}

static const struct perf_map_entry *find_live(const struct perf_map *map, uint64_t address)
{
	return address == UINT64_MAX ? NULL : find_overlap(map, address, address + 1);
}

/* Counts back from the newest, which is 0. NULL beyond the oldest that is kept. */
static const struct perf_map_entry *replaced_entry(const struct perf_map *map, uint64_t age)
{
	if (age >= map->replacements || age >= PERF_MAP_REPLACED_KEPT)
		return NULL;
	return map->replaced[(map->replacements - 1 - age) % PERF_MAP_REPLACED_KEPT];
}

static bool covers(const struct perf_map_entry *entry, uint64_t address)
{
	return address >= entry->start && address < entry->end;
}

uint32_t perf_map_turn(const struct perf_map *map, uint64_t address, uint64_t time)
{
	if (!map->replacements)
		return 0;
	if (time < map->forgotten_until)
		return PERF_MAP_TURN_IN_DOUBT;

	const struct perf_map_entry *entry = find_live(map, address);
	uint32_t turn = entry ? entry->turn : map->turn;
	for (uint64_t age = 0; (entry = replaced_entry(map, age)) && time < entry->replaced.latest; age++)
		if (covers(entry, address))
			turn = time < entry->replaced.earliest ? entry->turn : PERF_MAP_TURN_IN_DOUBT;
	return turn;
}

const struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address, uint32_t turn)
{
	const struct perf_map_entry *found = find_live(map, address), *entry;

	if (turn == PERF_MAP_TURN_IN_DOUBT)
		return NULL;
	if (found && found->turn == turn)
		return found;
	/* An address that had no line yet belongs to the first that came, whose turn may be a later one. */
	for (uint64_t age = 0; (entry = replaced_entry(map, age)); age++)
		if (covers(entry, address) && entry->turn >= turn)
			found = entry;
	return found && (found->turn == turn || (found->turn > turn && turn >= map->forgotten_turns)) ? found : NULL;
}

void perf_map_clear(struct perf_map *map)
{
	tdestroy(map->tree, free);
	for (size_t i = 0; i < PERF_MAP_REPLACED_KEPT; i++)
		free(map->replaced[i]);
	memset(map, 0, sizeof *map);
}
