/* How to get from a frame to its caller's: an image's call frame information (CFI), flattened for one address. */
#pragma once

#include "formats/elf/image.h"
#include "formats/elf/registers_x86_64.h"

#include <elfutils/libdw.h>

struct frame_expression {
	size_t count;
	Dwarf_Op operations[];
};

/* `base` + `offset`, or the value of `expression` if there is one; with `load`, the word at that address. */
struct frame_value {
	uint8_t target, base; /* REGISTER_ numbers */
	bool load;
	int32_t offset;
	struct frame_expression *expression;
};

enum frame_kind {
	FRAME_CALLED,
	FRAME_SIGNAL,	   /* the caller was interrupted, so its address is no return address */
	FRAME_OUTERMOST,   /* there is no caller */
	FRAME_OTHER_STACK, /* the caller is on a stack that no register leads to */
	FRAME_PARKED,	   /* the caller is a goroutine, which goes on from where its own record says */
	FRAME_SWITCHED,	   /* as FRAME_CALLED, but the caller may be on another stack, and so at a lower address */
	FRAME_ASSUMED,	   /* as FRAME_CALLED, but by convention and not from CFI: the result wants checking */
};

/* The first value is the CFA. Registers that no value targets keep theirs, but the stack pointer becomes the CFA. */
struct frame_rule {
	enum frame_kind kind;
	unsigned count;
	struct frame_value values[];
};

/* Takes over the values' expressions. */
struct frame_rule *frame_rule_new(enum frame_kind kind, const struct frame_value *values, unsigned count);
void frame_rule_free(struct frame_rule *rule);

struct frame_rules;

/* Reads .eh_frame, .debug_frame and Go's table. `image` must outlive the result. */
struct frame_rules *frame_rules_open(struct image *image);

/* The rule at `address`, which the caller frees; NULL if there is none. */
struct frame_rule *frame_rules_find(struct frame_rules *rules, uint64_t address);

void frame_rules_free(struct frame_rules *rules);
