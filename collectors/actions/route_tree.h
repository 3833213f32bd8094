/* What has been learned of a site's routes. Its paths are those that path_fold_ids writes. */
#pragma once

#include "collectors/actions/segments.h"
#include "formats/base/map.h"

/* ":id" is longer than the shortest segments. */
#define ROUTE_SIZE (PATH_SIZE + PATH_DEEPEST * sizeof SEGMENT_ID)

/* Empty when zeroed. */
struct route_tree {
	struct map routes;  /* each start of a path whose last segment is a route */
	struct map crowded; /* from each start of a path that a crowd follows, to when that was last so */
	struct map slugged; /* each start of a path that a few slugs follow */
};

struct visit {
	const char *path;
	uint64_t requests;
	struct span segment; /* for route_tree_learn's own use */
};

/* Judges every place anew, and leaves `visits` in disorder. A crowd is remembered for a while after its paths go. */
void route_tree_learn(struct route_tree *tree, struct visit *visits, size_t count, uint64_t second);

/*
 * Writes the route of a path, which need not have been learned from. A segment that has not recurred may yet prove to
 * be one of a crowd, so unless this is the `last_word` the route ends there, in "/...". At the last word it is kept,
 * unless it is one of several slugs. Returns whether the route has an id that the path has not.
 */
bool route_tree_name(const struct route_tree *tree, const char *path, bool last_word, char out[static ROUTE_SIZE]);

void route_tree_clear(struct route_tree *tree);
