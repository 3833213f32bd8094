/* Grows call trees, and adds them up. */
#include "postproc/analyses/call_tree.h"

static struct call *add_call(struct call_tree *tree, struct call *parent, unsigned role, const void *subject)
{
	struct call **link = parent->child ? &parent->child->sibling : &parent->child;
	struct call *call = pool_add(&tree->calls, sizeof *call);

	*call = (struct call){.total.order = tree->calls.count - 1,
			      .parent = parent,
			      .sibling = *link,
			      .subject = subject,
			      .role = role,
			      .depth = parent->depth + 1};
	return *link = call;
}

struct call *call_tree_child(struct call_tree *tree, struct call *parent, unsigned role, const void *subject)
{
	if (!parent->child)
		return add_call(tree, parent, role, subject);
	if (parent->child->subject == subject && parent->child->role == role)
		return parent->child;

	const void *key[] = {parent, KEY_NUMBER(role), subject};
	struct call **call = map_get(&tree->later_children, key, sizeof key, sizeof *call, NULL);
	if (!*call)
		*call = add_call(tree, parent, role, subject);
	return *call;
}

struct call *call_tree_climb(struct call_tree *tree, struct call *trunk, const struct stack *stack)
{
	VEC(const struct stack *) missing = {0};
	const struct stack *known = stack;
	bool cut = stack->cut;

	for (; known && vec_at(&tree->by_stack, known->index)->trunk != trunk; known = known->caller)
		*vec_add(&missing) = known;

	struct call *call = trunk;
	if (known)
		call = tree->by_stack.items[known->index].call;
	else if (cut)
		call = call_tree_child(tree, trunk, CALL_REMARK, STACK_CUT_MARK);
	while (missing.count) {
		const struct stack *next = missing.items[--missing.count];

		call = call_tree_child(tree, call, CALL_FUNCTION, next->frame->real.function);
		for (size_t i = next->frame->inlined_count; i-- > 0;)
			call = call_tree_child(tree, call, CALL_INLINED, next->frame->inlined[i].function);
		tree->by_stack.items[next->index] = (struct branch){trunk, call};
	}
	free(missing.items);
	return call;
}

static void drop_indexes(struct call_tree *tree)
{
	map_clear(&tree->later_children);
	free(TAKE(tree->by_stack.items));
}

void call_tree_finish(struct call_tree *tree)
{
	drop_indexes(tree);
	for (size_t i = tree->calls.count; i-- > 0;) {
		struct call *call = call_tree_at(tree, i);

		tally_merge(&call->total, call->self);
		tally_merge(&call->parent->total, call->total);
	}
}

void call_tree_clear(struct call_tree *tree)
{
	drop_indexes(tree);
	pool_clear(&tree->calls);
}
