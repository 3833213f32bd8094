/* Orders and describes frames and stacks. */
#include "postproc/replay/model.h"

#include "formats/base/memory.h"

#include <string.h>

int compare_text(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

int compare_functions(const struct function *a, const struct function *b)
{
	if (a == b || !a || !b)
		return COMPARE(!a, !b);
	return compare_text(a->module->name, b->module->name)
		       ?: compare_text(a->name, b->name)
		       ?: compare_text(a->object, b->object)
		       ?: compare_text(a->module->build_id, b->module->build_id);
}

int compare_frames(const struct frame *a, const struct frame *b)
{
	if (a == b || !a || !b)
		return COMPARE(!a, !b);
	return compare_functions(a->real.function, b->real.function) ?: COMPARE(a->displacement, b->displacement) ?: COMPARE(a->real.line, b->real.line);
}

const char *stack_cut_name(unsigned cut)
{
	static const char *const names[CUT_LIMIT] = {
		[CUT_DEPTH] = "too deep",
		[CUT_BYTES] = "stack copy ended",
		[CUT_NO_RULE] = "no unwind rule",
		[CUT_NO_MAPPING] = "no mapping",
		[CUT_CALL_SITE] = "kept to the call site",
		[CUT_OTHER] = "other cause",
		[CUT_EMPTY] = "no frames",
		[CUT_ORPHANED] = "tape damage",
	};

	return cut < CUT_LIMIT ? names[cut] : NULL;
}

/* Writes `name` and a semicolon so that they end at `end`, and returns where they begin. */
static char *prepend_name(char *end, const char *name)
{
	*--end = ';';
	for (size_t i = strlen(name); i-- > 0;)
		*--end = name[i] == ';' ? ':' : name[i];
	return end;
}

char *stack_fold(const struct stack *stack)
{
	size_t size = stack->cut ? sizeof STACK_CUT_MARK : 0;

	for (const struct stack *at = stack; at; at = at->caller) {
		size += strlen(at->frame->real.function->name) + 1;
		for (size_t i = 0; i < at->frame->inlined_count; i++)
			size += strlen(at->frame->inlined[i].function->name) + 1;
	}

	char *text = xcalloc(size, 1), *start = text + size;
	for (const struct stack *at = stack; at; at = at->caller) {
		for (size_t i = 0; i < at->frame->inlined_count; i++)
			start = prepend_name(start, at->frame->inlined[i].function->name);
		start = prepend_name(start, at->frame->real.function->name);
	}
	if (stack->cut)
		prepend_name(start, STACK_CUT_MARK);
	text[size - 1] = '\0';
	return text;
}
