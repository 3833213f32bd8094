/* EI in detail: samples by function, source line and instruction. */
#include "postproc/analyses/columns.h"
#include "postproc/analyses/profile.h"

struct function_share {
	struct tally self; /* in its own machine code, with whatever was inlined there */
	struct tally total;
	uint64_t inlined_samples;	   /* in its own source lines, where it was inlined into another */
	const struct stack_share *counted; /* the last stack in `total`, which recursion must not count again */
};

struct place_share {
	struct tally tally;
	const struct frame *frame;
};

struct function_shares {
	struct map shares;
	VEC(struct function_share *) by_index;
};

static struct function_share *count_in_total(struct function_shares *functions, const struct function *function,
					     const struct stack_share *stack)
{
	struct function_share **share = vec_at(&functions->by_index, function->index);

	if (!*share)
		*share = tally_get(&functions->shares, KEY(function), sizeof **share);
	if ((*share)->counted != stack)
		tally_merge(&(*share)->total, stack->tally);
	(*share)->counted = stack;
	return *share;
}

static void count_stack(struct function_shares *functions, const struct stack_share *share)
{
	const struct frame *leaf = share->stack->frame;

	tally_merge(&count_in_total(functions, leaf->real.function, share)->self, share->tally);
	if (leaf->inlined_count)
		count_in_total(functions, leaf->inlined->function, share)->inlined_samples += share->tally.count;
	for (const struct stack *at = share->stack; at; at = at->caller) {
		count_in_total(functions, at->frame->real.function, share);
		for (size_t i = 0; i < at->frame->inlined_count; i++)
			count_in_total(functions, at->frame->inlined[i].function, share);
	}
}

static int by_self_then_total(const void *a, const void *b)
{
	const struct function_share *x = *(void *const *)a, *y = *(void *const *)b;

	return COMPARE(y->self.weight, x->self.weight)
		       ?: COMPARE(y->total.weight, x->total.weight)
			  ?: compare_functions(tally_part(x, 0), tally_part(y, 0));
}

static const struct column function_columns[] = {
	FUNCTION_COLUMNS("OBJECT"),
	SHARE_COLUMNS,
	{"low", "LOW", 0},
	{"high", "HIGH", 0},
	{"total_samples", "TOTAL", 0},
	{"total_percent", "TOTAL%", 0},
	{"inlined_samples", "INLINED", COLUMN_SPARSE},
};

static void function_rows(void *state, struct rows *out)
{
	const struct profile *profile = state;
	struct function_shares functions = {0};
	double so_far = 0;

	vec_for_each (share, &profile->shares)
		count_stack(&functions, share);

	AUTO_FREE void **sorted = map_sorted(&functions.shares, by_self_then_total);
	for (size_t i = 0; i < map_count(&functions.shares); i++) {
		const struct function_share *share = sorted[i];
		const struct function *function = tally_part(share, 0);
		struct range range = profile_interval(profile, share->self.weight);

		ROW(out, FUNCTION_CELLS(function), SHARE_CELLS(share->self, profile->total, so_far),
		    cell_percent(range.low, 1), cell_percent(range.high, 1), cell_count(share->total.count),
		    cell_percent(share->total.weight, profile->total.weight), cell_count(share->inlined_samples));
	}
	map_clear(&functions.shares);
	free(functions.by_index.items);
}

static const struct column line_columns[] = {
	FUNCTION_COLUMNS(NULL),
	{"inlined", "INLINED", COLUMN_SPARSE},
	SOURCE_COLUMNS("SOURCE"),
	SHARE_COLUMNS,
};

static void line_rows(void *state, struct rows *out)
{
	const struct profile *profile = state;
	AUTO_MAP lines = {0};
	double so_far = 0;

	vec_for_each (share, &profile->shares) {
		const struct frame *frame = share->stack->frame;
		const struct source_line *source = frame_source(frame);
		struct tally_key key =
			KEY(frame->real.function, source->function, source->file, KEY_NUMBER(source->line));

		((struct place_share *)tally_add(&lines, key, sizeof(struct place_share), share->tally))->frame = frame;
	}

	AUTO_FREE void **ranked = tally_ranked(&lines);
	ranked_for_each (struct place_share, line, ranked)
		ROW(out, FUNCTION_CELLS(line->frame->real.function), cell_text(frame_inlined_name(line->frame)),
		    SOURCE_CELLS(frame_source(line->frame)), SHARE_CELLS(line->tally, profile->total, so_far));
}

static const struct column instruction_columns[] = {
	FUNCTION_COLUMNS(NULL), {"displacement", "DISP", 0}, {"instruction", "INSTRUCTION", COLUMN_SPARSE},
	{"inlined", NULL, 0},	SOURCE_COLUMNS("SOURCE"),    SHARE_COLUMNS,
};

static void instruction_rows(void *state, struct rows *out)
{
	const struct profile *profile = state;
	AUTO_MAP places = {0};
	double so_far = 0;

	vec_for_each (share, &profile->shares) {
		const struct frame *frame = share->stack->frame;
		struct tally_key key = KEY(frame->module, KEY_NUMBER(frame->displacement));

		((struct place_share *)tally_add(&places, key, sizeof(struct place_share), share->tally))->frame =
			frame;
	}

	AUTO_FREE void **ranked = tally_ranked(&places);
	ranked_for_each (struct place_share, place, ranked) {
		const struct frame *frame = place->frame;

		ROW(out, FUNCTION_CELLS(frame->real.function), cell_address(frame->displacement),
		    cell_text(frame->instruction), cell_text(frame_inlined_name(frame)),
		    SOURCE_CELLS(frame_source(frame)), SHARE_CELLS(place->tally, profile->total, so_far));
	}
}

static const struct table tables[] = {
	{
		.name = "ei.functions",
		.title = "EI: CPU BY FUNCTION",
		.legend = "SAMPLES and PCT are the function's own, and LOW to HIGH is PCT's 95% interval. "
			  "TOTAL includes all that it calls.",
		TABLE_COLUMNS(function_columns),
		.brief_rows = 15,
		.rows = function_rows,
	},
	{
		.name = "ei.lines",
		.title = "EI: CPU BY SOURCE LINE",
		TABLE_COLUMNS(line_columns),
		.brief_rows = 8,
		.rows = line_rows,
	},
	{
		.name = "ei.instructions",
		.title = "EI: CPU BY INSTRUCTION",
		.legend = "DISP is the address in the module, in hexadecimal. "
			  "A slow instruction's samples tend to land on the one after it.",
		TABLE_COLUMNS(instruction_columns),
		.brief_rows = 8,
		.rows = instruction_rows,
	},
};

const struct analysis ei_functions_report = {
	.collected_by = "ei",
	.state_size = sizeof(struct profile),
	.close = profile_clear,
	.listener = {.records = RECORD_BIT(RECORD_SAMPLE), .event = profile_take},
	ANALYSIS_TABLES(tables),
};
