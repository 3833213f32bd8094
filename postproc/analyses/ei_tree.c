/* EI's stacks: the call tree, its hot paths, folded stacks, and how many stacks were whole. */
#include "postproc/analyses/profile.h"

#define MOST_PATH_ROWS 16
#define LEAST_PATH_SAMPLES 5 /* a path with fewer is chance */

/* A function under one chain of callers. Stacks may be deeper than ours could go, so nothing here recurses. */
struct node {
	struct tally total;
	struct tally self;
	const struct function *function; /* NULL for the root, and for the parent of cut stacks */
	bool inlined;
	unsigned depth;
	struct node *parent, *child, *sibling; /* siblings are heaviest first */
};

struct tree {
	struct map nodes;
	VEC(struct node *) by_stack;
	struct node root;
};

static struct node *child_of(struct tree *tree, struct node *parent, const struct function *function, bool inlined)
{
	struct node *node = tally_get(&tree->nodes, KEY(parent, function, KEY_NUMBER(inlined)), sizeof *node);

	node->function = function;
	node->inlined = inlined;
	node->parent = parent;
	node->depth = parent->depth + 1;
	return node;
}

static struct node *node_of(struct tree *tree, const struct stack *stack)
{
	VEC(const struct stack *) missing = {0};
	const struct stack *known = stack;
	bool cut = stack->cut;

	for (; known && !*vec_at(&tree->by_stack, known->index); known = known->caller)
		*vec_add(&missing) = known;

	struct node *node = &tree->root;
	if (known)
		node = tree->by_stack.items[known->index];
	else if (cut)
		node = child_of(tree, node, NULL, false);
	while (missing.count) {
		const struct stack *next = missing.items[--missing.count];

		node = child_of(tree, node, next->frame->real.function, false);
		for (size_t i = next->frame->inlined_count; i-- > 0;)
			node = child_of(tree, node, next->frame->inlined[i].function, true);
		tree->by_stack.items[next->index] = node;
	}
	free(missing.items);
	return node;
}

static void tree_build(struct tree *tree, const struct profile *profile)
{
	vec_for_each (share, &profile->shares) {
		struct node *leaf = node_of(tree, share->stack);

		tally_merge(&leaf->self, share->tally);
		for (struct node *node = leaf; node; node = node->parent)
			tally_merge(&node->total, share->tally);
	}

	AUTO_FREE void **ranked = tally_ranked(&tree->nodes);
	for (size_t i = map_count(&tree->nodes); i-- > 0;) {
		struct node *node = ranked[i];

		node->sibling = node->parent->child;
		node->parent->child = node;
	}
}

static void tree_clear(struct tree *tree)
{
	map_clear(&tree->nodes);
	free(tree->by_stack.items);
}

static bool weighs(const struct node *node, double least)
{
	return node && node->total.weight >= least;
}

/* The next node, depth first, that weighs at least `least`. */
static const struct node *next_node(const struct node *node, double least)
{
	if (weighs(node->child, least))
		return node->child;
	while (node && !weighs(node->sibling, least))
		node = node->parent;
	return node ? node->sibling : NULL;
}

static const char *name_of(const struct node *node)
{
	return node->function ? node->function->name : "[cut]";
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

static void add_node_row(struct rows *out, const struct tree *tree, const struct node *node, uint64_t depth,
			 const char *name)
{
	ROW(out, cell_percent(node->total.weight, tree->root.total.weight), cell_count(node->total.count),
	    cell_percent(node->self.weight, tree->root.total.weight), cell_count(node->self.count),
	    cell_text(node->function ? node->function->module->name : NULL), cell_flag(node->inlined),
	    cell_count(depth), cell_text(name));
}

static const struct column tree_columns[] = {NODE_COLUMNS("INLINED", "function", "FUNCTION")};

static void tree_rows(void *state, struct rows *out)
{
	__attribute__((cleanup(tree_clear))) struct tree tree = {0};

	tree_build(&tree, state);
	for (const struct node *node = tree.root.child; node; node = next_node(node, 0))
		add_node_row(out, &tree, node, node->depth - 1, name_of(node));
}

/* Whether all but less than `least` of the node's weight goes on to one callee, so that one row can stand for both. */
static bool passes_through(const struct node *node, double least)
{
	return node->function && weighs(node->child, least) && node->total.weight - node->child->total.weight < least;
}

static size_t count_paths(const struct tree *tree, double least)
{
	size_t count = 0;

	for (const struct node *node = next_node(&tree->root, least); node; node = next_node(node, least))
		count += !passes_through(node, least);
	return count;
}

/* The calls that pass through to `last`: all of three or fewer, else the first and the last two. */
static char *spell_path(const struct node *last, double least)
{
	const struct node *first = last;

	while (passes_through(first->parent, least))
		first = first->parent;

	unsigned between = last->depth - first->depth;
	if (between == 0)
		return xstrdup(name_of(last));
	if (between == 1)
		return xasprintf("%s > %s", name_of(first), name_of(last));
	return xasprintf("%s > %s%s > %s", name_of(first), between > 2 ? "... > " : "", name_of(last->parent),
			 name_of(last));
}

static const struct column path_columns[] = {NODE_COLUMNS(NULL, "calls", "CALLS")};

static void path_rows(void *state, struct rows *out)
{
	__attribute__((cleanup(tree_clear))) struct tree tree = {0};
	unsigned percent = 1;

	tree_build(&tree, state);
	if (tree.root.total.weight <= 0)
		return;
	while ((percent < 10 && tree.root.total.count * percent / 100 < LEAST_PATH_SAMPLES) ||
	       count_paths(&tree, tree.root.total.weight * percent / 100) > MOST_PATH_ROWS)
		percent++;

	double least = tree.root.total.weight * percent / 100;
	for (const struct node *node = next_node(&tree.root, least); node; node = next_node(node, least)) {
		uint64_t depth = 0;

		if (passes_through(node, least))
			continue;
		for (const struct node *above = node->parent; above->parent; above = above->parent)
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
