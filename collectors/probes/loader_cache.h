/* The dynamic loader's list of the system's libraries. */
#pragma once

#include <stddef.h>

/* Zeroed at first; it is read at the first look-up. */
struct loader_cache {
	char *bytes;
	size_t size;
};

/* The path of the x86-64 library called `name`, valid until the cache is cleared; or NULL. */
const char *loader_cache_find(struct loader_cache *cache, const char *name);

void loader_cache_clear(struct loader_cache *cache);
