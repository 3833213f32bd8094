/* The heading, and a table for each kind of thing that the run collects. The tables share the lines that are left. */
#include "collectors/top/screen.h"

#include "formats/base/clock.h"
#include "formats/base/escape.h"
#include "formats/tape/records.h"
#include "formats/text/quantity.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#define MOST_COLUMNS 200
#define LINE_SIZE 2048
#define DETAIL_COLUMNS 16
#define FINDING_LINES 4
/* Actions get this many lines for each that another table gets. */
#define ACTIONS_SHARE 3

struct screen {
	FILE *out;
	unsigned columns, lines_left;
	double seconds;
};

struct section {
	const struct live_table *table;
	const char *heading, *detail, *name;
	void (*figures)(char *text, size_t size, const struct section *section, const struct live_row *row,
			double seconds);
	const char *mark; /* before a rate that is not exact */
	unsigned share;
	size_t shown;
};

struct fitted {
	char text[LINE_SIZE];
};

/* Makes text safe and cuts it to `columns`, marking a cut with '>'. With `pad`, it is filled out to them. */
static struct fitted fit(const char *text, unsigned columns, bool pad)
{
	struct fitted fitted;
	size_t at = 0, length;
	unsigned used = 0, point;

	escape_terminal(text, fitted.text, sizeof fitted.text - MOST_COLUMNS - 2);
	for (; fitted.text[at] && (length = utf8_decode(fitted.text + at, &point)); at += length) {
		int width = wcwidth((wchar_t)point);

		width = width < 0 ? 1 : width;
		if (used + width + (fitted.text[at + length] != 0) > columns) {
			fitted.text[at++] = '>';
			used++;
			break;
		}
		used += width;
	}
	for (; pad && used < columns; used++)
		fitted.text[at++] = ' ';
	fitted.text[at] = 0;
	return fitted;
}

__attribute__((format(printf, 2, 3))) static void put_line(struct screen *screen, const char *format, ...)
{
	va_list arguments;
	char text[LINE_SIZE];

	if (!screen->lines_left)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	fprintf(screen->out, "%s\n", fit(text, screen->columns, false).text);
	screen->lines_left--;
}

static double percent_of_cpu(double cpu_ns, double seconds)
{
	return 100 * cpu_ns / NS_PER_SECOND / seconds;
}

static struct short_text spell_rate(const struct section *section, double rate)
{
	struct short_text spelled;

	snprintf(spelled.text, sizeof spelled.text, "%s%.1f", section->mark, rate);
	return spelled;
}

static void action_figures(char *text, size_t size, const struct section *section, const struct live_row *row,
			   double seconds)
{
	snprintf(text, size, "%10s %7.1f %8s %8s %8s %6.1f", spell_rate(section, row->amount / seconds).text,
		 row->amount > 0 ? 100 * row->errors / row->amount : 0, format_duration(row->p50_ns).text,
		 format_duration(row->p99_ns).text,
		 format_duration(row->amount > 0 ? (uint64_t)(row->cpu_ns / row->amount) : 0).text,
		 percent_of_cpu(row->cpu_ns, seconds));
}

static void function_figures(char *text, size_t size, const struct section *section, const struct live_row *row,
			     double seconds)
{
	snprintf(text, size, "%10.1f %8s", 100 * row->amount / section->table->total,
		 spell_rate(section, 100 * row->amount / seconds).text);
}

static void macro_figures(char *text, size_t size, const struct section *section, const struct live_row *row,
			  double seconds)
{
	snprintf(text, size, "%10s %8.1f %8.1f", spell_rate(section, row->amount / seconds).text,
		 100 * row->amount / section->table->total, row->errors / seconds);
}

static void loss_figures(char *text, size_t size, const struct section *section, const struct live_row *row,
			 double seconds)
{
	(void)section;
	snprintf(text, size, "%10.1f", row->amount / seconds);
}

static void put_row(struct screen *screen, const struct section *section, const char *figures, const char *detail,
		    const char *name)
{
	put_line(screen, "%s  %s%s%s", figures, section->detail ? fit(detail, DETAIL_COLUMNS, true).text : "",
		 section->detail ? " " : "", name);
}

static void put_section(struct screen *screen, const struct section *section)
{
	size_t count = section->table->rows.count;
	char figures[200], name[64];

	if (!section->shown)
		return;
	snprintf(name, sizeof name, section->shown < count ? "%s (%zu of %zu)" : "%s", section->name, section->shown,
		 count);
	put_line(screen, "%s", "");
	put_row(screen, section, section->heading, section->detail, name);
	for (const struct live_row *row = section->table->rows.items; row < section->table->rows.items + section->shown;
	     row++) {
		section->figures(figures, sizeof figures, section, row, screen->seconds);
		put_row(screen, section, figures, row->detail, row->name);
	}
}

/* Deals the lines out in rounds; a table's first row costs three, with the gap and the heading. */
static void share_lines(struct section *sections, size_t count, unsigned lines)
{
	for (bool dealt = true; dealt;) {
		dealt = false;
		for (struct section *section = sections; section < sections + count; section++) {
			for (unsigned turns = section->shown ? section->share : 1; turns; turns--) {
				unsigned cost = section->shown ? 1 : 3;

				if (section->shown == section->table->rows.count || cost > lines)
					break;
				section->shown++;
				lines -= cost;
				dealt = true;
			}
		}
	}
}

static const char *mark_of(const struct live_summary *summary, enum measured measure)
{
	return accuracy_mark(doubts_accuracy(&summary->doubts, measure));
}

static void put_tables(struct screen *screen, const struct live_summary *summary)
{
	struct section sections[] = {
		{&summary->losses, "    LOST/S", "ANALYSIS", "CAUSE", loss_figures, "", 1, 0},
		{&summary->actions, " ENTRIES/S %FAILED      P50      P99 CPU EACH   %CPU", "PROGRAM", "ACTION",
		 action_figures, mark_of(summary, MEASURE_ENTRIES), ACTIONS_SHARE, 0},
		{&summary->functions, "  %SAMPLES     %CPU", "MODULE", "FUNCTION", function_figures,
		 mark_of(summary, MEASURE_SAMPLES), 1, 0},
		{&summary->macros, "   CALLS/S   %CALLS ERRORS/S", NULL, "MACRO", macro_figures,
		 mark_of(summary, MEASURE_MACROS), 1, 0},
	};
	size_t rows = 0;

	share_lines(sections, ARRAY_SIZE(sections), screen->lines_left);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		put_section(screen, &sections[i]);
		rows += sections[i].table->rows.count;
	}
	if (!rows)
		put_line(screen, "No entry (rc), sample (ei) or macro (ma) was recorded in that time.");
}

static void put_costs(struct screen *screen, const struct run_state *state, const struct live_summary *summary)
{
	char probes[32] = "unmeasured";

	if (summary->probes_cpu_ns != TAPE_UNKNOWN)
		snprintf(probes, sizeof probes, "%.1f%%",
			 percent_of_cpu((double)summary->probes_cpu_ns, screen->seconds));
	put_line(screen, "last %s: collector %.1f%% of a CPU and %s, probes %s%s%s",
		 format_duration(summary->span_ns).text,
		 percent_of_cpu((double)summary->collector_cpu_ns, screen->seconds),
		 format_size(state->collector_rss).text, probes, state->thinned[0] ? "; thinned: " : "",
		 state->thinned);
}

/* Breaks it between words. The last line takes all the rest, and is cut if it must be. */
static void put_finding(struct screen *screen, const char *finding)
{
	put_line(screen, "%s", "");
	for (unsigned line = 1; *finding; line++) {
		size_t length = strlen(finding);
		const char *gap = length > screen->columns && line < FINDING_LINES
					  ? memrchr(finding, ' ', screen->columns)
					  : NULL;

		length = gap ? (size_t)(gap - finding) : length;
		put_line(screen, "%.*s", (int)length, finding);
		finding += length + (gap != NULL);
	}
}

char *screen_compose(const struct run_state *state, const struct live_summary *summary, const char *finding,
		     struct screen_size size)
{
	char *text = NULL;
	size_t length;
	struct screen screen = {xopen_memstream(&text, &length),
				size.columns < MOST_COLUMNS ? size.columns : MOST_COLUMNS, size.lines,
				summary ? (double)summary->span_ns / NS_PER_SECOND : 0};

	put_line(&screen, "run %u: %s %s", state->id, state->analyses, state->selection);
	put_line(&screen, "up %s: %" PRIu64 " records, %" PRIu64 " lost, %s in %s",
		 format_duration(state->elapsed_ns).text, state->records, state->lost,
		 format_size(state->volume_bytes).text, state->tape);
	if (summary) {
		put_costs(&screen, state, summary);
		if (finding)
			put_finding(&screen, finding);
		put_tables(&screen, summary);
	} else {
		put_line(&screen, "waiting for the first figures");
	}
	fclose(screen.out);
	return text;
}
