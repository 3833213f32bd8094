/* Applies the columns' hints to a row. */
#include "postproc/render/row.h"

#include "postproc/render/spelling.h"
#include "postproc/render/width.h"

#include <inttypes.h>
#include <string.h>

#define DEEPEST_INDENT 40

/* Where a stack passes into the kernel, from a system call or an interrupt. */
static bool enters_kernel(const char *frame)
{
	return !strncmp(frame, "entry_SYS", strlen("entry_SYS")) || !strncmp(frame, "asm_", strlen("asm_"));
}

/* The frames of the program come first, innermost first, as those say most and a line may be cut. */
static char *spell_stack(const char *folded)
{
	AUTO_FREE char *escaped = text_escaped(folded);
	VEC(const char *) frames = {0};
	char *text, *rest = escaped;
	size_t length, own = 1;
	FILE *out = xopen_memstream(&text, &length);

	do
		*vec_add(&frames) = strsep(&rest, ";");
	while (rest);
	while (own < frames.count && !enters_kernel(frames.items[own]))
		own++;
	for (size_t i = own; i--;)
		fprintf(out, "%s%s", frames.items[i], i ? " < " : "");
	for (size_t i = frames.count; i-- > own;)
		fprintf(out, "%s%s", i + 1 == frames.count ? "; in the kernel: " : " < ", frames.items[i]);
	fclose(out);
	free(frames.items);
	return text;
}

char *row_spell_cell(const struct table *table, const struct cell *cells, size_t column, bool whole_paths)
{
	unsigned hints = table->columns[column].hints;
	struct cell cell = cells[column];

	if ((cell.type == CELL_NULL && (hints & COLUMN_PROSE)) ||
	    (cell.type == CELL_FLAG && !cell.number && (hints & COLUMN_SPARSE)))
		return NULL;
	if (cell.type != CELL_TEXT)
		return spell_cell(cell);
	if (hints & COLUMN_STACK)
		return spell_stack(cell.text);

	const char *slash = strrchr(cell.text, '/');
	if ((hints & COLUMN_PATH) && !whole_paths && slash && slash[1])
		cell.text = slash + 1;

	AUTO_FREE char *spelled = spell_cell(cell);
	if (column + 1 < table->column_count && (table->columns[column + 1].hints & COLUMN_LINE) &&
	    cells[column + 1].type != CELL_NULL)
		return xasprintf("%s:%" PRIu64, spelled, cells[column + 1].number);
	if (column && (table->columns[column - 1].hints & COLUMN_DEPTH))
		return xasprintf("%*s%s", (int)fmin(2 * cell_value(cells[column - 1]), DEEPEST_INDENT), "", spelled);
	return TAKE(spelled);
}

bool cell_says_nothing(struct cell cell)
{
	return cell.type != CELL_TEXT && cell.type != CELL_ID && cell_value(cell) == 0;
}

void append_labelled(char **text, const char *separator, const char *label, const char *value)
{
	char *longer = xasprintf("%s%s%s%s%s", *text ?: "", *text ? separator : "", label, *label ? " " : "", value);

	free(*text);
	*text = longer;
}

char *row_spell_group(const struct table *table, const struct cell *cells)
{
	char *group = NULL;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (!(column->hints & COLUMN_GROUP) || ((column->hints & COLUMN_SPARSE) && cell_says_nothing(cells[i])))
			continue;
		AUTO_FREE char *value = spell_cell(cells[i]);
		append_labelled(&group, "  ", column->heading ?: "", value);
	}
	return group;
}

bool row_is_telling(const struct table *table, const struct cell *cells)
{
	for (size_t i = 0; i < table->column_count; i++)
		if ((table->columns[i].hints & COLUMN_HIDES_ZERO) && cell_says_nothing(cells[i]))
			return false;
	return true;
}

void row_list_add(row_list *rows, const struct cell *cells, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cell *copy = vec_add(rows);

		*copy = cells[i];
		if (copy->type == CELL_TEXT)
			copy->text = xstrdup(copy->text);
	}
}

void row_list_clear(row_list *rows)
{
	vec_for_each (cell, rows)
		if (cell->type == CELL_TEXT)
			free((char *)cell->text);
	free(rows->items);
	*rows = (row_list){0};
}
