/* Judges a symbol in each process that had it, and keeps the strongest verdict. */
#include "postproc/analyses/pr/verdict.h"

#include <sys/param.h>

static void raise_verdict(struct judgement *judgement, enum verdict verdict, const char *reason)
{
	if (verdict <= judgement->verdict)
		return;
	judgement->verdict = verdict;
	judgement->reason = verdict == VERDICT_UNSURE ? reason : NULL;
}

/* Whether one whole page of the run, at its own size, lies between `start` and `end`. */
static bool owns_a_page(const struct page_run *run, uint64_t start, uint64_t end)
{
	uint64_t page = MAX(roundup(start, run->page_size), run->start - run->start % run->page_size);

	return page < run->end && page + run->page_size <= end;
}

/* Adds one process to the judgement, and to `marked` its runs that may have been accessed, from the symbol's page 0. */
static void judge_placement(const struct pr_model *model, const struct placement *placement,
			    struct judgement *judgement, page_runs *marked)
{
	const struct watched_space *space = placement->space;
	const struct symbol_watch *watch = pr_symbol_watch(model, placement, judgement->symbol);
	uint64_t start = placement->bias + judgement->symbol->displacement, end = start + judgement->symbol->size;
	uint64_t base = start - start % PR_TAPE_PAGE;
	bool settled = watch && watch->unbroken && !model->incomplete;
	const char *doubt = pr_space_doubt(model, space);
	page_runs runs = {0};

	pr_space_runs(model, space, base, roundup(end, PR_TAPE_PAGE), &runs);
	vec_for_each (run, &runs) {
		judgement->page_size = MAX(judgement->page_size, run->page_size);
		judgement->heat = MAX(judgement->heat, run->heat);
		if (run->state & PR_PAGE_ACCESSED) {
			judgement->first_seconds = fmin(judgement->first_seconds, pr_first_seconds(model, space, run));
			if (!settled)
				raise_verdict(judgement, owns_a_page(run, start, end) ? VERDICT_USED : VERDICT_UNSURE,
					      run->page_size > PR_TAPE_PAGE ? "shares a huge page" : "shares a page");
		} else if (!(run->state & PR_PAGE_UNSURE)) {
			continue;
		} else if (!settled) {
			raise_verdict(judgement, VERDICT_UNSURE, doubt ? doubt : "a page is unsure");
		}
		*vec_add(marked) = (struct page_run){run->start - base, run->end - base, .state = run->state};
	}
	free(runs.items);
	judgement->processes++;
	judgement->life_ns += space->watched_ns;
	if (!watch)
		return;
	judgement->watched = true;
	judgement->watched_ns += watch->unbroken ? space->watched_ns : MIN(watch->watched_ns, space->watched_ns);
	if (watch->hits)
		raise_verdict(judgement, VERDICT_USED, NULL);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct page_run *)a)->start, ((const struct page_run *)b)->start);
}

/* The pages in any of the sorted runs that have one of `states`. */
static uint64_t pages_in(const page_runs *runs, uint32_t states)
{
	uint64_t bytes = 0, reached = 0;

	vec_for_each (run, runs) {
		if (run->state & states && run->end > reached) {
			bytes += run->end - MAX(run->start, reached);
			reached = run->end;
		}
	}
	return bytes / PR_TAPE_PAGE;
}

struct judgement pr_judge(const struct pr_model *model, const struct watched_symbol *symbol)
{
	struct judgement judgement = {
		.symbol = symbol,
		.pages = howmany(symbol->displacement % PR_TAPE_PAGE + symbol->size, PR_TAPE_PAGE),
		.first_seconds = INFINITY,
	};
	page_runs marked = {0};

	vec_for_each (layout, &symbol->layouts)
		vec_for_each (placement, &(*layout)->placements)
			if ((*placement)->space->context)
				judge_placement(model, *placement, &judgement, &marked);
	sort_items(marked.items, marked.count, sizeof *marked.items, compare_starts);
	judgement.accessed = pages_in(&marked, PR_PAGE_ACCESSED);
	judgement.unsure = pages_in(&marked, PR_PAGE_ACCESSED | PR_PAGE_UNSURE) - judgement.accessed;
	free(marked.items);
	return judgement;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {"unused", "unsure", "used"};

	return names[verdict];
}
