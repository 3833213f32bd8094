/*
 * Judges one place in the tree of paths: all the segments that have followed one route. A place is crowded if it has
 * met too many of them for a set of pages. Its values are then ids, but for those that stand out from the crowd.
 */
#pragma once

#include "collectors/actions/segments.h"

struct place_value {
	struct span text;
	uint64_t requests;
	uint64_t busiest; /* the requests for the most requested path through it */
	bool is_route;	  /* the verdict: it recurs, and is no id */
};

/* Sets each `is_route`, and returns whether the place is crowded. `sequel` is that of the segment before it. */
bool place_judge(enum sequel_kind sequel, struct place_value *values, size_t count);

/* Whether the values that have not recurred look like slugs, though they are too few to make the place crowded. */
bool place_has_slugs(enum sequel_kind sequel, const struct place_value *values, size_t count);

/* Whether a value could be a person's name or a token, so that it needs to recur before it is named. */
bool place_value_may_be_private(enum sequel_kind sequel, struct span text);
