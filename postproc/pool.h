/* Many small objects of one size, which never move and are freed together. Each costs only its size. */
#pragma once

#include "formats/base/memory.h"

#define POOL_CHUNK 1024

/* Empty when zeroed. */
struct pool {
	VEC(char *) chunks;
	size_t count;
};

/* The object that was added after `index` others. */
static inline void *pool_at(const struct pool *pool, size_t index, size_t size)
{
	return pool->chunks.items[index / POOL_CHUNK] + index % POOL_CHUNK * size;
}

/* Adds a zeroed object. */
static inline void *pool_add(struct pool *pool, size_t size)
{
	if (pool->count % POOL_CHUNK == 0)
		*vec_add(&pool->chunks) = xcalloc(POOL_CHUNK, size);
	return pool_at(pool, pool->count++, size);
}

static inline void pool_clear(struct pool *pool)
{
	vec_for_each (chunk, &pool->chunks)
		free(*chunk);
	free(pool->chunks.items);
	*pool = (struct pool){0};
}
