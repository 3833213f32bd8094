/* Keeps the regions in order, splitting those that a new one overlaps. */
#include "collectors/analyses/pr/regions.h"

#include <string.h>
#include <sys/param.h>

struct pr_span pr_pages_around(uint64_t address, uint64_t size)
{
	return (struct pr_span){address & -PR_PAGE, roundup(address + size, PR_PAGE)};
}

void pr_spans_append(pr_spans *spans, struct pr_span span)
{
	struct pr_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;

	if (last && span.start <= last->end)
		last->end = MAX(last->end, span.end);
	else
		*vec_add(spans) = span;
}

/* The index of the first region that ends after `address`. */
static size_t first_after(const pr_regions *regions, uint64_t address)
{
	size_t low = 0, high = regions->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (regions->items[middle].span.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert_at(pr_regions *regions, size_t index, struct pr_region region)
{
	vec_add(regions);
	memmove(regions->items + index + 1, regions->items + index, (regions->count - 1 - index) * sizeof region);
	regions->items[index] = region;
}

/* Splits the region that `address` is inside, if any, and returns the index of the first one from there on. */
static size_t split_at(pr_regions *regions, uint64_t address)
{
	size_t index = first_after(regions, address);

	if (index == regions->count || regions->items[index].span.start >= address)
		return index;

	struct pr_region upper = regions->items[index];

	upper.span.start = regions->items[index].span.end = address;
	upper.mapping = xstrdup(upper.mapping);
	insert_at(regions, index + 1, upper);
	return index + 1;
}

bool pr_regions_set(pr_regions *regions, struct pr_span span, enum pr_backing backing, const char *mapping)
{
	size_t first = first_after(regions, span.start);

	if (span.start >= span.end)
		return false;
	if (first < regions->count) {
		const struct pr_region *old = &regions->items[first];

		if (old->span.start <= span.start && span.end <= old->span.end && old->backing == backing &&
		    !strcmp(old->mapping, mapping))
			return false;
	}
	first = split_at(regions, span.start);

	size_t end = split_at(regions, span.end);

	insert_at(regions, end, (struct pr_region){.span = span, .backing = backing, .mapping = xstrdup(mapping)});
	for (size_t i = first; i < end; i++)
		free(regions->items[i].mapping);
	memmove(regions->items + first, regions->items + end, (regions->count - end) * sizeof *regions->items);
	regions->count -= end - first;
	return true;
}

bool pr_regions_label(pr_regions *regions, const pr_spans *ranges, FILE *maps)
{
	AUTO_FREE char *line = NULL;
	size_t room = 0;
	bool any = false;

	while (getline(&line, &room, maps) > 0) {
		struct pr_span mapped;
		unsigned long inode;
		char rights[5];
		int name = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%llx-%llx %4s %*x %*s %lu %n", &mapped.start, &mapped.end, rights, &inode, &name) < 4)
			continue;

		enum pr_backing backing = strchr(rights, 's') ? PR_SHARED : inode ? PR_PRIVATE_FILE : PR_ANONYMOUS;

		vec_for_each (range, ranges) {
			struct pr_span both = {MAX(range->start, mapped.start), MIN(range->end, mapped.end)};

			any |= both.start < both.end;
			pr_regions_set(regions, both, backing, line[name] ? line + name : "[anonymous]");
		}
	}
	return any;
}

void pr_bits_add_span(union pr_bits *bits, uint64_t table_address, struct pr_span span)
{
	for (size_t word = 0; word < ARRAY_SIZE(bits->words); word++) {
		uint64_t base = table_address + word * 64 * PR_PAGE;
		uint64_t start = MAX(span.start, base), end = MIN(span.end, base + 64 * PR_PAGE);

		if (start >= end)
			continue;

		uint64_t first = (start - base) / PR_PAGE, last = (end - 1 - base) / PR_PAGE;

		bits->words[word] |= UINT64_MAX << first & UINT64_MAX >> (63 - last);
	}
}

struct pr_masks pr_regions_masks(const pr_regions *regions, uint64_t table_address)
{
	struct pr_masks masks = {0};

	for (size_t i = first_after(regions, table_address);
	     i < regions->count && regions->items[i].span.start < table_address + PR_TABLE_BYTES; i++) {
		const struct pr_region *region = &regions->items[i];

		pr_bits_add_span(&masks.watched, table_address, region->span);
		if (region->backing != PR_ANONYMOUS)
			pr_bits_add_span(&masks.file, table_address, region->span);
		if (region->backing == PR_SHARED)
			pr_bits_add_span(&masks.shared, table_address, region->span);
	}
	return masks;
}

void pr_regions_tables(const pr_regions *regions, pr_spans *tables)
{
	tables->count = 0;
	vec_for_each (region, regions)
		pr_spans_append(tables, (struct pr_span){region->span.start & -PR_TABLE_BYTES,
							 roundup(region->span.end, PR_TABLE_BYTES)});
}

struct pr_plan pr_plan_for(const pr_spans *tables)
{
	struct pr_span spans[PR_MAX_SPANS + 1];
	struct pr_plan plan = {0};

	vec_for_each (span, tables) {
		spans[plan.count++] = *span;
		if (plan.count <= PR_MAX_SPANS)
			continue;

		size_t best = 1;

		for (size_t i = 2; i < plan.count; i++)
			if (spans[i].start - spans[i - 1].end < spans[best].start - spans[best - 1].end)
				best = i;
		spans[best - 1].end = spans[best].end;
		memmove(spans + best, spans + best + 1, (--plan.count - best) * sizeof *spans);
	}
	memcpy(plan.spans, spans, plan.count * sizeof *spans);
	return plan;
}

void pr_regions_clear(pr_regions *regions)
{
	vec_for_each (region, regions)
		free(region->mapping);
	free(regions->items);
	*regions = (pr_regions){0};
}
