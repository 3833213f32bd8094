/* Parses and checks the options of one report. */
#include "postproc/report/request.h"

#include "formats/base/clock.h"
#include "formats/text/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define SHORTEST_PAGE 12
#define TRACE_ID_DIGITS 32

static void append_name(char **list, const char *name)
{
	char *longer = xasprintf("%s%s%s", *list ?: "", *list ? ", " : "", name);

	free(*list);
	*list = longer;
}

static int take_format(struct request *request, const char *name, struct error *err)
{
	AUTO_FREE char *known = NULL;

	for (const struct format *const *format = formats; *format; format++) {
		if (!strcasecmp((*format)->name, name)) {
			request->format = *format;
			return 0;
		}
		append_name(&known, (*format)->name);
	}
	return error_remedy(err, error_usage(err, "there is no format '%s'", name), "the formats are %s", known);
}

static void take_tables(struct request *request, const char *list)
{
	do {
		size_t length = strcspn(list, ",");
		char *name = *vec_add(&request->tables) = xstrndup(list, length);

		for (; *name; name++)
			*name = (char)tolower((unsigned char)*name);
		list += length;
	} while (*list++);
}

/* A date as ISO 8601 has it, or as the report prints it. With no zone it is UTC, like everything in a report. */
static bool parse_date(const char *text, uint64_t *out)
{
	struct tm parts = {0}, zone = {0};
	const char *rest = strptime(text, "%Y-%m-%d", &parts);
	uint64_t fraction = 0;

	if (rest && *rest && strchr("Tt ", *rest))
		rest = strptime(rest + 1, "%H:%M:%S", &parts) ?: strptime(rest + 1, "%H:%M", &parts);
	if (rest && *rest == '.')
		for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++rest); unit /= 10)
			fraction += unit * (*rest - '0');
	if (rest && *rest && strcasecmp(rest + strspn(rest, " "), "UTC") != 0) {
		rest = strptime(rest, " %z", &zone);
		rest = rest && !*rest ? rest : NULL;
	}

	int day = parts.tm_mday;
	time_t seconds = timegm(&parts) - zone.tm_gmtoff;
	*out = (uint64_t)seconds * NS_PER_SECOND + fraction;
	return rest && parts.tm_mday == day && seconds > 0 && (uint64_t)seconds < INT64_MAX / NS_PER_SECOND;
}

static int take_moment(struct moment *moment, const char *option, const char *text, struct error *err)
{
	*moment = (struct moment){.given = true, .is_date = strlen(text) > 4 && strpbrk(text + 1, "-:")};
	if (moment->is_date ? parse_date(text, &moment->ns) : parse_duration(option, text, &moment->ns, err) == 0)
		return 0;
	return error_remedy(err, error_usage(err, "%s: '%s' is not a time", option, text),
			    "give the time since the run began, such as 90s, or a date, such as 2026-03-01T14:05:00Z");
}

static int take_interval(struct request *request, const char *text, struct error *err)
{
	int result = parse_duration("--interval", text, &request->interval, err);

	if (result == 0 && request->interval < NS_PER_MS)
		return error_usage(err, "--interval: '%s' is too short; give 1ms or more", text);
	return result;
}

static int take_source_directory(struct request *request, const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return error_usage(err, "--source-dir: %s is not a directory; give the root of the program's source",
				   path);
	free(request->source_directory);
	request->source_directory = xstrdup(path);
	return 0;
}

/* A whole W3C traceparent is taken too, as that is what a log has to copy from. */
static int take_id(struct request *request, const char *text, struct error *err)
{
	static const char hexadecimal[] = "0123456789abcdefABCDEF";
	bool is_header = strspn(text, hexadecimal) == 2 && text[2] == '-';
	const char *trace = is_header ? text + 3 : text;
	bool is_trace =
		strspn(trace, hexadecimal) == TRACE_ID_DIGITS && trace[TRACE_ID_DIGITS] == (is_header ? '-' : '\0');
	uint64_t entry;

	if (!is_trace && parse_count("--request", text, 1, UINT64_MAX - 1, &entry, err) < 0)
		return error_remedy(
			err, error_usage(err, "--request: '%s' is no id", text),
			"give an entry's number from --table tail.slowest, or a trace id of 32 hexadecimal digits");
	free(request->id);
	request->id = is_trace ? xstrndup(trace, TRACE_ID_DIGITS) : xasprintf("%" PRIu64, entry);
	return 0;
}

int request_add(struct request *request, int option, const char *argument, struct error *err)
{
	switch (option) {
	case REQUEST_OUTPUT:
		if (!*argument)
			return error_usage(err, "-o needs a file's name, or - for standard output");
		free(request->output);
		request->output = strcmp(argument, "-") != 0 ? xstrdup(argument) : NULL;
		return 0;
	case REQUEST_TABLE:
		take_tables(request, argument);
		return 0;
	case REQUEST_FORMAT:
		return take_format(request, argument, err);
	case REQUEST_FROM:
		return take_moment(&request->from, "--from", argument, err);
	case REQUEST_TO:
		return take_moment(&request->to, "--to", argument, err);
	case REQUEST_TOP:
		return parse_count("--top", argument, 1, UINT32_MAX, &request->top, err);
	case REQUEST_INTERVAL:
		return take_interval(request, argument, err);
	case REQUEST_PAGE_LENGTH:
		return parse_count("--page-length", argument, SHORTEST_PAGE, UINT16_MAX, &request->page_length, err);
	case REQUEST_FAIL_OVER:
		return parse_percent("--fail-over", argument, &request->fail_over, err);
	case REQUEST_SOURCE_DIRECTORY:
		return take_source_directory(request, argument, err);
	case REQUEST_ID:
		return take_id(request, argument, err);
	case SELECT_CONTAINS:
		return error_remedy(
			err, error_usage(err, "--contains selects only when collecting: a tape holds no payload"),
			"give it to 'txprof run', or select here with --action");
	default:
		return selection_add(&request->selection, option, argument, err);
	}
}

/* "ei" is short for "ei.*", but "run" is a table itself. */
bool pattern_names_table(const char *pattern, const struct table *table)
{
	size_t length = strlen(pattern);

	if (!fnmatch(pattern, table->name, 0))
		return true;
	return strcmp(pattern, "run") != 0 && !strncmp(table->name, pattern, length) && table->name[length] == '.';
}

bool analysis_applies(const struct analysis *analysis, bool has_baseline)
{
	return analysis->sides != (has_baseline ? SIDES_ONE : SIDES_TWO);
}

static const struct table *table_called(const char *name)
{
	for (const struct analysis *const *analysis = report_analyses; *analysis; analysis++)
		for (size_t i = 0; i < (*analysis)->table_count; i++)
			if (!strcmp((*analysis)->tables[i].name, name))
				return &(*analysis)->tables[i];
	return NULL;
}

bool request_is_single(const struct request *request)
{
	return request->tables.count == 1 && table_called(request->tables.items[0]);
}

static int refuse_unknown_table(const char *pattern, struct error *err)
{
	AUTO_FREE char *family = xstrndup(pattern, strcspn(pattern, "."));
	AUTO_FREE char *relatives = NULL;

	for (const struct analysis *const *analysis = report_analyses; *analysis; analysis++)
		for (size_t i = 0; i < (*analysis)->table_count; i++)
			if (*family && !strncmp((*analysis)->tables[i].name, family, strlen(family)))
				append_name(&relatives, (*analysis)->tables[i].name);

	int result = error_usage(err, "there is no table '%s'", pattern);
	if (relatives)
		return error_remedy(err, result, "there are %s; 'txreport --list' shows them all", relatives);
	return error_remedy(err, result,
			    "'txreport --list' shows the tables, such as run, ei.functions and rc.entries");
}

static int check_pattern(const char *pattern, bool has_baseline, struct error *err)
{
	bool exists = false;

	for (const struct analysis *const *analysis = report_analyses; *analysis; analysis++) {
		for (size_t i = 0; i < (*analysis)->table_count; i++) {
			if (!pattern_names_table(pattern, &(*analysis)->tables[i]))
				continue;
			if (analysis_applies(*analysis, has_baseline))
				return 0;
			exists = true;
		}
	}
	if (!exists)
		return refuse_unknown_table(pattern, err);
	if (has_baseline)
		return error_remedy(err, error_usage(err, "'%s' is no table of a comparison", pattern),
				    "leave --baseline out, or ask for compare.actions or compare.functions");
	return error_remedy(err, error_usage(err, "'%s' compares two tapes", pattern),
			    "give the older one with --baseline");
}

static int check_format(struct request *request, bool has_baseline, struct error *err)
{
	const struct format *format = request->format;

	if (has_baseline && format->tables == TABLES_NONE)
		return error_remedy(err, error_usage(err, "--format %s cannot show a comparison", format->name),
				    "use text, html, json or csv with --baseline");
	if (format != formats[0] && (request->top || request->page_length))
		return error_usage(err, "%s applies only to --format %s", request->top ? "--top" : "--page-length",
				   formats[0]->name);
	if (request->source_directory && strcmp(format->name, "html") != 0)
		return error_usage(err, "--source-dir applies only to --format html");
	if (format->tables == TABLES_NONE && request->tables.count)
		return error_usage(err, "--format %s takes no --table", format->name);
	if (format->tables != TABLES_ONE)
		return 0;
	if (!request->tables.count && format->default_table)
		take_tables(request, format->default_table);
	if (!request_is_single(request))
		return error_remedy(err, error_usage(err, "--format %s holds one table", format->name),
				    "name one with --table; 'txreport --list' shows them");
	if (format->accepts && !format->accepts(table_called(request->tables.items[0])))
		return error_remedy(
			err, error_usage(err, "--format %s cannot print %s", format->name, request->tables.items[0]),
			"leave --table out");
	return 0;
}

static int check_patterns(const struct request *request, bool has_baseline, struct error *err)
{
	vec_for_each (pattern, &request->tables) {
		int result = check_pattern(*pattern, has_baseline, err);

		if (result < 0)
			return result;
	}
	return 0;
}

static int check_id(struct request *request, bool has_baseline, struct error *err)
{
	bool has_own_table = request->tables.count == 1 && !strcmp(request->tables.items[0], REQUEST_TABLE_NAME);

	if (has_baseline || (request->tables.count && !has_own_table))
		return error_remedy(
			err, error_usage(err, "--request does not go with %s", has_baseline ? "--baseline" : "--table"),
			"leave one of them out");
	if (request->format->tables == TABLES_NONE || request->format->accepts)
		return error_remedy(err, error_usage(err, "--format %s cannot show one request", request->format->name),
				    "use text, json or csv with --request");
	if (!has_own_table)
		take_tables(request, REQUEST_TABLE_NAME);
	return 0;
}

int request_finish(struct request *request, bool has_baseline, struct error *err)
{
	if (!request->format)
		request->format = formats[0];
	if (request->fail_over && !has_baseline)
		return error_remedy(err, error_usage(err, "--fail-over judges a comparison"),
				    "give the older tape with --baseline");
	if (request->id && check_id(request, has_baseline, err) < 0)
		return -EINVAL;
	/* The second check is of a format's default table. */
	return check_patterns(request, has_baseline, err)
		       ?: check_format(request, has_baseline, err) ?: check_patterns(request, has_baseline, err);
}

int request_blame(const struct request *request, int result, struct error *err)
{
	const struct error plain = *err;

	if (result >= 0 || !request->source)
		return result;
	error_set(err, -result, "%s: %s", request->source, plain.cause);
	err->usage = plain.usage;
	return error_remedy(err, result, "%s", plain.remedy);
}

void request_clear(struct request *request)
{
	selection_clear(&request->selection);
	vec_for_each (table, &request->tables)
		free(*table);
	free(request->tables.items);
	free(request->source);
	free(request->output);
	free(request->source_directory);
	free(request->id);
	*request = (struct request){0};
}
