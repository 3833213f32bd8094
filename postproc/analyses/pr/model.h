/* PR's records put together: the watched address spaces, the state of their pages, and the symbols that lie there. */
#pragma once

#include "formats/base/map.h"
#include "postproc/analyses/analysis.h"

/* Like pages, from `start` to `end`. */
struct page_run {
	uint64_t start, end;
	uint64_t page_size;
	uint32_t state; /* enum pr_page_state */
	uint32_t first_ms, heat;
};

typedef VEC(struct page_run) page_runs;

struct watched_region {
	uint64_t start, end;
	const char *mapping; /* NULL if none was seen */
};

struct watched_space {
	const struct context *context; /* NULL unless it is selected */
	uint64_t since;		       /* as in struct event */
	uint64_t watched_ns, unobserved_ns, doubts;
	bool ended;
	VEC(struct watched_region) regions;
	VEC(struct placement *) placements;
	struct map chunks; /* page_runs by address */
	void **ordered;	   /* the same, once all are read */
};

struct watched_symbol {
	const char *module, *name;
	uint64_t displacement, size;
	VEC(struct layout *) layouts; /* one for each run that watched it */
};

/* One module within one run. */
struct layout {
	VEC(struct watched_symbol *) symbols;
	VEC(struct placement *) placements;
};

struct placement {
	const struct watched_space *space;
	const struct layout *layout;
	uint64_t bias;
};

/* What --who did for a symbol in a space. */
struct symbol_watch {
	uint64_t watched_ns, hits;
	bool unbroken;
};

/* An instruction that touched a symbol. */
struct toucher {
	const char *module, *symbol;
	const struct frame *frame;
	uint64_t in_kernel, hits;
};

struct pass_times {
	uint64_t count, pages, most_pages, total_ns, least_ns, most_ns;
};

struct pr_model {
	const struct scope *scope;
	struct map texts, spaces, layouts, symbols, placements, watches;
	struct map touchers; /* struct toucher, by all but its hits */
	struct map passes;   /* struct pass_times by kind */
	bool incomplete;     /* records are missing, and any of them may have held an access */
};

#define PR_RECORDS                                                                                                     \
	(RECORD_BIT(RECORD_PR_SYMBOL) | RECORD_BIT(RECORD_PR_PLACEMENT) | RECORD_BIT(RECORD_PR_REGION) |               \
	 RECORD_BIT(RECORD_PR_PAGES) | RECORD_BIT(RECORD_PR_SPACE) | RECORD_BIT(RECORD_PR_INTERVAL) |                  \
	 RECORD_BIT(RECORD_PR_PASS) | RECORD_BIT(RECORD_PR_WATCH) | RECORD_BIT(RECORD_PR_HIT) |                        \
	 RECORD_BIT(RECORD_LOSS))

void pr_model_open(void *state, const struct scope *scope);
void pr_model_take(void *state, const struct event *event);
bool pr_model_end_pass(void *state);
void pr_model_close(void *state);

/* Why no page of the space can be called untouched, or NULL. */
const char *pr_space_doubt(const struct pr_model *model, const struct watched_space *space);

/* Replaces `runs` with those that make up the pages from `start` to `end`. The space's doubt makes them unsure. */
void pr_space_runs(const struct pr_model *model, const struct watched_space *space, uint64_t start, uint64_t end,
		   page_runs *runs);

/* NULL if --who never watched it there. */
const struct symbol_watch *pr_symbol_watch(const struct pr_model *model, const struct placement *placement,
					   const struct watched_symbol *symbol);

/* When an access was first seen, in seconds of the report. */
double pr_first_seconds(const struct pr_model *model, const struct watched_space *space, const struct page_run *run);
