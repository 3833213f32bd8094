/* Arithmetic that cannot wrap around. */
#pragma once

#include <stdint.h>

static inline uint64_t least_of(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t greatest_of(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* `a` less `b`, or 0. */
static inline uint64_t excess_of(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}
