/* Counts entries in a grid of time by the logarithm of elapsed time. */
#include "postproc/html/latency.h"

#include "formats/base/clock.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tally.h"
#include "postproc/html/data.h"

#include <inttypes.h>
#include <sys/param.h>

#define MOST_COLUMNS 100
#define MOST_GROUPS 64
#define BUCKETS_A_DECADE 8

/* Entries of a kind, a program and, unless they are processes or threads, an action. Its tally weighs them. */
struct group {
	struct tally tally;
	bool merged; /* it is beyond the limit, so its cells are those of the rest of its kind */
};

static struct tally_key group_key(const struct cohort *cohort)
{
	return KEY(KEY_NUMBER(cohort->kind), is_transaction(cohort->kind) ? cohort->action : cohort->program,
		   cohort->program);
}

static struct tally_key rest_key(const void *kind)
{
	return KEY(kind, "(the rest)", NULL, KEY_NUMBER(true));
}

const struct heat_cell *latency_take(struct latency *latency, const struct scope *scope, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	const struct tally amount = {.count = 1, .weight = (double)entry_weight(entry)};
	struct tally_key key = group_key(event->context->cohort);
	uint64_t offset = scope_offset(scope, event->time);

	if (entry->flags & ENTRY_SKEWING)
		return NULL;
	if (!latency->width) {
		latency->earliest = map_count(&latency->groups) ? MIN(latency->earliest, offset) : offset;
		latency->latest = MAX(latency->latest, offset);
		tally_add(&latency->groups, key, sizeof(struct group), amount);
		return NULL;
	}

	/* The file may have been overwritten since the first pass. */
	const struct group *group = tally_find(&latency->groups, key);
	if (!group || offset < latency->earliest || offset > latency->latest)
		return NULL;
	if (group->merged)
		group = tally_find(&latency->groups, rest_key(key.part[0]));

	uint64_t column = offset / latency->width - latency->earliest / latency->width;
	unsigned bucket = (unsigned)(BUCKETS_A_DECADE * log10((double)MAX(entry->elapsed_ns, 1)));
	struct heat_cell *cell =
		tally_add(&latency->cells, KEY(group, KEY_NUMBER(column), KEY_NUMBER(bucket)), sizeof *cell, amount);

	cell->column = column;
	cell->bucket = bucket;
	return cell;
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t column_width(uint64_t span)
{
	static const unsigned steps[] = {1, 2, 5};

	for (uint64_t decade = NS_PER_MS;; decade *= 10)
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
			if (span / (decade * steps[i]) < MOST_COLUMNS)
				return decade * steps[i];
}

bool latency_end_pass(struct latency *latency)
{
	if (latency->width || !map_count(&latency->groups))
		return false;
	latency->width = column_width(latency->latest - latency->earliest);

	AUTO_FREE void **ranked = tally_ranked(&latency->groups);
	for (size_t i = MOST_GROUPS, count = map_count(&latency->groups); i < count; i++) {
		struct group *group = ranked[i];

		group->merged = true;
		tally_add(&latency->groups, rest_key(tally_part(group, 0)), sizeof *group, group->tally);
	}
	return true;
}

static void write_group(const struct latency *latency, const struct group *group, FILE *out)
{
	enum entry_kind kind = (uintptr_t)tally_part(group, 0);
	size_t written = 0;

	fprintf(out, "{\"kind\":\"%s\",\"transaction\":%s,\"estimated\":%s,\"name\":", entry_kind_name(kind),
		is_transaction(kind) ? "true" : "false",
		group->tally.weight > (double)group->tally.count ? "true" : "false");
	page_text(out, tally_part(group, 1));
	fputs(",\"program\":", out);
	page_text(out, tally_part(group, 2));
	fputs(",\"cells\":[", out);
	map_for_each (struct heat_cell, cell, &latency->cells)
		if (tally_part(cell, 0) == group)
			fprintf(out, "%s[%u,%u,%.0f]", written++ ? "," : "", cell->column, cell->bucket,
				cell->tally.weight);
	fputs("]}", out);
}

void latency_write(const struct latency *latency, FILE *out)
{
	AUTO_FREE void **ranked = tally_ranked(&latency->groups);
	uint64_t width = MAX(latency->width, 1), first = latency->earliest / width;
	size_t written = 0;

	fprintf(out,
		"{\"start\":%" PRIu64 ",\"width\":%" PRIu64 ",\"columns\":%" PRIu64
		",\"bucketsADecade\":%d,\"groups\":[",
		first * width, width, latency->latest / width - first + 1, BUCKETS_A_DECADE);
	ranked_for_each (struct group, group, ranked) {
		if (!group->merged) {
			page_comma(out, &written);
			write_group(latency, group, out);
		}
	}
	fputs("]}", out);
}

void latency_clear(struct latency *latency)
{
	map_clear(&latency->groups);
	map_clear(&latency->cells);
}
