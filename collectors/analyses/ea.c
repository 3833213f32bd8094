/* EA: traces caught entries. */
#include "collectors/analyses/analysis.h"

static int configure(struct collection *collection, void **state, struct error *err)
{
	(void)collection, (void)state, (void)err;
	return error_set(err, ENOSYS, "this build has no ea");
}

const struct analysis ea_analysis = {.name = "ea", .configure = configure};
