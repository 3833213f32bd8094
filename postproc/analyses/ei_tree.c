/* EI's stacks: the call tree, its hot paths, folded stacks, and how many stacks were whole. */
#include "postproc/analyses/call_tree.h"
#include "postproc/analyses/heavy_paths.h"

#define MOST_PATH_ROWS 16
#define LEAST_PATH_SAMPLES 5 /* a path with fewer is chance */

static int by_total(const void *a, const void *b)
{
	return tally_compare(&(*(struct call *const *)a)->total, &(*(struct call *const *)b)->total);
}

/* Puts the heaviest first. */
static void sort_children(struct call *parent)
{
	VEC(struct call *) children = {0};

	if (!parent->child || !parent->child->sibling)
		return;
	for (struct call *child = TAKE(parent->child); child; child = child->sibling)
		*vec_add(&children) = child;
	sort_items(children.items, children.count, sizeof *children.items, by_total);
	while (children.count--) {
		children.items[children.count]->sibling = parent->child;
		parent->child = children.items[children.count];
	}
	free(children.items);
}

/* With `least`, nodes that weigh less may lack their callees. */
static void tree_build(struct call_tree *tree, const struct profile *profile, double least)
{
	AUTO_FREE const struct stack **shortened = least > 0 ? heavy_paths_shorten(profile, least) : NULL;

	for (size_t i = 0; i < profile->shares.count; i++) {
		const struct stack_share *share = &profile->shares.items[i];

		tally_merge(&call_tree_climb(tree, &tree->root, shortened ? shortened[i] : share->stack)->self,
			    share->tally);
	}
	call_tree_finish(tree);
	sort_children(&tree->root);
	for (size_t i = 0; i < tree->calls.count; i++)
		sort_children(call_tree_at(tree, i));
}

static bool weighs(const struct call *node, double least)
{
	return node && node->total.weight >= least;
}

/* The next node, depth first, that weighs at least `least`. */
static const struct call *next_node(const struct call *node, double least)
{
	if (weighs(node->child, least))
		return node->child;
	while (node && !weighs(node->sibling, least))
		node = node->parent;
	return node ? node->sibling : NULL;
}

/* clang-format off */
#define NODE_COLUMNS(inlined_heading, name, heading) \
	{"total_percent", "TOTAL%", 0}, \
	{"total_samples", "TOTAL", 0}, \
	{"percent", "SELF%", 0}, \
	{"samples", NULL, 0}, \
	{"module", "MODULE", 0}, \
	{"inlined", inlined_heading, COLUMN_SPARSE}, \
	{"depth", NULL, COLUMN_DEPTH}, \
	{name, heading, 0}
/* clang-format on */

static void add_node_row(struct rows *out, const struct call_tree *tree, const struct call *node, uint64_t depth,
			 const char *name)
{
	ROW(out, cell_percent(node->total.weight, tree->root.total.weight), cell_count(node->total.count),
	    cell_percent(node->self.weight, tree->root.total.weight), cell_count(node->self.count),
	    cell_text(call_function(node) ? call_function(node)->module->name : NULL),
	    cell_flag(node->role == CALL_INLINED), cell_count(depth), cell_text(name));
}

static const struct column tree_columns[] = {NODE_COLUMNS("INLINED", "function", "FUNCTION")};

static void tree_rows(void *state, struct rows *out)
{
	AUTO_CALL_TREE tree = {0};

	tree_build(&tree, state, 0);
	for (const struct call *node = tree.root.child; node; node = next_node(node, 0))
		add_node_row(out, &tree, node, node->depth - 1, call_name(node));
}

/* Whether all but less than `least` of the node's weight goes on to one callee, so that one row can stand for both. */
static bool passes_through(const struct call *node, double least)
{
	return call_function(node) && weighs(node->child, least) &&
	       node->total.weight - node->child->total.weight < least;
}

static size_t count_paths(const struct call_tree *tree, double least)
{
	size_t count = 0;

	for (const struct call *node = next_node(&tree->root, least); node; node = next_node(node, least))
		count += !passes_through(node, least);
	return count;
}

/* The calls that pass through to `last`: all of three or fewer, else the first and the last two. */
static char *spell_path(const struct call *last, double least)
{
	const struct call *first = last;

	while (passes_through(first->parent, least))
		first = first->parent;

	unsigned between = last->depth - first->depth;
	if (between == 0)
		return xstrdup(call_name(last));
	if (between == 1)
		return xasprintf("%s > %s", call_name(first), call_name(last));
	return xasprintf("%s > %s%s > %s", call_name(first), between > 2 ? "... > " : "", call_name(last->parent),
			 call_name(last));
}

static const struct column path_columns[] = {NODE_COLUMNS(NULL, "calls", "CALLS")};

static void path_rows(void *state, struct rows *out)
{
	AUTO_CALL_TREE tree = {0};
	unsigned percent = 1;

	tree_build(&tree, state, ((const struct profile *)state)->total.weight * percent / 100);
	if (tree.root.total.weight <= 0)
		return;
	while ((percent < 10 && tree.root.total.count * percent / 100 < LEAST_PATH_SAMPLES) ||
	       count_paths(&tree, tree.root.total.weight * percent / 100) > MOST_PATH_ROWS)
		percent++;

	double least = tree.root.total.weight * percent / 100;
	for (const struct call *node = next_node(&tree.root, least); node; node = next_node(node, least)) {
		uint64_t depth = 0;

		if (passes_through(node, least))
			continue;
		for (const struct call *above = node->parent; above->parent; above = above->parent)
			depth += !passes_through(above, least);
		AUTO_FREE char *calls = spell_path(node, least);
		add_node_row(out, &tree, node, depth, calls);
	}
	rows_remark(out, "Paths under %u%% are left out; --table ei.tree shows every call.", percent);
}

static const struct column cut_columns[] = {
	{"whole", "WHOLE", 0},
	{"cause", "CUT BY", COLUMN_SPARSE},
	SHARE_COLUMNS,
};

static void cut_rows(void *state, struct rows *out)
{
	const struct profile *profile = state;
	struct tally by_cause[CUT_LIMIT] = {0};
	double so_far = 0;

	vec_for_each (share, &profile->shares)
		tally_merge(&by_cause[share->stack->cut], share->tally);
	for (unsigned cut = 0; cut < CUT_LIMIT; cut++)
		if (by_cause[cut].count)
			ROW(out, cell_flag(cut == CUT_NONE), cell_text(stack_cut_name(cut)),
			    SHARE_CELLS(by_cause[cut], profile->total, so_far));
}

static const struct column stack_columns[] = {
	{"samples", "SAMPLES", COLUMN_TOTAL | COLUMN_WEIGHT},
	{"percent", "PCT", COLUMN_TOTAL},
	{"cpu_ns", NULL, 0},
	{"stack", "STACK", COLUMN_STACK | COLUMN_PROSE},
};

static void stack_rows(void *state, struct rows *out)
{
	const struct profile *profile = state;
	AUTO_MAP stacks = {0};

	vec_for_each (share, &profile->shares) {
		AUTO_FREE char *folded = stack_fold(share->stack);

		tally_add_text(&stacks, folded, share->tally);
	}

	AUTO_FREE void **ranked = tally_ranked(&stacks);
	ranked_for_each (struct tally, tally, ranked)
		ROW(out, cell_count(tally->count), cell_percent(tally->weight, profile->total.weight),
		    cell_sampled_cpu(*tally), cell_text(map_key(tally)));
}

static const struct table tables[] = {
	{
		.name = "ei.paths",
		.title = "EI: HOT CALL PATHS",
		.legend = "Callees are indented under their callers. A run of calls with no branch takes one row, "
			  "with its last call's figures.",
		TABLE_COLUMNS(path_columns),
		.brief_rows = MOST_PATH_ROWS,
		.rows = path_rows,
	},
	{.name = "ei.tree", .title = "EI: CALL TREE", TABLE_COLUMNS(tree_columns), .rows = tree_rows},
	{.name = "ei.stacks", .title = "EI: STACKS", TABLE_COLUMNS(stack_columns), .rows = stack_rows},
	{
		.name = "ei.unwinding",
		.title = "EI: WHOLE AND CUT STACKS",
		TABLE_COLUMNS(cut_columns),
		.brief_rows = CUT_LIMIT,
		.rows = cut_rows,
	},
};

const struct analysis ei_tree_report = {
	.collected_by = "ei",
	.state_size = sizeof(struct profile),
	.close = profile_clear,
	.listener = {.records = RECORD_BIT(RECORD_SAMPLE), .event = profile_take},
	ANALYSIS_TABLES(tables),
};
