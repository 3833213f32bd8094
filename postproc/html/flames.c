/* Grows trees from the sums of stacks, and writes the trees' heaviest nodes. */
#include "postproc/html/flames.h"

#include "postproc/analyses/call_tree.h"
#include "postproc/html/data.h"

#include <inttypes.h>
#include <string.h>

#define MOST_NODES 50000

static const char *const layer_names[] = {"cpu", "blocked", "idle"};

/* The tree has a node for each layer, and under those one for each action, which the page takes for a root. */
enum role {
	ROLE_LAYER = CALL_ROLES,
	ROLE_ACTION,
	ROLE_PROGRAM,
	ROLE_MACRO,
};

struct forest {
	struct call_tree tree;
	struct map estimated; /* the actions' nodes that are */
	uint32_t *numbers;    /* by node: on the page, from 1; 0 if it is left out */
	struct map names;     /* by name_key, in the page's order */
};

struct name {
	struct tally tally;
	struct call call; /* one that has it */
};

static void plant(struct forest *forest, const struct stack_sum *sum)
{
	struct call_tree *tree = &forest->tree;
	const struct cohort *cohort = sum->cohort;
	struct call *call = call_tree_child(tree, &tree->root, ROLE_LAYER, layer_names[sum->layer]);

	call = call_tree_child(tree, call, ROLE_ACTION, cohort->action);
	if (sum->estimated)
		tally_get(&forest->estimated, KEY(call), sizeof(struct tally));
	call = call_tree_child(tree, call, ROLE_PROGRAM, cohort->program ?: "[unknown]");
	if (sum->shared)
		call = call_tree_child(tree, call, CALL_REMARK, "[shared]");
	call = call_tree_climb(tree, call, sum->stack);
	if (sum->macro)
		call = call_tree_child(tree, call, ROLE_MACRO, sum->macro);
	tally_merge(&call->self, sum->tally);
}

/*
 * A node's importance is between its share of its action and of all actions, since the page shows both. It is never
 * above its caller's. The caller frees the array.
 */
static double *weigh_nodes(const struct call_tree *tree)
{
	AUTO_FREE double *scales = xcalloc(tree->calls.count, sizeof *scales);
	double *importances = xcalloc(tree->calls.count, sizeof *importances);

	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct call *call = call_tree_at(tree, i);

		if (call->role == ROLE_ACTION)
			scales[i] = sqrt(call->total.weight * call->parent->total.weight);
		else if (call->role != ROLE_LAYER)
			scales[i] = scales[call->parent->total.order];
		importances[i] = scales[i] > 0 ? call->total.weight / scales[i] : 0;
	}
	return importances;
}

static int descending(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

/* The importance that a node must exceed to go on the page. */
static double find_threshold(const double *importances, size_t count)
{
	if (count <= MOST_NODES)
		return -1;

	AUTO_FREE double *ranking = memcpy(xcalloc(count, sizeof *ranking), importances, count * sizeof *ranking);
	sort_items(ranking, count, sizeof *ranking, descending);
	return ranking[MOST_NODES];
}

static void number_nodes(struct forest *forest)
{
	size_t count = forest->tree.calls.count;
	AUTO_FREE double *importances = weigh_nodes(&forest->tree);
	double threshold = find_threshold(importances, count);
	uint32_t kept = 0;

	forest->numbers = xcalloc(count, sizeof *forest->numbers);
	for (size_t i = 0; i < count; i++) {
		unsigned role = call_tree_at(&forest->tree, i)->role;

		if (role == ROLE_ACTION || (role != ROLE_LAYER && importances[i] > threshold))
			forest->numbers[i] = ++kept;
	}
}

static uint32_t number_of(const struct forest *forest, const struct call *call)
{
	return forest->numbers[call->total.order];
}

/* The page merges calls that have one name, and so two builds of one program. */
static struct tally_key name_key(const struct call *call)
{
	const struct function *function = call_function(call);

	if (!function || !function->named)
		return KEY(KEY_NUMBER(call->role), call->subject);
	return KEY(KEY_NUMBER(call->role), function->name, function->object, function->module->name);
}

/* A root: its layer, its action and whether it is estimated. Others: their caller, name, own time and own count. */
static void write_node(struct forest *forest, const struct call *call, FILE *out)
{
	if (call->role == ROLE_ACTION) {
		fprintf(out, "[\"%s\",", call_name(call->parent));
		page_text(out, call_name(call));
		fputs(tally_find(&forest->estimated, KEY(call)) ? ",true]" : ",false]", out);
		return;
	}

	struct name *name = tally_get(&forest->names, name_key(call), sizeof *name);
	name->call = *call;
	fprintf(out, "[%" PRIu32 ",%zu,%.0f,%" PRIu64 "]", number_of(forest, call->parent) - 1, name->tally.order - 1,
		call->self.weight, call->self.count);
}

/* A node that stands for those of its callees that are left out. */
static struct call smaller_calls(const struct forest *forest, struct call *parent)
{
	struct call rest = {.parent = parent, .role = CALL_REMARK, .subject = "[smaller calls]"};

	for (const struct call *child = parent->child; child; child = child->sibling)
		if (!number_of(forest, child))
			tally_merge(&rest.self, child->total);
	return rest;
}

static void write_nodes(struct forest *forest, FILE *out)
{
	size_t count = forest->tree.calls.count, written = 0;

	for (size_t i = 0; i < count; i++) {
		if (forest->numbers[i]) {
			page_comma(out, &written);
			write_node(forest, call_tree_at(&forest->tree, i), out);
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (!forest->numbers[i])
			continue;

		const struct call rest = smaller_calls(forest, call_tree_at(&forest->tree, i));
		if (rest.self.count) {
			page_comma(out, &written);
			write_node(forest, &rest, out);
		}
	}
}

static const char *kind_of(const struct call *call)
{
	static const char *const text_kinds[] = {
		[ROLE_PROGRAM] = "program", [ROLE_MACRO] = "macro", [CALL_REMARK] = "remark"};
	const struct function *function = call_function(call);

	if (!function)
		return text_kinds[call->role];
	if (function->module->kind == MODULE_KERNEL)
		return "kernel";
	if (function->module->kind == MODULE_JIT)
		return "jit";
	if (function->module->kind == MODULE_ACTIVITY)
		return "activity";
	if (function->module->kind == MODULE_SCRIPT)
		return "script";
	return function->module->runtime || function->module->kind == MODULE_VDSO ? "runtime" : "application";
}

static void write_name(const struct call *call, FILE *out)
{
	putc('[', out);
	page_text(out, call_name(call));
	fprintf(out, ",\"%s\",", kind_of(call));
	page_text(out, call_function(call) ? call_function(call)->module->name : NULL);
	fputs(call->role == CALL_INLINED ? ",true]" : ",false]", out);
}

void flames_write(struct stack_sum *const *sums, FILE *out)
{
	struct forest forest = {0};
	size_t names = 0;

	for (; *sums; sums++)
		plant(&forest, *sums);
	call_tree_finish(&forest.tree);
	number_nodes(&forest);

	fputs("{\"nodes\":[", out);
	write_nodes(&forest, out);
	fputs("],\n\"names\":[", out);
	map_for_each (struct name, name, &forest.names) {
		page_comma(out, &names);
		write_name(&name->call, out);
	}
	fputs("]}", out);

	call_tree_clear(&forest.tree);
	map_clear(&forest.estimated);
	map_clear(&forest.names);
	free(forest.numbers);
}
