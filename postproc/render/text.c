/* The text report: a section a table, in groups, with totals, and cut to its first rows unless it was asked for. */
#include "postproc/render/grid.h"
#include "postproc/render/row.h"
#include "postproc/render/spelling.h"
#include "postproc/render/width.h"

#include <inttypes.h>
#include <string.h>

#define LINES_PER_BATCH 4096 /* a longer table is laid out in parts, so that it needs no memory */
#define GROUP_NAME_WIDTH 100
#define FEW_ROWS 3 /* the default report cuts more than this, or none: saying so takes lines too */

/* What the rows have shown of one column. */
struct survey {
	char *first;
	bool varies, filled;
	struct cell like;     /* for totals */
	double all, left_out; /* within the group */
};

struct section {
	const struct table *table;
	struct grid grid;
	struct survey *surveys;
	uint64_t row_limit, group_limit;
	bool opened;
	uint64_t shown, cut, groups;

	char *group;
	uint64_t group_rows;
	size_t group_start; /* its first line in the grid */
};

struct text {
	struct page page;
	struct section section;
	row_list copies;    /* of the section's rows, while it may have to be laid out again uncut */
	uint64_t untelling; /* its rows that the default report never shows */
	VEC(char *) remarks;
};

static bool in_brief_report(const struct table *table)
{
	return table->brief_rows > 0;
}

static void open_text(void *state, const struct document *document)
{
	((struct text *)state)->page.document = document;
}

static void begin_section(void *state, const struct table *table)
{
	struct text *text = state;
	const struct document *document = text->page.document;
	bool whole = document->chosen;

	text->section = (struct section){
		.table = table,
		.surveys = xcalloc(table->column_count, sizeof(struct survey)),
		.row_limit = document->top ?: (whole ? UINT64_MAX : table->brief_rows),
		.group_limit = whole || !table->brief_groups ? UINT64_MAX : table->brief_groups,
	};
	grid_init(&text->section.grid, table);
}

static void open_section(struct text *text)
{
	if (text->section.opened)
		return;
	text->section.opened = true;
	if (text->section.table->plain && text->page.document->single && !text->page.document->page_length)
		return;
	page_banner(&text->page, text->section.table->title);
	if (text->section.table->legend)
		page_wrap(&text->page, "Note: ", text->section.table->legend);
}

static void scale_bars(struct section *section)
{
	struct grid *grid = &section->grid;
	double longest = 0;

	for (size_t i = section->group_start; i < grid->lines.count; i++)
		longest = fmax(longest, grid->lines.items[i].bar);
	for (size_t i = section->group_start; longest > 0 && i < grid->lines.count; i++)
		grid->lines.items[i].bar /= longest;
	section->group_start = grid->lines.count;
}

/* Prints the lines so far. Only a table that is `complete` can say what all its rows have in common. */
static void print_batch(struct text *text, bool complete)
{
	struct section *section = &text->section;
	AUTO_FREE char *common = NULL;

	for (size_t i = 0; i < section->table->column_count; i++) {
		const struct column *column = &section->table->columns[i];
		const struct survey *survey = &section->surveys[i];
		bool *hidden = &section->grid.columns[i].hidden;

		if (!column->heading || (column->hints & (COLUMN_GROUP | COLUMN_LINE | COLUMN_PROSE)))
			continue;
		*hidden = (column->hints & COLUMN_SPARSE) && !survey->filled;
		if (!*hidden && (column->hints & COLUMN_COMMON) && complete && !section->opened && !survey->varies) {
			AUTO_FREE char *value = text_clipped(survey->first, GROUP_NAME_WIDTH, false);
			bool in_banner = !strcmp(column->name, "host") && !strcmp(value, text->page.document->hosts);

			*hidden = true;
			if (!in_banner)
				append_labelled(&common, "   ", column->heading, value);
		}
	}
	open_section(text);
	if (common)
		page_wrap(&text->page, "For:  ", common);
	scale_bars(section);
	grid_print(&section->grid, &text->page);
	section->group_start = 0;
}

static void add_totals(struct section *section, char *label, bool left_out)
{
	struct grid_line *line = grid_add(&section->grid);

	line->label = label;
	for (size_t i = 0; i < section->table->column_count; i++) {
		const struct survey *survey = &section->surveys[i];

		if (survey->like.type != CELL_NULL)
			line->cells[i] = spell_cell(cell_like(survey->like, left_out ? survey->left_out : survey->all));
	}
}

static void end_group(struct section *section)
{
	bool has_totals = false;

	for (size_t i = 0; i < section->table->column_count; i++)
		has_totals |= section->table->columns[i].heading && section->surveys[i].like.type != CELL_NULL;
	if (section->groups <= section->group_limit && has_totals && section->group_rows > 1) {
		if (section->group_rows > section->row_limit)
			add_totals(section, xasprintf("(%" PRIu64 " more)", section->group_rows - section->row_limit),
				   true);
		add_totals(section, xstrdup("TOTAL"), false);
	}
	scale_bars(section);
	for (size_t i = 0; i < section->table->column_count; i++) {
		section->surveys[i].all = section->surveys[i].left_out = 0;
		section->surveys[i].like = cell_null();
	}
	section->group_rows = 0;
}

static void enter_group(struct section *section, const struct cell *cells)
{
	AUTO_FREE char *group = row_spell_group(section->table, cells);

	if (section->groups && !compare_text(group, section->group))
		return;
	end_group(section);
	if (++section->groups <= section->group_limit && group) {
		AUTO_FREE char *name = text_clipped(group, PAGE_WIDTH - 2 * strlen("=====> "), false);

		grid_add(&section->grid)->banner = xasprintf("=====> %s <=====", name);
	}
	free(section->group);
	section->group = TAKE(group);
}

static void survey_cell(struct survey *survey, unsigned hints, struct cell cell, bool shown)
{
	survey->filled |= shown && !cell_says_nothing(cell);
	if ((hints & COLUMN_COMMON) && !survey->varies) {
		AUTO_FREE char *spelled = spell_cell(cell);

		survey->varies = survey->first && strcmp(survey->first, spelled) != 0;
		if (!survey->first)
			survey->first = TAKE(spelled);
	}
	if ((hints & COLUMN_TOTAL) && cell.type != CELL_NULL) {
		survey->like = cell_estimate(cell, cell.estimate || survey->like.estimate);
		survey->all += cell_value(cell);
		survey->left_out += shown ? 0 : cell_value(cell);
	}
}

static void show_row(struct text *text, const struct cell *cells)
{
	struct section *section = &text->section;
	struct grid_line *line = grid_add(&section->grid);

	for (size_t i = 0; i < section->table->column_count; i++) {
		const struct column *column = &section->table->columns[i];

		if (column->heading)
			line->cells[i] = row_spell_cell(section->table, cells, i, text->page.document->chosen);
		if (column->hints & COLUMN_BAR)
			line->bar = fmax(0, cell_value(cells[i]));
		section->grid.columns[i].words |= cells[i].type == CELL_TEXT;
	}
}

static void show_upright(struct text *text, const struct cell *cells)
{
	const struct table *table = text->section.table;
	size_t widest = 0;

	open_section(text);
	if (text->section.shown > 1)
		page_line(&text->page, "");
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].heading && strlen(table->columns[i].heading) > widest)
			widest = strlen(table->columns[i].heading);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (!column->heading || ((column->hints & COLUMN_SPARSE) && cell_says_nothing(cells[i])))
			continue;
		AUTO_FREE char *lead = xasprintf("%-*s  ", (int)widest, column->heading);
		AUTO_FREE char *value = spell_cell(cells[i]);
		page_wrap(&text->page, lead, value);
	}
}

/* Each line keeps its indent, and what wraps goes further in than its first word. */
static void show_lines(struct text *text, const char *lines)
{
	while (*lines) {
		size_t length = strcspn(lines, "\n"), indent = strspn(lines, " ");
		size_t marker = strspn(lines + indent, ">0123456789%");

		indent = indent < PAGE_WIDTH / 2 ? indent : PAGE_WIDTH / 2;
		marker = marker && marker < 5 && strchr(">%", lines[indent + marker - 1]) &&
					 lines[indent + marker] == ' '
				 ? marker + 1
				 : 0;

		AUTO_FREE char *lead = xasprintf("  %.*s", (int)(indent + marker), lines);
		AUTO_FREE char *line = xstrndup(lines + indent + marker, length - indent - marker);
		AUTO_FREE char *escaped = text_escaped(line);
		page_wrap(&text->page, lead, escaped);
		lines += length + (lines[length] != '\0');
	}
}

static void show_plain(struct text *text, const struct cell *cells)
{
	const struct table *table = text->section.table;

	open_section(text);
	if (text->section.shown > 1)
		page_line(&text->page, "");
	for (size_t i = 0; i < table->column_count; i++) {
		if (!table->columns[i].heading || cells[i].type != CELL_TEXT)
			continue;

		AUTO_FREE char *value = spell_cell(cells[i]);
		if (table->columns[i].hints & COLUMN_LINES)
			show_lines(text, cells[i].text);
		else
			page_wrap(&text->page, "", value);
	}
}

static void lay_out_row(struct text *text, const struct cell *cells)
{
	struct section *section = &text->section;

	enter_group(section, cells);
	bool shown = ++section->group_rows <= section->row_limit && section->groups <= section->group_limit;
	section->shown += shown;
	section->cut += !shown;
	if (section->table->upright || section->table->plain) {
		if (shown)
			(section->table->plain ? show_plain : show_upright)(text, cells);
		return;
	}
	if (shown && section->grid.lines.count >= LINES_PER_BATCH)
		print_batch(text, false);
	for (size_t i = 0; i < section->table->column_count; i++)
		survey_cell(&section->surveys[i], section->table->columns[i].hints, cells[i], shown);
	if (shown)
		show_row(text, cells);
}

static bool may_go_uncut(const struct text *text)
{
	const struct document *document = text->page.document;

	return !document->chosen && !document->top && !text->section.opened && text->section.cut <= FEW_ROWS;
}

static void take_row(void *state, const struct cell *cells)
{
	struct text *text = state;

	if (!text->page.document->chosen && !row_is_telling(text->section.table, cells)) {
		text->untelling++;
		return;
	}
	lay_out_row(text, cells);
	if (may_go_uncut(text))
		row_list_add(&text->copies, cells, text->section.table->column_count);
}

static void take_remark(void *state, const char *remark)
{
	*vec_add(&((struct text *)state)->remarks) = text_escaped(remark);
}

static void section_clear(struct section *section)
{
	for (size_t i = 0; section->table && i < section->table->column_count; i++)
		free(section->surveys[i].first);
	free(section->surveys);
	free(section->group);
	grid_clear(&section->grid);
	*section = (struct section){0};
}

static uint64_t count_rows(const struct text *text)
{
	return text->section.shown + text->section.cut + text->untelling;
}

static void finish_section(struct text *text)
{
	struct section *section = &text->section;

	end_group(section);
	if (section->grid.lines.count)
		print_batch(text, true);
	open_section(text);
	if (count_rows(text) == 0 && text->remarks.count == 0)
		page_line(&text->page, "No rows.");
	if (section->shown < count_rows(text)) {
		AUTO_FREE char *cut = xasprintf("Cut to %" PRIu64 " of %" PRIu64 " rows; --table %s%s shows them all.",
						section->shown, count_rows(text), section->table->name,
						text->page.document->top ? " without --top" : "");

		page_line(&text->page, cut);
	}
	vec_for_each (remark, &text->remarks)
		page_wrap(&text->page, "", *remark);
}

static void lay_out_uncut(struct text *text)
{
	const struct table *table = text->section.table;

	section_clear(&text->section);
	begin_section(text, table);
	text->section.row_limit = text->section.group_limit = UINT64_MAX;
	for (size_t i = 0; i < text->copies.count; i += table->column_count)
		lay_out_row(text, &text->copies.items[i]);
}

static void forget_table(struct text *text)
{
	section_clear(&text->section);
	row_list_clear(&text->copies);
	text->untelling = 0;
	while (text->remarks.count)
		free(text->remarks.items[--text->remarks.count]);
}

static void end_section(void *state)
{
	struct text *text = state;
	struct section *section = &text->section;

	if (section->cut && may_go_uncut(text))
		lay_out_uncut(text);
	if (text->page.document->chosen || text->remarks.count ||
	    (section->shown && count_rows(text) >= section->table->brief_least))
		finish_section(text);
	forget_table(text);
}

static void close_text(void *state)
{
	struct text *text = state;

	forget_table(text);
	free(text->remarks.items);
	page_clear(&text->page);
}

const struct format text_format = {
	.name = "text",
	.tables = TABLES_MANY,
	.by_default = in_brief_report,
	.state_size = sizeof(struct text),
	.open = open_text,
	.begin_table = begin_section,
	.row = take_row,
	.remark = take_remark,
	.end_table = end_section,
	.close = close_text,
};
