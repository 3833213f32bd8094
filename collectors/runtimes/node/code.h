/* The code that V8 has compiled, by address. It frees code and moves it, so what is known of it is checked often. */
#pragma once

#include "collectors/runtimes/node/functions.h"
#include "collectors/runtimes/way_out.h"

#define CODE_STAMP_WORDS 4

enum code_kind {
	CODE_GONE,
	CODE_OTHER, /* a regular expression, or a copy of the interpreter's entry */
	CODE_BASELINE,
	CODE_OPTIMISED,
};

struct inlined_call {
	const struct function *function; /* NULL if it could not be read */
	struct point call;		 /* in its caller */
};

struct code {
	struct extent instructions;
	enum code_kind kind;
	uint64_t object;		 /* its Code */
	const struct function *function; /* baseline code does not say, so this is NULL until a call shows it */
	struct points points;
	VEC(struct inlined_call) inlined;
	uint64_t stamp[CODE_STAMP_WORDS]; /* words that other code at its address would not have */
	uint64_t first_seen, checked_at;
};

/* An address in a builtin or in compiled code. */
struct v8_place {
	struct code *code;  /* NULL in a builtin, and where none was found */
	struct way_out way; /* of an interrupted frame */
	uint64_t studied_at;
};

/* Valid until codes_clear. */
struct v8_place *v8_place_find(struct node *node, const struct native_frame *frame);

/* Whether `code` is that of the call's function. */
bool code_runs(struct node *node, struct code *code, const struct node_call *call, const struct function *function);

/* Puts the function that the code runs, and those that were inlined at the frame's address. */
void code_put_frames(struct node *node, struct code *code, struct runtime_stack *stack);

void codes_clear(struct node *node);
