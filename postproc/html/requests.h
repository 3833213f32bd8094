/* The requests that the page can open: each action's slowest, and the slowest in each cell of the heat maps. */
#pragma once

#include "postproc/html/latency.h"
#include "postproc/html/tables.h"

/* Empty when zeroed. */
struct requests {
	struct map slowest; /* by cohort */
	struct map by_cell;
	VEC(const struct kept_request *) listed;
};

/* Takes an entry in the pass that fills the heat maps, with the cell that it fell in. */
void requests_take(struct requests *requests, const struct event *event, const struct heat_cell *cell);

/* Chooses among them, after that pass. */
void requests_choose(struct requests *requests);

/* Adds the table "requests". */
void requests_write(const struct requests *requests, const struct scope *scope, struct page_tables *tables);

void requests_clear(struct requests *requests);
