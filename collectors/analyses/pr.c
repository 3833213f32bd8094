/* PR: watches which pages are accessed. */
#include "collectors/analyses/analysis.h"

static int configure(struct collection *collection, void **state, struct error *err)
{
	(void)collection, (void)state, (void)err;
	return error_set(err, ENOSYS, "this build has no pr");
}

const struct analysis pr_analysis = {.name = "pr", .configure = configure};
