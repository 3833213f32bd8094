/*
 * The requests that the page can open: each action's slowest, and the slowest in each cell of the heat maps. All have
 * their summaries, and the slowest have their timelines too.
 */
#pragma once

#include "postproc/analyses/tail/evidence.h"
#include "postproc/html/latency.h"
#include "postproc/html/tables.h"

/* Empty when zeroed. */
struct requests {
	struct map slowest; /* by cohort */
	struct map by_cell;
	VEC(const struct kept_request *) listed;
	size_t timelines; /* the first so many of those have theirs */
	uint64_t records; /* of all the kinds that a timeline is made from */
	struct evidence evidence;
};

/* Takes each of EVIDENCE_RECORDS in the first pass, selected or not. */
void requests_count(struct requests *requests, const struct event *event);

/* Takes an entry in the pass that fills the heat maps, with the cell that it fell in. */
void requests_take(struct requests *requests, const struct event *event, const struct heat_cell *cell);

/* Chooses among them, after that pass. Returns whether `evidence` then needs passes of its own. */
bool requests_choose(struct requests *requests, const struct scope *scope);

/* Adds the tables "requests" and "requests.steps". */
void requests_write(const struct requests *requests, const struct scope *scope, struct page_tables *tables);

void requests_clear(struct requests *requests);
