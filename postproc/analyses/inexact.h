/*
 * Marks the counts that are not exact, in every table on its way to a format. An analysis marks only what it knows
 * best: the rows that it estimated from weights.
 */
#pragma once

#include "postproc/analyses/analysis.h"

/* The table that is being written. Ready when zeroed. */
struct inexact {
	struct doubts doubts;
	struct rows format, marking;
	VEC(enum accuracy) columns;
	VEC(struct cell) cells;
	unsigned marked; /* a bit for each measure that it holds and that is not exact */
	bool has_rows;
};

/* Finds the scope's doubts in the first pass's events, whether they are selected or not. */
void inexact_take(struct scope *scope, const struct event *events, size_t count);

/* Returns where the rows of `format`'s table should go in its place, until inexact_end_table. */
struct rows *inexact_begin_table(struct inexact *inexact, struct scope *scope, const struct rows *format);

/* Adds a remark that says what the marks mean. */
void inexact_end_table(struct inexact *inexact);

void inexact_clear(struct inexact *inexact);
