/* JavaScript functions by their identities: names, files and lines. */
#pragma once

#include "collectors/runtimes/node/heap.h"

#define NO_POSITION (-1)
#define NOT_INLINED (-1)

/* Code from `offset` on came from this place in a function's source. */
struct point {
	int32_t offset;
	int32_t position;		  /* counts characters from the start of the script */
	int32_t inlined;		  /* which inlined call it is in */
	const struct script_frame *frame; /* made when first needed */
};

struct points {
	struct point *items; /* by offset */
	size_t count, room;
};

struct function {
	const struct script_frame *frame; /* with no line */
	const struct script *script;	  /* NULL if it is built in */
	struct points bytecode_points;
};

/* The function of a call in the current stack; NULL if it is new and has moved since. Valid until functions_clear. */
struct function *function_of_call(struct node *node, const struct node_call *call);

/* The function that a SharedFunctionInfo describes now, or NULL. */
struct function *function_at(struct node *node, uint64_t shared);

/* Whether the SharedFunctionInfo is still where the call saw it. */
bool call_is_in_place(struct node *node, const struct node_call *call);

/* `point` may be NULL. */
const struct script_frame *function_frame(struct node *node, const struct function *function, struct point *point);

/* Appends the entries of a table of source positions. */
void points_read(struct node *node, uint64_t table, struct points *points);

/* The point that a word of such a table stands for. */
struct point point_unpack(int32_t offset, uint64_t word);

/* The last one at or before `offset`, or NULL. */
struct point *points_find(const struct points *points, int64_t offset);

void functions_clear(struct node *node);
