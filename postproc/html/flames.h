/* The page's flame graphs: for each action, call trees of CPU time, blocked time and idle time between entries. */
#pragma once

#include "postproc/html/stack_sums.h"

/* Writes a JSON object. Past a limit, a caller's lightest callees become one node that says so. */
void flames_write(struct stack_sum *const *sums, FILE *out);
