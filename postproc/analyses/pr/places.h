/* Where the watched pages lie: in which processes, mappings and symbols. */
#pragma once

#include "postproc/analyses/pr/model.h"

typedef VEC(const struct watched_space *) space_list;

/* The selected spaces in which something was watched, oldest first. The caller frees the items. */
space_list pr_selected_spaces(const struct pr_model *model);

/* Of small pages. */
struct page_counts {
	uint64_t pages, resident, accessed, unsure;
};

struct page_counts pr_count_pages(const struct pr_model *model, const struct watched_space *space);

/* A run with its place. It has grown to whole huge pages, where the watched range has only a part of one. */
struct located_run {
	struct page_run run;
	const struct watched_space *space;
	const char *mapping;
};

typedef VEC(struct located_run) located_runs;

/* All the space's runs, in order. The caller frees the items. */
located_runs pr_locate_runs(const struct pr_model *model, const struct watched_space *space);

/* The name of the watched symbol that takes most of the run, or NULL. */
const char *pr_largest_symbol(const struct located_run *located);
