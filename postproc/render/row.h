/* One row of a table, as the text report words it. The caller frees the text that these return. */
#pragma once

#include "postproc/table.h"

/* A cell with what its neighbours add to it: an indent from before, a line number from after. NULL is blank. */
char *row_spell_cell(const struct table *table, const struct cell *cells, size_t column, bool whole_paths);

/* Names the row's group; NULL if the table has none. */
char *row_spell_group(const struct table *table, const struct cell *cells);

/* Whether it is worth a place in the default report. */
bool row_is_telling(const struct table *table, const struct cell *cells);

/* Null, zero or false. */
bool cell_says_nothing(struct cell cell);

/* Adds "LABEL value" to `*text`, which may be NULL. The label may be empty. */
void append_labelled(char **text, const char *separator, const char *label, const char *value);

/* The cells of some rows, one row after another, with their own copies of text. Empty when zeroed. */
typedef VEC(struct cell) row_list;

void row_list_add(row_list *rows, const struct cell *cells, size_t count);
void row_list_clear(row_list *rows);
