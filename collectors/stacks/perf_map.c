/* Keeps the live entries in a tree of disjoint ranges. */
#include "collectors/stacks/perf_map.h"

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

static void add_line(struct perf_map *map, char *line)
{
	uint64_t start, size;

	line[strcspn(line, "\r")] = '\0';
	if (!read_number(&line, &start) || !read_number(&line, &size) || !*line || start + size <= start)
		return;
	for (struct perf_map_entry *old; (old = find_overlap(map, start, start + size));) {
		if (old->start == start && old->end == start + size && strcmp(old->name, line) == 0)
			return;
		if (old->used)
			extents_add(&map->moved, old->start, old->end, 0);
		tdelete(old, &map->tree, compare_ranges);
		free(old);
		map->count--;
	}
	if (map->count == PERF_MAP_MAX_ENTRIES)
		return;

	size_t length = strlen(line);
	struct perf_map_entry *entry = xcalloc(1, sizeof *entry + length + 1);
	entry->start = start;
	entry->end = start + size;
	memcpy(entry->name, line, length + 1);
	if (!tsearch(entry, &map->tree, compare_ranges))
		out_of_memory();
	map->count++;
}

void perf_map_feed(struct perf_map *map, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '\n') {
			map->line[map->line_length] = '\0';
			map->line_length = 0;
			add_line(map, map->line);
		} else if (map->line_length < sizeof map->line - 1) {
			map->line[map->line_length++] = bytes[i];
		}
	}
}

const struct perf_map_entry *perf_map_find(struct perf_map *map, uint64_t address)
{
	struct perf_map_entry *entry = address == UINT64_MAX ? NULL : find_overlap(map, address, address + 1);

	if (entry)
		entry->used = true;
	return entry;
}

void perf_map_clear(struct perf_map *map)
{
	tdestroy(map->tree, free);
	free(map->moved.items);
	memset(map, 0, sizeof *map);
}
