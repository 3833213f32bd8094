/* Folded stacks, as flame graph tools read them: a stack, a space and a weight, from any table that has both. */
#include "postproc/render/format.h"
#include "postproc/render/width.h"

struct folded {
	FILE *out;
	size_t stack, weight; /* columns */
};

static size_t column_with(const struct table *table, enum column_hint hint)
{
	size_t column = 0;

	while (column < table->column_count && !(table->columns[column].hints & hint))
		column++;
	return column;
}

static bool has_weighted_stacks(const struct table *table)
{
	return column_with(table, COLUMN_STACK) < table->column_count &&
	       column_with(table, COLUMN_WEIGHT) < table->column_count;
}

static void open_folded(void *state, const struct document *document)
{
	((struct folded *)state)->out = document->out;
}

static void find_columns(void *state, const struct table *table)
{
	struct folded *folded = state;

	folded->stack = column_with(table, COLUMN_STACK);
	folded->weight = column_with(table, COLUMN_WEIGHT);
}

static void write_stack(void *state, const struct cell *cells)
{
	const struct folded *folded = state;
	double weight = round(cell_value(cells[folded->weight]));

	if (weight < 1 || cells[folded->stack].type != CELL_TEXT)
		return;
	AUTO_FREE char *stack = text_escaped(cells[folded->stack].text);
	fprintf(folded->out, "%s %.0f\n", stack, weight);
}

#define FOLDED_FORMAT                                                                                                  \
	.tables = TABLES_ONE, .accepts = has_weighted_stacks, .state_size = sizeof(struct folded),                     \
	.open = open_folded, .begin_table = find_columns, .row = write_stack

const struct format folded_format = {.name = "folded", .default_table = "ei.stacks", FOLDED_FORMAT};
const struct format folded_blocked_format = {.name = "folded-blocked", .default_table = "rc.stacks", FOLDED_FORMAT};
