/* Matches a request against the analyses that the tapes collected. */
#include "postproc/report/contents.h"

#include <errno.h>
#include <string.h>

static void add_once(contents_list *contents, const struct analysis *analysis, const struct table *table)
{
	vec_for_each (item, contents)
		if (item->table == table)
			return;
	*vec_add(contents) = (struct contents_item){analysis, table};
}

static int refuse_uncollected(const struct replay *replay, const char *wanted, const char *analysis, struct error *err)
{
	const char *collected = replay->runs.count == 1 ? replay->runs.items[0]->analyses : NULL;
	int result = error_set(err, ENODATA, "%s needs %s %s, and %s%s", wanted,
			       strchr(analysis, ',') ? "one of the analyses" : "the analysis", analysis,
			       collected ? "this tape holds only " : "these tapes lack it", collected ?: "");

	return error_remedy(err, result, "collect it with 'txprof run %s ...'", analysis);
}

static bool is_wanted(const struct format *format, const char *pattern, const struct table *table)
{
	if (pattern)
		return pattern_names_table(pattern, table);
	return strcmp(table->name, REQUEST_TABLE_NAME) != 0 && (!format->by_default || format->by_default(table));
}

/* Adds the tables that `pattern` names, or with NULL those that the format takes by default. */
static int add_tables(const struct format *format, const struct replay *replay, const char *pattern,
		      contents_list *contents, struct error *err)
{
	const char *lacking = NULL;
	bool found = false;

	for (const struct analysis *const *at = report_analyses; *at; at++) {
		const struct analysis *analysis = *at;

		if (!analysis_applies(analysis, replay_has_baseline(replay)))
			continue;
		for (size_t i = 0; i < analysis->table_count; i++) {
			if (!is_wanted(format, pattern, &analysis->tables[i]))
				continue;
			if (analysis->collected_by && !replay_collected(replay, analysis->collected_by)) {
				lacking = analysis->collected_by;
			} else {
				add_once(contents, analysis, &analysis->tables[i]);
				found = true;
			}
		}
	}
	return pattern && lacking && !found ? refuse_uncollected(replay, pattern, lacking, err) : 0;
}

int contents_choose(const struct request *request, const struct replay *replay, contents_list *contents,
		    struct error *err)
{
	const struct format *format = request->format;
	int result = 0;

	if (format->collected_by && !replay_collected(replay, format->collected_by))
		return refuse_uncollected(replay, format->name, format->collected_by, err);
	for (const struct analysis *const *at = report_analyses; *at; at++) {
		if (!(*at)->judge || !replay_has_baseline(replay))
			continue;
		if (!replay_collected(replay, (*at)->collected_by))
			return refuse_uncollected(replay, "a comparison", (*at)->collected_by, err);
		if (request->fail_over)
			*vec_add(contents) = (struct contents_item){*at, NULL};
	}
	if (!request->tables.count && format->tables != TABLES_NONE)
		return add_tables(format, replay, NULL, contents, err);
	vec_for_each (pattern, &request->tables)
		result = result ?: add_tables(format, replay, *pattern, contents, err);
	return result;
}
