/* Regroups the sums of stacks, heaviest first, so that a table which is cut loses what matters least. */
#include "postproc/html/code.h"

/* Its tally is of the samples in its own code. */
struct function_share {
	struct tally tally;
	double total_ns;		 /* with its callees */
	const struct stack_sum *counted; /* the last in `total_ns`, which recursion must not count again */
	const struct function *function;
	const char *action;
	size_t row; /* on the page, from 1; 0 if it is not there */
};

struct total {
	struct tally tally;
	double squared_weights;
};

struct waits {
	struct tally tally;
	bool estimated;
};

struct code {
	struct map totals;		   /* by action */
	struct map functions;		   /* by action and the function's names */
	struct map places;		   /* by function share and frame */
	struct map waits;		   /* by action, macro, and the names of a call site */
	VEC(struct function_share *) last; /* by function */
};

/* An address that no symbol covers means nothing in another build. */
static const char *build_of(const struct function *function)
{
	return function->named ? NULL : function->module->build_id;
}

static struct function_share *count_in_total(struct code *code, const struct function *function,
					     const struct stack_sum *sum)
{
	const char *action = sum->cohort->action;
	struct function_share **last = vec_at(&code->last, function->index);

	if (!*last || (*last)->action != action) {
		*last = tally_get(
			&code->functions,
			KEY(action, function->module->name, function->object, function->name, build_of(function)),
			sizeof **last);
		(*last)->function = function;
		(*last)->action = action;
	}
	if ((*last)->counted != sum)
		(*last)->total_ns += sum->tally.weight;
	(*last)->counted = sum;
	return *last;
}

static void take_samples(struct code *code, const struct stack_sum *sum)
{
	struct function_share *leaf = count_in_total(code, sum->stack->frame->real.function, sum);
	struct total *total = tally_add(&code->totals, KEY(sum->cohort->action), sizeof *total, sum->tally);

	total->squared_weights += sum->squared_weights;
	tally_merge(&leaf->tally, sum->tally);
	tally_add(&code->places, KEY(leaf, sum->stack->frame), sizeof(struct tally), sum->tally);
	for (const struct stack *at = sum->stack; at; at = at->caller) {
		count_in_total(code, at->frame->real.function, sum);
		for (size_t i = 0; i < at->frame->inlined_count; i++)
			count_in_total(code, at->frame->inlined[i].function, sum);
	}
}

static void take_waits(struct code *code, const struct stack_sum *sum)
{
	const struct source_line *site = &sum->stack->call_site->real;
	struct waits *waits = tally_add(
		&code->waits,
		KEY(sum->cohort->action, sum->macro, site->function->name, site->file, KEY_NUMBER(site->line)),
		sizeof *waits, sum->tally);

	waits->estimated |= sum->estimated;
}

static void write_totals(const struct code *code, struct page_tables *tables)
{
	static const struct column columns[] = {
		{.name = "action"}, {.name = "samples"}, {.name = "ns"}, {.name = "effective_samples"}};
	static const struct table table = {.name = "code.totals", TABLE_COLUMNS(columns)};
	AUTO_FREE void **ranked = tally_ranked(&code->totals);

	page_tables_begin(tables, &table);
	ranked_for_each (struct total, total, ranked)
		PAGE_ROW(tables, cell_text(tally_part(total, 0)), cell_count(total->tally.count),
			 cell_signed_ns(total->tally.weight),
			 cell_ratio(total->tally.weight * total->tally.weight, total->squared_weights));
	page_tables_end(tables);
}

static void write_functions(const struct code *code, struct page_tables *tables)
{
	static const struct column columns[] = {{.name = "action"},   {.name = "module"},  {.name = "object"},
						{.name = "function"}, {.name = "build"},   {.name = "samples"},
						{.name = "ns"},	      {.name = "total_ns"}};
	static const struct table table = {.name = "code.functions", TABLE_COLUMNS(columns)};
	AUTO_FREE void **ranked = tally_ranked(&code->functions);
	AUTO_MAP sampled = {0};

	page_tables_begin(tables, &table);
	ranked_for_each (struct function_share, share, ranked) {
		const struct function *function = share->function;
		const struct tally_key key = KEY(function->module->name, function->object, function->name);

		/* A function with no sample of its own has no listing, but its total under each action adds up. */
		if (share->tally.count)
			tally_get(&sampled, key, sizeof(struct tally));
		if (tally_find(&sampled, key) &&
		    PAGE_ROW(tables, cell_text(share->action), cell_text(function->module->name),
			     cell_text(function->object), cell_text(function->name), cell_text(build_of(function)),
			     cell_count(share->tally.count), cell_signed_ns(share->tally.weight),
			     cell_signed_ns(share->total_ns)))
			share->row = tables->kept;
	}
	page_tables_end(tables);
}

static void write_places(const struct code *code, struct page_tables *tables, struct sources *sources)
{
	static const struct column columns[] = {
		{.name = "function_row"}, {.name = "file"},	   {.name = "line"},  {.name = "inlined"},
		{.name = "displacement"}, {.name = "instruction"}, {.name = "build"}, {.name = "samples"}};
	static const struct table table = {.name = "code.places", TABLE_COLUMNS(columns)};
	AUTO_FREE void **ranked = tally_ranked(&code->places);

	page_tables_begin(tables, &table);
	ranked_for_each (struct tally, place, ranked) {
		const struct function_share *share = tally_part(place, 0);
		const struct frame *frame = tally_part(place, 1);
		const struct source_line *source = frame_source(frame);
		char build[sizeof "0123abcd"];

		snprintf(build, sizeof build, "%s", frame->module->build_id ?: "");
		if (share->row &&
		    PAGE_ROW(tables, cell_count(share->row - 1), cell_text(source->file), cell_nonzero_id(source->line),
			     cell_text(frame_inlined_name(frame)), cell_address(frame->displacement),
			     cell_text(frame->instruction), cell_text(build), cell_count(place->count)) &&
		    source->file && source->line)
			sources_want(sources, source->file, source->line);
	}
	page_tables_end(tables);
}

static void write_waits(const struct code *code, struct page_tables *tables)
{
	static const struct column columns[] = {{.name = "action"},   {.name = "macro"}, {.name = "function"},
						{.name = "file"},     {.name = "line"},	 {.name = "ns"},
						{.name = "estimated"}};
	static const struct table table = {.name = "code.waits", TABLE_COLUMNS(columns)};
	AUTO_FREE void **ranked = tally_ranked(&code->waits);

	page_tables_begin(tables, &table);
	ranked_for_each (struct waits, waits, ranked)
		PAGE_ROW(tables, cell_text(tally_part(waits, 0)), cell_text(tally_part(waits, 1)),
			 cell_text(tally_part(waits, 2)), cell_text(tally_part(waits, 3)),
			 cell_nonzero_id((uintptr_t)tally_part(waits, 4)), cell_signed_ns(waits->tally.weight),
			 cell_flag(waits->estimated));
	page_tables_end(tables);
}

void code_write(struct stack_sum *const *sums, struct page_tables *tables, struct sources *sources)
{
	struct code code = {0};

	for (; *sums; sums++) {
		if ((*sums)->layer == LAYER_CPU)
			take_samples(&code, *sums);
		else if ((*sums)->layer == LAYER_BLOCKED && !(*sums)->shared && is_transaction((*sums)->cohort->kind))
			take_waits(&code, *sums);
	}
	write_totals(&code, tables);
	write_functions(&code, tables);
	write_places(&code, tables, sources);
	write_waits(&code, tables);
	map_clear(&code.totals);
	map_clear(&code.functions);
	map_clear(&code.places);
	map_clear(&code.waits);
	free(code.last.items);
}
