/* The page's flame graphs: for each action, call trees of CPU time, blocked time and idle time between entries. */
#pragma once

#include "formats/base/map.h"
#include "postproc/replay/model.h"

#include <stdio.h>

/* Empty when zeroed. */
struct flames {
	struct map sums; /* by kind of time, cohort, stack and macro */
};

/* Takes a sample or a wait. */
void flames_take(struct flames *flames, const struct event *event);

/* Writes them as a JSON object. Past a limit, a caller's lightest callees become one node that says so. */
void flames_write(const struct flames *flames, FILE *out);

void flames_clear(struct flames *flames);
