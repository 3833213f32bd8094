/* Which tables a report has, given what was asked for and what the tapes hold. */
#pragma once

#include "postproc/replay/replay.h"
#include "postproc/report/request.h"

struct contents_item {
	const struct analysis *analysis;
	const struct table *table; /* NULL for an analysis that is needed only to judge --fail-over */
};

typedef VEC(struct contents_item) contents_list;

/* Lists them in order, or says why the tapes cannot give them. The caller frees the items, even on failure. */
int contents_choose(const struct request *request, const struct replay *replay, contents_list *contents,
		    struct error *err);
