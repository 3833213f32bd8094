/* Counts the lines of findings, and words their names and commands. */
#include "postproc/analyses/tail/screen.h"

#include "formats/base/shell.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/tail/words.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>
#include <string.h>

#define LINE_BYTES 130	 /* text wraps a longer line */
#define WRAPPED_BYTES 80 /* and each further line takes at least this much, after its indent */
#define MOST_NAMES 4

static unsigned lines_in(const char *text)
{
	unsigned lines = 0;

	while (text && *text) {
		size_t length = strcspn(text, "\n");

		lines += length <= LINE_BYTES ? 1 : 2 + (length - LINE_BYTES) / WRAPPED_BYTES;
		text += length + (text[length] != '\0');
	}
	return lines;
}

unsigned finding_lines(const struct finding *finding)
{
	return 1 + lines_in(finding->headline) + lines_in(finding->detail) + lines_in(finding->next);
}

void finding_clear(struct finding *finding)
{
	free(finding->headline);
	free(finding->detail);
	free(finding->next);
	free(finding->sentence);
}

bool screen_show(struct screen *screen, struct finding finding, unsigned most)
{
	finding.next = finding.next ? on_one_line(finding.next) : NULL;

	const struct cohort *cohort = finding.action ? finding.action->cohort : &(struct cohort){0};
	unsigned lines = finding_lines(&finding);
	bool fits = screen->lines + lines <= most;

	if (fits) {
		screen->lines += lines;
		ROW(screen->out, cell_text(finding.topic),
		    cell_text(finding.action ? entry_kind_name(cohort->kind) : NULL), cell_text(cohort->program),
		    cell_text(cohort->action), finding.lost_ns > 0 ? cell_signed_ns(finding.lost_ns) : cell_null(),
		    cell_nonzero_id(finding.example ? finding.example->entry : 0),
		    cell_text(finding.example ? finding.example->run->name : NULL),
		    cell_text(finding.sentence ?: finding.headline), cell_text(finding.headline),
		    cell_text(finding.detail), cell_text(finding.next));
	}
	finding_clear(&finding);
	return fits;
}

char *name_of_action(const struct tail_action *action)
{
	return on_one_line(
		describe_party(&(struct deed){.program = action->cohort->program, .action = action->cohort->action}));
}

char *command_for_entry(const struct screen *screen, const char *label, const struct slow_entry *slow)
{
	const struct scope *scope = screen->tail->scope;
	char *text;
	size_t size;

	if (!slow)
		return NULL;

	FILE *out = xopen_memstream(&text, &size);
	fprintf(out, "%s: txreport %s --request %" PRIu64, label, scope->tapes, slow->entry);
	/* An id is its own only within a run. */
	if (scope->replay->runs.count > 1 && slow->context->pid)
		fprintf(out, " --pid %" PRIu32, slow->context->pid);
	fclose(out);
	return text;
}

char *command_for_table(const struct screen *screen, const char *label, const struct tail_action *action,
			const char *table)
{
	char *text;
	size_t size;
	FILE *out = xopen_memstream(&text, &size);

	fprintf(out, "%s: txreport %s", label, screen->tail->scope->tapes);
	if (action->cohort->action) {
		fputs(" --action ", out);
		shell_write_word(out, action->cohort->action);
	}
	fprintf(out, " --table %s", table);
	fclose(out);
	return text;
}

const struct slow_entry *slowest_of(const struct tail_action *action)
{
	for (size_t i = 0; i < action->slowest_count; i++)
		if (!(action->slowest[i].flags & ENTRY_SKEWING))
			return &action->slowest[i];
	return NULL;
}

bool is_behind(const struct tail_action *action)
{
	return 2 * action->called > action->elapsed.total;
}

void write_names(FILE *out, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count && i < MOST_NAMES; i++)
		fprintf(out, "%s%s", i == 0 ? "" : i + 1 == count ? " and " : ", ", names[i] ?: "an unknown program");
	if (count > MOST_NAMES)
		fprintf(out, " and %zu more", count - MOST_NAMES);
}
