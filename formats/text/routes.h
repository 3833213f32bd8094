/* The patterns of --route, which have one syntax and one meaning in both programs. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/memory.h"

/* Empty when zeroed. */
struct routes {
	VEC(char *) patterns;
};

/* A pattern is a path. A segment that begins with ':' stands for any one, and a last one of '*' for all the rest. */
int routes_add(struct routes *routes, const char *pattern, struct error *err);

/* The first pattern that fits the `length` bytes of `path`, which has no query; or NULL. */
const char *routes_match(const struct routes *routes, const char *path, size_t length);

void routes_clear(struct routes *routes);
