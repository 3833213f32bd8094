/* Where a stack is, in the application's own terms. */
#pragma once

#include "postproc/replay/model.h"

struct site {
	const struct frame *frame;	/* the stack's call site */
	const struct source_line *line; /* the application's innermost there, which may be inlined */
	const char *library;		/* the library function that it called; NULL if none has a telling name */
};

struct site site_of(const struct stack *stack);

/* "commit_log (log.c:88)". With `inlined`, it begins from the site's inlined function. The caller frees it. */
char *site_describe(struct site site, bool inlined);

/* NULL for a stack that has no known frame. */
const struct stack *stack_if_known(const struct stack *stack);
