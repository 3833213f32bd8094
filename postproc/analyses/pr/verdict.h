/* Whether a data symbol was used, by the pages that it lies on and by what --who saw. */
#pragma once

#include "postproc/analyses/pr/model.h"

/* Among processes, the later one wins. */
enum verdict {
	VERDICT_UNUSED,
	VERDICT_UNSURE,
	VERDICT_USED,
};

/* Over all the selected processes that had the symbol. */
struct judgement {
	const struct watched_symbol *symbol;
	enum verdict verdict;
	const char *reason; /* why it is unsure */
	uint64_t processes;
	uint64_t pages, accessed, unsure; /* small pages; one counts if it was so in any process */
	uint64_t page_size;		  /* the largest under it */
	uint64_t heat;			  /* of its hottest page */
	double first_seconds;		  /* not finite if no page was accessed */
	uint64_t life_ns, watched_ns;	  /* the processes' time, and the part under --who's watchpoints */
	bool watched;
};

struct judgement pr_judge(const struct pr_model *model, const struct watched_symbol *symbol);

const char *verdict_name(enum verdict verdict);
