/* The stretches of time that the kept entries took, which never overlap. Entries end in any order. */
#pragma once

#include "formats/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define SPAN_OPEN UINT64_MAX

struct span {
	uint64_t from, to;
};

/* Empty when zeroed. */
struct spans {
	VEC(struct span) taken; /* in order */
};

/* Adds the stretch unless it overlaps another, and returns whether it did. `to` may be SPAN_OPEN. */
bool spans_claim(struct spans *spans, uint64_t from, uint64_t to);

/* Ends the stretch that was claimed as open. */
void spans_close(struct spans *spans, uint64_t to);

void spans_clear(struct spans *spans);
