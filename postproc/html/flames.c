/* Adds up stacks, grows trees from them, and writes the trees' heaviest nodes. */
#include "postproc/html/flames.h"

#include "postproc/analyses/profile.h"
#include "postproc/html/data.h"

#include <inttypes.h>

#define MOST_NODES 50000

enum layer {
	LAYER_CPU,
	LAYER_BLOCKED,
	LAYER_IDLE,
	LAYERS,
};

static const char *const layer_names[LAYERS] = {"cpu", "blocked", "idle"};

/* What a node stands for. The first two are functions, and the others text. */
enum role {
	ROLE_FUNCTION,
	ROLE_INLINED,
	ROLE_PROGRAM,
	ROLE_MACRO,
	ROLE_REMARK,
};

/* The parts of a sum's key. */
enum {
	PART_LAYER,
	PART_COHORT,
	PART_STACK,
	PART_MACRO,
	PART_SHARED,
};

struct sum {
	struct tally tally; /* of samples or waits, and their nanoseconds */
	bool estimated;
};

/* A root stands for a layer and an action, and has no parent. */
struct node {
	struct tally self, total;
	struct tally left_out; /* of its callees */
	struct node *parent, *root;
	enum role role;
	const void *subject;
	enum layer layer; /* of a root */
	bool estimated;	  /* likewise */
	size_t number;	  /* on the page, from 1; 0 if it is left out */
};

/* Where a stack leads from the trunk on which it was last climbed. */
struct branch {
	const struct node *trunk;
	struct node *node;
};

struct forest {
	struct map nodes;
	VEC(struct node *) in_order; /* callers before their callees */
	VEC(struct branch) by_stack;
	double layer_weights[LAYERS];
	struct map names; /* tallies that count their number on the page */
};

void flames_take(struct flames *flames, const struct event *event)
{
	const struct record_wait *wait = event->record->type == RECORD_WAIT ? &event->record->wait : NULL;
	enum layer layer = !wait ? LAYER_CPU : wait->entry || wait->shared ? LAYER_BLOCKED : LAYER_IDLE;
	struct tally_key key = KEY(KEY_NUMBER(layer), event->context->cohort, event->stack, event->macro,
				   KEY_NUMBER(wait && wait->shared));
	struct sum *sum = tally_add(&flames->sums, key, sizeof *sum, wait ? wait_tally(wait) : sample_tally(event));

	sum->estimated |= !wait || wait_tally(wait).count != 1;
}

static struct node *add_node(struct forest *forest, struct tally_key key, struct node like)
{
	bool added;
	struct node *node = map_get(&forest->nodes, &key, sizeof key, sizeof *node, &added);

	if (added) {
		*node = like;
		node->root = like.parent ? like.parent->root : node;
		*vec_add(&forest->in_order) = node;
	}
	return node;
}

static struct node *child_of(struct forest *forest, struct node *parent, enum role role, const void *subject)
{
	return add_node(forest, KEY(parent, KEY_NUMBER(role), subject),
			(struct node){.parent = parent, .role = role, .subject = subject});
}

/* The node of the stack's innermost function. Stacks may be deeper than ours could go, so this does not recurse. */
static struct node *climb(struct forest *forest, struct node *trunk, const struct stack *stack)
{
	VEC(const struct stack *) missing = {0};
	const struct stack *known = stack;
	bool cut = stack->cut;

	for (; known && vec_at(&forest->by_stack, known->index)->trunk != trunk; known = known->caller)
		*vec_add(&missing) = known;

	struct node *node = trunk;
	if (known)
		node = forest->by_stack.items[known->index].node;
	else if (cut)
		node = child_of(forest, trunk, ROLE_REMARK, "[cut]");
	while (missing.count) {
		const struct stack *next = missing.items[--missing.count];

		node = child_of(forest, node, ROLE_FUNCTION, next->frame->real.function);
		for (size_t i = next->frame->inlined_count; i-- > 0;)
			node = child_of(forest, node, ROLE_INLINED, next->frame->inlined[i].function);
		forest->by_stack.items[next->index] = (struct branch){trunk, node};
	}
	free(missing.items);
	return node;
}

/* Brings each tree's sums together, so that `by_stack` mostly holds the tree that is growing. */
static int by_tree(const void *a, const void *b)
{
	const struct sum *x = *(void *const *)a, *y = *(void *const *)b;
	const struct cohort *of_x = tally_part(x, PART_COHORT), *of_y = tally_part(y, PART_COHORT);

	return COMPARE((uintptr_t)tally_part(x, PART_LAYER), (uintptr_t)tally_part(y, PART_LAYER))
		       ?: COMPARE(of_x->index, of_y->index) ?: COMPARE(x->tally.order, y->tally.order);
}

static void plant(struct forest *forest, const struct sum *sum)
{
	enum layer layer = (uintptr_t)tally_part(sum, PART_LAYER);
	const struct cohort *cohort = tally_part(sum, PART_COHORT);
	struct node *node = add_node(forest, KEY(NULL, KEY_NUMBER(layer), cohort->action),
				     (struct node){.subject = cohort->action, .layer = layer});

	node->estimated |= sum->estimated;
	node = child_of(forest, node, ROLE_PROGRAM, cohort->program ?: "[unknown]");
	if (tally_part(sum, PART_SHARED))
		node = child_of(forest, node, ROLE_REMARK, "[shared]");
	node = climb(forest, node, tally_part(sum, PART_STACK));
	if (tally_part(sum, PART_MACRO))
		node = child_of(forest, node, ROLE_MACRO, tally_part(sum, PART_MACRO));
	tally_merge(&node->self, sum->tally);
	forest->layer_weights[layer] += sum->tally.weight;
}

/* Between its share of its action and of all actions, since the page shows both. It is never above its caller's. */
static double importance(const struct forest *forest, const struct node *node)
{
	double scale = sqrt(node->root->total.weight * forest->layer_weights[node->root->layer]);

	return scale > 0 ? node->total.weight / scale : 0;
}

static int descending(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

/* Adds up the totals, and numbers the nodes that go on the page. */
static void prune(struct forest *forest)
{
	size_t count = forest->in_order.count, kept = 0;
	AUTO_FREE double *ranking = xcalloc(count, sizeof *ranking);

	for (size_t i = count; i-- > 0;) {
		struct node *node = forest->in_order.items[i];

		tally_merge(&node->total, node->self);
		if (node->parent)
			tally_merge(&node->parent->total, node->total);
	}
	for (size_t i = 0; i < count; i++)
		ranking[i] = importance(forest, forest->in_order.items[i]);
	sort_items(ranking, count, sizeof *ranking, descending);

	vec_for_each (at, &forest->in_order) {
		struct node *node = *at;

		if (!node->parent || count <= MOST_NODES || importance(forest, node) > ranking[MOST_NODES])
			node->number = ++kept;
		else
			tally_merge(&node->parent->left_out, node->total);
	}
}

static size_t name_number(struct forest *forest, enum role role, const void *subject)
{
	struct tally *name = tally_get(&forest->names, KEY(KEY_NUMBER(role), subject), sizeof *name);

	if (!name->count)
		name->count = map_count(&forest->names);
	return name->count - 1;
}

/* A root: its layer, its action and whether it is estimated. Others: their caller, name, own time and own count. */
static void write_node(struct forest *forest, const struct node *node, FILE *out)
{
	if (node->parent) {
		fprintf(out, "[%zu,%zu,%.0f,%" PRIu64 "]", node->parent->number - 1,
			name_number(forest, node->role, node->subject), node->self.weight, node->self.count);
	} else {
		fprintf(out, "[\"%s\",", layer_names[node->layer]);
		page_text(out, node->subject);
		fputs(node->estimated ? ",true]" : ",false]", out);
	}
}

static const char *kind_of(enum role role, const struct function *function)
{
	static const char *const text_kinds[] = {
		[ROLE_PROGRAM] = "program", [ROLE_MACRO] = "macro", [ROLE_REMARK] = "remark"};

	if (!function)
		return text_kinds[role];
	if (function->module->kind == MODULE_KERNEL)
		return "kernel";
	if (function->module->kind == MODULE_JIT)
		return "jit";
	return function->module->runtime || function->module->kind == MODULE_VDSO ? "runtime" : "application";
}

static void write_name(const struct tally *name, FILE *out)
{
	enum role role = (uintptr_t)tally_part(name, 0);
	const struct function *function = role <= ROLE_INLINED ? tally_part(name, 1) : NULL;

	putc('[', out);
	page_text(out, function ? function->name : tally_part(name, 1));
	fprintf(out, ",\"%s\",", kind_of(role, function));
	page_text(out, function ? function->module->name : NULL);
	fputs(role == ROLE_INLINED ? ",true]" : ",false]", out);
}

void flames_write(const struct flames *flames, FILE *out)
{
	AUTO_FREE void **sums = map_sorted(&flames->sums, by_tree);
	struct forest forest = {0};
	size_t nodes = 0, names = 0;

	for (size_t i = 0; i < map_count(&flames->sums); i++)
		plant(&forest, sums[i]);
	free(forest.by_stack.items);
	prune(&forest);

	fputs("{\"nodes\":[", out);
	vec_for_each (node, &forest.in_order) {
		if ((*node)->number) {
			page_comma(out, &nodes);
			write_node(&forest, *node, out);
		}
	}
	vec_for_each (node, &forest.in_order) {
		const struct node rest = {
			.self = (*node)->left_out, .parent = *node, .role = ROLE_REMARK, .subject = "[smaller calls]"};

		if ((*node)->number && rest.self.count) {
			page_comma(out, &nodes);
			write_node(&forest, &rest, out);
		}
	}
	fputs("],\n\"names\":[", out);
	map_for_each (struct tally, name, &forest.names) {
		page_comma(out, &names);
		write_name(name, out);
	}
	fputs("]}", out);

	map_clear(&forest.nodes);
	map_clear(&forest.names);
	free(forest.in_order.items);
}

void flames_clear(struct flames *flames)
{
	map_clear(&flames->sums);
}
