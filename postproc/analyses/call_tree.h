/* Stacks merged by function into a tree. Stacks may be deeper than ours could go, so nothing that walks it recurses. */
#pragma once

#include "postproc/analyses/tally.h"
#include "postproc/pool.h"
#include "postproc/replay/model.h"

/* What a node's subject is. The tree's user may add roles of its own, from CALL_ROLES on. */
enum call_role {
	CALL_FUNCTION, /* a struct function */
	CALL_INLINED,  /* likewise */
	CALL_REMARK,   /* text, such as "[cut]" over the stacks that stop short */
	CALL_ROLES,
};

struct call {
	struct tally self;
	struct tally total; /* its `order` is the node's index */
	struct call *parent, *child, *sibling;
	const void *subject;
	unsigned role;
	unsigned depth; /* 1 for the root's children */
};

/* Where a stack leads from the trunk on which it was last climbed. */
struct branch {
	const struct call *trunk;
	struct call *call;
};

/* Empty when zeroed, and must not move once it has grown. */
struct call_tree {
	struct call root;
	struct pool calls;	   /* all but the root, callers before their callees */
	struct map later_children; /* most nodes have only one, which is found without this */
	VEC(struct branch) by_stack;
};

/* Finds or adds a child. */
struct call *call_tree_child(struct call_tree *tree, struct call *parent, unsigned role, const void *subject);

/* The same for a stack's functions in turn, giving the innermost. Climbs from one trunk are fastest together. */
struct call *call_tree_climb(struct call_tree *tree, struct call *trunk, const struct stack *stack);

/* Adds every `self` into the totals. Call it once, when the tree has grown. */
void call_tree_finish(struct call_tree *tree);

void call_tree_clear(struct call_tree *tree);
#define AUTO_CALL_TREE __attribute__((cleanup(call_tree_clear))) struct call_tree

static inline struct call *call_tree_at(const struct call_tree *tree, size_t index)
{
	return pool_at(&tree->calls, index, sizeof(struct call));
}

/* NULL unless it stands for one. */
static inline const struct function *call_function(const struct call *call)
{
	return call->role <= CALL_INLINED ? call->subject : NULL;
}

/* Of its function, or else its text. */
static inline const char *call_name(const struct call *call)
{
	return call_function(call) ? call_function(call)->name : call->subject;
}
