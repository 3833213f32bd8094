/* The watched parts of one address space, each with the mapping that was last seen there. */
#pragma once

#include "bpf/abi/pr.h"
#include "formats/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum pr_backing {
	PR_ANONYMOUS,
	PR_PRIVATE_FILE, /* also assumed where the mapping is unknown */
	PR_SHARED,
};

struct pr_region {
	struct pr_span span; /* of whole pages */
	enum pr_backing backing;
	char *mapping;
	bool on_tape;
};

/* Sorted by address. No two overlap. */
typedef VEC(struct pr_region) pr_regions;
typedef VEC(struct pr_span) pr_spans;

/* The whole pages that hold `size` bytes at `address`. */
struct pr_span pr_pages_around(uint64_t address, uint64_t size);

/* Appends a span that starts no earlier than the last one, joining the two if they meet. */
void pr_spans_append(pr_spans *spans, struct pr_span span);

/* Watches `span`, and replaces whatever was recorded for it. Returns false if that changed nothing. */
bool pr_regions_set(pr_regions *regions, struct pr_span span, enum pr_backing backing, const char *mapping);

/* Labels the parts of `ranges` that the text of /proc/PID/maps has a mapping for, and returns whether it has any. */
bool pr_regions_label(pr_regions *regions, const pr_spans *ranges, FILE *maps);

/* The pages of one table that are watched, and which of those are not anonymous, or are shared. */
struct pr_masks {
	union pr_bits watched, file, shared;
};

struct pr_masks pr_regions_masks(const pr_regions *regions, uint64_t table_address);

/* Sets the bits of the pages of `span` that lie in the table at `table_address`. */
void pr_bits_add_span(union pr_bits *bits, uint64_t table_address, struct pr_span span);

/* Replaces `tables` with the whole tables that the regions lie in. */
void pr_regions_tables(const pr_regions *regions, pr_spans *tables);

/* A plan that covers `tables`. If they are more than a plan holds, the nearest ones are joined. */
struct pr_plan pr_plan_for(const pr_spans *tables);

void pr_regions_clear(pr_regions *regions);
