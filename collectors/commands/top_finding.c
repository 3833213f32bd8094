/* Asks txreport for the findings of the open volume, as seldom as their cost demands. */
#include "collectors/commands/top_finding.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <inttypes.h>
#include <string.h>

#define WINDOW_SECONDS 60
/* txreport reads the whole volume each time, so it rests this many times as long as it ran. */
#define REST_FACTOR 30

/* Takes the next field off a CSV text, unquoting it in place. */
static char *take_field(char **text, bool *ends_row)
{
	char *field = *text, *from = field, *to = field;

	for (bool quoted = false; *from && (quoted || !strchr(",\r\n", *from)); from++) {
		if (*from != '"')
			*to++ = *from;
		else if (quoted && from[1] == '"')
			*to++ = *from++;
		else
			quoted = !quoted;
	}
	*ends_row = *from != ',';
	*text = from + (*ends_row ? strspn(from, "\r\n") : 1);
	*to = '\0';
	return field;
}

/* The first sentence about slow requests, as a copy; or NULL. */
static char *find_sentence(char *csv)
{
	int topic_column = -1, sentence_column = -1;

	for (bool heading = true; *csv; heading = false) {
		const char *topic = "", *sentence = "";
		bool ends_row = false;

		for (int column = 0; !ends_row; column++) {
			const char *field = take_field(&csv, &ends_row);

			if (heading && !strcmp(field, "topic"))
				topic_column = column;
			if (heading && !strcmp(field, "sentence"))
				sentence_column = column;
			topic = column == topic_column ? field : topic;
			sentence = column == sentence_column ? field : sentence;
		}
		if (!strcmp(topic, "slow"))
			return xstrdup(sentence);
	}
	return NULL;
}

static void take_report(struct top_finding *finding, bool wait)
{
	struct printed_report report;

	if (!reporter_finish(&finding->reporter, wait, &report))
		return;
	free(finding->sentence);
	finding->sentence = find_sentence(report.text);
	finding->due = monotonic_ns() + REST_FACTOR * report.cpu_ns;
	free(report.text);
}

void top_finding_refresh(struct top_finding *finding, const struct run_state *state, bool wait)
{
	const uint64_t seconds = state->elapsed_ns / NS_PER_SECOND;
	AUTO_FREE char *from =
		xasprintf("--from=%" PRIu64 "s", seconds > WINDOW_SECONDS ? seconds - WINDOW_SECONDS : 0);
	const char *const words[] = {"txreport", "--table=findings", "--format=csv", from, state->tape, NULL};
	struct error ignored; /* the rest of the screen is still worth showing */

	take_report(finding, false);
	if (finding->reporter.pid || monotonic_ns() < finding->due || !strstr(state->analyses, "rc"))
		return;
	if (reporter_start(&finding->reporter, words, REPORTER_IN_BACKGROUND, &ignored) == 0)
		take_report(finding, wait);
}

void top_finding_clear(struct top_finding *finding)
{
	reporter_cancel(&finding->reporter);
	free(finding->sentence);
}
