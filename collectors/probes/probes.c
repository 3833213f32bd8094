/* Places the uprobes that a run needs. */
#include "collectors/analyses/analysis.h"

static int configure(struct collection *collection, void **state, struct error *err)
{
	(void)collection, (void)state, (void)err;
	return 0;
}

const struct analysis probes_analysis = {.name = "probes", .configure = configure};
