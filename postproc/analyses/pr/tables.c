/* PR's tables: which pages were accessed and when first, and which globals were never touched. */
#include "formats/base/clock.h"
#include "postproc/analyses/columns.h"
#include "postproc/analyses/pr/places.h"
#include "postproc/analyses/pr/verdict.h"

#include <inttypes.h>
#include <sys/param.h>

#define PAGES_PER_GIB (0x1p30 / PR_TAPE_PAGE)

static struct cell cell_heat(uint64_t heat)
{
	return heat ? cell_count(heat) : cell_null();
}

static const struct column process_columns[] = {
	{"pid", "PID", 0},
	{"program", "PROGRAM", 0},
	{"pages", "PAGES", COLUMN_TOTAL},
	{"pages_resident", "RESIDENT", COLUMN_TOTAL},
	{"pages_accessed", "ACCESSED", COLUMN_TOTAL},
	{"pages_unsure", "UNSURE", COLUMN_TOTAL},
	{"watched_ns", "WATCHED", 0},
	{"unobserved_ns", "UNOBSERVED", COLUMN_SPARSE},
	{"ended", "ENDED", COLUMN_SPARSE},
	{"doubt", "DOUBT", COLUMN_SPARSE},
};

static void process_rows(void *state, struct rows *out)
{
	const struct pr_model *model = state;
	space_list spaces = pr_selected_spaces(model);

	vec_for_each (item, &spaces) {
		const struct watched_space *space = *item;
		struct page_counts counts = pr_count_pages(model, space);

		ROW(out, cell_nonzero_id(space->context->pid), cell_text(space->context->cohort->program),
		    cell_count(counts.pages), cell_count(counts.resident), cell_count(counts.accessed),
		    cell_count(counts.unsure), cell_ns(space->watched_ns), cell_ns(space->unobserved_ns),
		    cell_flag(space->ended), cell_text(pr_space_doubt(model, space)));
	}
	if (spaces.count && model->scope->from)
		rows_remark(out, "Accesses count from the start of each watch, also those before --from.");
	free(spaces.items);
}

static const struct column symbol_columns[] = {
	{"module", "MODULE", COLUMN_GROUP},
	{"symbol", "SYMBOL", 0},
	{"displacement", "DISPLACEMENT", 0},
	{"size", "SIZE", COLUMN_TOTAL},
	{"pages", "PAGES", 0},
	{"page_size", "PAGE SIZE", COLUMN_COMMON},
	{"pages_accessed", "ACCESSED", 0},
	{"pages_unsure", "UNSURE", COLUMN_SPARSE},
	{"first_seconds", "FIRST S", COLUMN_SPARSE},
	{"heat", "HEAT", COLUMN_SPARSE},
	{"watched_percent", "WATCHED%", COLUMN_SPARSE},
	{"processes", "PROCESSES", COLUMN_COMMON},
	{"verdict", "VERDICT", 0},
	{"reason", "WHY UNSURE", COLUMN_SPARSE},
};

/* Unused symbols first, then used ones: the many unsure ones say least. */
static int compare_judgements(const void *left, const void *right)
{
	static const int rank[] = {[VERDICT_UNUSED] = 0, [VERDICT_USED] = 1, [VERDICT_UNSURE] = 2};
	const struct judgement *a = left, *b = right;
	const struct watched_symbol *x = a->symbol, *y = b->symbol;
	int order = compare_text(x->module, y->module) ?: COMPARE(rank[a->verdict], rank[b->verdict]);

	return order ?: COMPARE(y->size, x->size) ?: compare_text(x->name, y->name) ?: COMPARE(x->displacement, y->displacement);
}

static void symbol_rows(void *state, struct rows *out)
{
	const struct pr_model *model = state;
	VEC(struct judgement) judgements = {0};
	uint64_t verdicts[VERDICT_USED + 1] = {0};

	map_for_each (const struct watched_symbol, symbol, &model->symbols) {
		struct judgement judgement = pr_judge(model, symbol);

		if (judgement.processes)
			*vec_add(&judgements) = judgement;
	}
	sort_items(judgements.items, judgements.count, sizeof *judgements.items, compare_judgements);
	vec_for_each (row, &judgements) {
		verdicts[row->verdict]++;
		ROW(out, cell_text(row->symbol->module), cell_text(row->symbol->name),
		    cell_address(row->symbol->displacement), cell_bytes(row->symbol->size), cell_count(row->pages),
		    cell_bytes(row->page_size), cell_count(row->accessed), cell_count(row->unsure),
		    cell_real(row->first_seconds), cell_heat(row->heat),
		    row->watched ? cell_percent(row->watched_ns, row->life_ns) : cell_null(),
		    cell_count(row->processes), cell_text(verdict_name(row->verdict)), cell_text(row->reason));
	}
	if (judgements.count)
		rows_remark(out, "Symbols: %" PRIu64 " unused, %" PRIu64 " used, %" PRIu64 " unsure.%s",
			    verdicts[VERDICT_UNUSED], verdicts[VERDICT_USED], verdicts[VERDICT_UNSURE],
			    verdicts[VERDICT_UNSURE] && !map_count(&model->watches)
				    ? " To settle a small one, collect with --symbol NAME --who."
				    : "");
	free(judgements.items);
}

static const struct column page_columns[] = {
	{"pid", "PID", COLUMN_GROUP},
	{"address", "ADDRESS", 0},
	{"pages", "PAGES", 0},
	{"page_size", "PAGE SIZE", COLUMN_COMMON},
	{"mapping", "MAPPING", COLUMN_PATH},
	{"resident", "RESIDENT", 0},
	{"accessed", "ACCESSED", 0},
	{"first_seconds", "FIRST S", COLUMN_SPARSE},
	{"heat", "HEAT", COLUMN_SPARSE},
};

static struct cell cell_pages(const struct page_run *run)
{
	return cell_count(howmany(run->end - run->start, run->page_size));
}

static void page_rows(void *state, struct rows *out)
{
	space_list spaces = pr_selected_spaces(state);

	vec_for_each (space, &spaces) {
		located_runs located = pr_locate_runs(state, *space);

		vec_for_each (row, &located) {
			const struct page_run *run = &row->run;
			bool accessed = run->state & PR_PAGE_ACCESSED;

			ROW(out, cell_nonzero_id((*space)->context->pid), cell_address(run->start), cell_pages(run),
			    cell_bytes(run->page_size), cell_text(row->mapping),
			    cell_flag(run->state & PR_PAGE_RESIDENT),
			    run->state & PR_PAGE_UNSURE ? cell_null() : cell_flag(accessed),
			    accessed ? cell_real(pr_first_seconds(state, *space, run)) : cell_null(),
			    cell_heat(run->heat));
		}
		free(located.items);
	}
	free(spaces.items);
}

static const struct column heat_columns[] = {
	{"heat", "HEAT", COLUMN_BAR},
	{"pid", "PID", COLUMN_COMMON},
	{"address", "ADDRESS", 0},
	{"pages", "PAGES", 0},
	{"page_size", "PAGE SIZE", COLUMN_COMMON},
	{"mapping", "MAPPING", COLUMN_PATH},
	{"symbol", "LARGEST SYMBOL", COLUMN_SPARSE},
};

static int compare_heat(const void *left, const void *right)
{
	const struct located_run *a = left, *b = right;

	return COMPARE(b->run.heat, a->run.heat) ?: COMPARE(a->space->since, b->space->since) ?: COMPARE(a->run.start, b->run.start);
}

static void heat_rows(void *state, struct rows *out)
{
	space_list spaces = pr_selected_spaces(state);
	located_runs warm = {0};

	vec_for_each (space, &spaces) {
		located_runs located = pr_locate_runs(state, *space);

		vec_for_each (row, &located)
			if (row->run.heat)
				*vec_add(&warm) = *row;
		free(located.items);
	}
	sort_items(warm.items, warm.count, sizeof *warm.items, compare_heat);
	vec_for_each (row, &warm)
		ROW(out, cell_count(row->run.heat), cell_nonzero_id(row->space->context->pid),
		    cell_address(row->run.start), cell_pages(&row->run), cell_bytes(row->run.page_size),
		    cell_text(row->mapping), cell_text(pr_largest_symbol(row)));
	free(warm.items);
	free(spaces.items);
}

static const struct column working_set_columns[] = {
	{"seconds", "UNTIL S", 0},	   {"pid", "PID", COLUMN_COMMON},     {"span_ns", "INTERVAL", 0},
	{"pages_resident", "RESIDENT", 0}, {"pages_accessed", "ACCESSED", 0}, {"bytes", "WORKING SET", COLUMN_BAR},
};

static void working_set_row(void *state, const struct event *event, struct rows *out)
{
	const struct pr_model *model = state;
	const struct record_pr_interval *interval = &event->record->pr_interval;

	if (event->record->type == RECORD_PR_INTERVAL && event->selected)
		ROW(out, cell_ratio((int64_t)(event->time - model->scope->origin), NS_PER_SECOND),
		    cell_nonzero_id(event->context->pid), cell_ns(interval->span_ns), cell_count(interval->resident),
		    cell_count(interval->accessed), cell_bytes(interval->accessed * PR_TAPE_PAGE));
}

static const struct column who_columns[] = {
	{"symbol", "SYMBOL", COLUMN_GROUP},
	{"symbol_module", NULL, 0},
	{"module", "MODULE", 0},
	{"function", "FUNCTION", 0},
	{"displacement", "DISPLACEMENT", 0},
	{"instruction", "INSTRUCTION", 0},
	{"file", "SOURCE", COLUMN_PATH | COLUMN_SPARSE},
	{"line", "LINE", COLUMN_LINE | COLUMN_SPARSE},
	{"in_kernel", "BY KERNEL", COLUMN_SPARSE},
	{"hits", "HITS", COLUMN_TOTAL},
};

static int compare_touchers(const void *left, const void *right)
{
	const struct toucher *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_text(a->symbol, b->symbol) ?: compare_text(a->module, b->module);

	return order ?: COMPARE(b->hits, a->hits) ?: compare_frames(a->frame, b->frame) ?: COMPARE(a->in_kernel, b->in_kernel);
}

static void who_rows(void *state, struct rows *out)
{
	const struct pr_model *model = state;
	AUTO_FREE void **sorted = map_sorted(&model->touchers, compare_touchers);

	for (size_t i = 0; i < map_count(&model->touchers); i++) {
		const struct toucher *toucher = sorted[i];
		const struct frame *frame = toucher->frame;

		ROW(out, cell_text(toucher->symbol), cell_text(toucher->module), cell_text(frame->module->name),
		    cell_text(frame->real.function->name), cell_address(frame->displacement),
		    cell_text(frame->instruction), SOURCE_CELLS(frame_source(frame)), cell_flag(toucher->in_kernel),
		    cell_count(toucher->hits));
	}
}

static const struct column pass_columns[] = {
	{"kind", "KIND", 0},	  {"passes", "PASSES", 0}, {"pages", "MOST PAGES", 0}, {"min_ns", "MIN", 0},
	{"avg_ns", "AVERAGE", 0}, {"max_ns", "MAX", 0},	   {"ns_per_gib", NULL, 0},
};

static void pass_rows(void *state, struct rows *out)
{
	const struct pr_model *model = state;

	map_for_each (const struct pass_times, times, &model->passes)
		ROW(out, cell_text(map_key(times)), cell_count(times->count), cell_count(times->most_pages),
		    cell_ns(times->least_ns), cell_ns(times->total_ns / times->count), cell_ns(times->most_ns),
		    times->pages ? cell_signed_ns((double)times->total_ns / times->pages * PAGES_PER_GIB)
				 : cell_null());
}

static const struct table tables[] = {
	{
		.name = "pr.processes",
		.title = "PAGE RANGE ACCESSES BY PROCESS",
		.legend = "Watched pages of 4 KiB. An unsure page may have been accessed.",
		TABLE_COLUMNS(process_columns),
		.brief_rows = 20,
		.rows = process_rows,
	},
	{
		.name = "pr.symbols",
		.title = "USE OF GLOBALS",
		.legend = "Unused: no watched process touched it while it was watched. Used: a page that is wholly its "
			  "own was accessed, or a watchpoint caught an access.",
		TABLE_COLUMNS(symbol_columns),
		.brief_rows = 40,
		.rows = symbol_rows,
	},
	{
		.name = "pr.who",
		.title = "INSTRUCTIONS THAT TOUCH GLOBALS",
		.legend = "Watchpoints stop after a few hits in each turn, so the hits are a sample and not a "
			  "count of accesses.",
		TABLE_COLUMNS(who_columns),
		.brief_rows = 10,
		.rows = who_rows,
	},
	{
		.name = "pr.pages",
		.title = "PAGE MAP",
		.legend = "Runs of like pages. Where ACCESSED is neither yes nor no, they are unsure.",
		TABLE_COLUMNS(page_columns),
		.brief_rows = 30,
		.brief_groups = 4,
		.rows = page_rows,
	},
	{
		.name = "pr.heat",
		.title = "HOTTEST PAGES",
		.legend = "Heat is the number of intervals in which a page was accessed, and is approximate.",
		TABLE_COLUMNS(heat_columns),
		.brief_rows = 20,
		.rows = heat_rows,
	},
	{
		.name = "pr.working_set",
		.title = "WORKING SET OVER TIME",
		.legend = "The watched pages that were accessed in each interval, which is approximate.",
		TABLE_COLUMNS(working_set_columns),
		.brief_rows = 30,
		.stream = working_set_row,
	},
	{
		.name = "pr.passes",
		.title = "COST OF THE PASSES OVER PAGE TABLES",
		TABLE_COLUMNS(pass_columns),
		.brief_rows = 5,
		.rows = pass_rows,
	},
};

const struct analysis pr_report = {
	.collected_by = "pr",
	.state_size = sizeof(struct pr_model),
	.open = pr_model_open,
	.close = pr_model_close,
	.listener = {.records = PR_RECORDS, .unselected = true, .event = pr_model_take, .end_pass = pr_model_end_pass},
	ANALYSIS_TABLES(tables),
};
