/* Fits columns to the page, and prints them. */
#include "postproc/render/grid.h"

#include "postproc/render/width.h"

#include <string.h>

#define NARROWEST_WORDS 8
#define COMFORTABLE_WORDS 24
#define WRAPPING_SHARE 1.6 /* a column that wraps gets this many times the room of other words */
#define BAR_WIDTH 30
#define PROSE_INDENT "      "

struct layout {
	size_t *widths; /* 0 leaves a column out */
	size_t gap, bar;
};

void grid_init(struct grid *grid, const struct table *table)
{
	*grid = (struct grid){.table = table, .columns = xcalloc(table->column_count, sizeof *grid->columns)};
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		grid->columns[i].hidden =
			!column->heading || (column->hints & (COLUMN_GROUP | COLUMN_LINE | COLUMN_PROSE));
		grid->columns[i].keep_end = column->hints & COLUMN_PATH;
		grid->has_bars |= (column->hints & COLUMN_BAR) != 0;
	}
}

struct grid_line *grid_add(struct grid *grid)
{
	struct grid_line *line = vec_add(&grid->lines);

	line->cells = xcalloc(grid->table->column_count, sizeof *line->cells);
	return line;
}

/* Moves a line's label into a blank cell, of words if there is one. */
static void place_label(const struct grid *grid, struct grid_line *line)
{
	char **blank = NULL;

	for (size_t i = 0; i < grid->table->column_count; i++) {
		if (grid->columns[i].hidden || line->cells[i])
			continue;
		if (!blank || grid->columns[i].words)
			blank = &line->cells[i];
		if (grid->columns[i].words)
			break;
	}
	if (blank)
		*blank = TAKE(line->label);
}

static void measure(struct grid *grid)
{
	vec_for_each (line, &grid->lines)
		if (line->label)
			place_label(grid, line);
	for (size_t i = 0; i < grid->table->column_count; i++) {
		struct grid_column *column = &grid->columns[i];

		if (column->hidden)
			continue;
		if (column->width == 0)
			column->width = strlen(grid->table->columns[i].heading);
		vec_for_each (line, &grid->lines) {
			size_t width = line->cells[i] ? text_width(line->cells[i]) : 0;

			if (width > column->width)
				column->width = width < PAGE_WIDTH ? width : PAGE_WIDTH;
		}
	}
}

static bool wraps(const struct grid *grid, size_t column)
{
	return grid->table->columns[column].hints & COLUMN_WRAPS;
}

static size_t total_width(const struct grid *grid, const struct layout *layout)
{
	size_t total = 0;

	for (size_t i = 0; i < grid->table->column_count; i++)
		if (layout->widths[i])
			total += (total ? layout->gap : 0) + layout->widths[i];
	return total;
}

/* Narrows the widest columns of words, but to no less than `least`, until the lines fit. Numbers are never cut. */
static bool narrow(const struct grid *grid, struct layout *layout, size_t least)
{
	while (total_width(grid, layout) > PAGE_WIDTH) {
		size_t *widest = NULL, most = least;

		for (size_t i = 0; i < grid->table->column_count; i++) {
			size_t width = (size_t)((double)layout->widths[i] / (wraps(grid, i) ? WRAPPING_SHARE : 1));

			if (grid->columns[i].words && width > most) {
				widest = &layout->widths[i];
				most = width;
			}
		}
		if (!widest)
			return false;
		--*widest;
	}
	return true;
}

static void take_widths(const struct grid *grid, struct layout *layout, unsigned left_out)
{
	for (size_t i = 0; i < grid->table->column_count; i++) {
		bool spared = grid->table->columns[i].hints & left_out;

		layout->widths[i] = grid->columns[i].hidden || spared ? 0 : grid->columns[i].width;
	}
}

/* Returns how many columns had to go. */
static size_t fit(const struct grid *grid, struct layout *layout)
{
	size_t dropped = 0;

	layout->gap = 2;
	take_widths(grid, layout, 0);
	if (!narrow(grid, layout, COMFORTABLE_WORDS))
		take_widths(grid, layout, COLUMN_SPARE);
	if (!narrow(grid, layout, COMFORTABLE_WORDS)) {
		layout->gap = 1;
		if (!narrow(grid, layout, COMFORTABLE_WORDS))
			take_widths(grid, layout, COLUMN_SPARE | COLUMN_YIELDS);
		for (size_t last = grid->table->column_count - 1; !narrow(grid, layout, NARROWEST_WORDS); last--) {
			dropped += layout->widths[last] != 0;
			layout->widths[last] = 0;
		}
	}

	size_t used = total_width(grid, layout) + layout->gap;
	if (grid->has_bars && used < PAGE_WIDTH)
		layout->bar = PAGE_WIDTH - used < BAR_WIDTH ? PAGE_WIDTH - used : BAR_WIDTH;
	return dropped;
}

/* Each cell in its column; with `rule`, dashes instead. The caller frees the line. */
static char *compose(const struct grid *grid, const struct layout *layout, const struct grid_line *line, bool rule)
{
	char *text = NULL;
	size_t size;
	int gap = 0;
	FILE *out = xopen_memstream(&text, &size);

	for (size_t i = 0; i < grid->table->column_count; i++) {
		const struct grid_column *column = &grid->columns[i];

		if (!layout->widths[i])
			continue;
		AUTO_FREE char *cell = text_clipped(line->cells[i] ?: "", layout->widths[i], column->keep_end);
		int padding = (int)(layout->widths[i] - text_width(cell));

		if (rule) {
			fprintf(out, "%*s", gap, "");
			for (size_t dash = 0; dash < layout->widths[i]; dash++)
				fputc('-', out);
		} else {
			fprintf(out, "%*s%s%*s", gap + (column->words ? 0 : padding), "", cell,
				column->words ? padding : 0, "");
		}
		gap = (int)layout->gap;
	}
	for (long mark = 0; layout->bar && mark < lround(line->bar * (double)layout->bar); mark++)
		fprintf(out, "%*s#", mark ? 0 : gap, "");
	if (fclose(out))
		out_of_memory();
	return text;
}

static void print_headings(const struct grid *grid, const struct layout *layout, struct page *page)
{
	AUTO_FREE char **cells = xcalloc(grid->table->column_count, sizeof *cells);

	for (size_t i = 0; i < grid->table->column_count; i++)
		cells[i] = (char *)grid->table->columns[i].heading;

	AUTO_FREE char *headings = compose(grid, layout, &(struct grid_line){.cells = cells}, false);
	AUTO_FREE char *rule = compose(grid, layout, &(struct grid_line){.cells = cells}, true);
	page_headings(page, headings, rule);
}

/* Prints a line's columns, and below them the rest of a cell that wraps. */
static void print_cells(const struct grid *grid, const struct layout *layout, const struct grid_line *line,
			struct page *page)
{
	size_t count = grid->table->column_count, column = 0;
	AUTO_FREE char **cells = memcpy(xcalloc(count, sizeof *cells), line->cells, count * sizeof *cells);

	while (column < count && !(wraps(grid, column) && layout->widths[column] > 1 && cells[column]))
		column++;

	const char *rest = column < count ? cells[column] : "";
	do {
		AUTO_FREE char *piece = *rest ? text_take_line(&rest, layout->widths[column]) : NULL;

		if (piece)
			cells[column] = piece;
		AUTO_FREE char *text =
			compose(grid, layout, &(struct grid_line){.cells = cells, .bar = line->bar}, false);
		page_line(page, text);
		memset(cells, 0, count * sizeof *cells);
	} while (*rest);
}

static void print_line(const struct grid *grid, const struct layout *layout, const struct grid_line *line,
		       struct page *page)
{
	bool has_columns = total_width(grid, layout) > 0;

	if (line->banner) {
		page_wrap(page, "", line->banner);
		return;
	}
	if (has_columns)
		print_cells(grid, layout, line, page);
	for (size_t i = 0; i < grid->table->column_count; i++) {
		unsigned hints = grid->table->columns[i].hints;

		if (!line->cells[i] || !(hints & COLUMN_PROSE))
			continue;
		bool one_line = (hints & COLUMN_STACK) && !page->document->chosen;
		AUTO_FREE char *text =
			text_clipped(line->cells[i], one_line ? PAGE_WIDTH - strlen(PROSE_INDENT) : SIZE_MAX, false);
		page_wrap(page, has_columns ? PROSE_INDENT : "* ", text);
	}
}

static void drop_lines(struct grid *grid)
{
	vec_for_each (line, &grid->lines) {
		for (size_t i = 0; i < grid->table->column_count; i++)
			free(line->cells[i]);
		free(line->cells);
		free(line->banner);
		free(line->label);
	}
	grid->lines.count = 0;
}

void grid_print(struct grid *grid, struct page *page)
{
	AUTO_FREE size_t *widths = xcalloc(grid->table->column_count, sizeof *widths);
	struct layout layout = {.widths = widths};

	measure(grid);
	size_t dropped = fit(grid, &layout);
	if (total_width(grid, &layout))
		print_headings(grid, &layout, page);
	vec_for_each (line, &grid->lines)
		print_line(grid, &layout, line, page);
	if (dropped) {
		AUTO_FREE char *remark =
			xasprintf("The last %zu of the columns do not fit; --format csv has them.", dropped);

		page_line(page, remark);
	}
	drop_lines(grid);
}

void grid_clear(struct grid *grid)
{
	drop_lines(grid);
	free(grid->lines.items);
	free(grid->columns);
	*grid = (struct grid){0};
}
