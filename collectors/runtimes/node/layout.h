/* Where a build of V8 keeps things. */
#pragma once

#include "formats/elf/extents.h"

#define V8_MOST_BYTECODES 256
#define V8_OPERAND_SCALES 3

/* Offsets in objects. V8's own v8dbg_ symbols lack many of them, and have some wrong. */
struct v8_layout {
	int major, minor;
	uint8_t function_shared;
	uint8_t shared_name, shared_script, shared_literal;
	uint8_t bytecode_positions, bytecode_start;
	/* The instructions follow a header. A Code describes them, or with no offset for that, the header does. */
	uint8_t header_bytes, header_code;
	uint8_t code_data, code_positions, code_size, code_flags;
	/* Indexes in optimised code's DeoptimizationData. */
	uint8_t data_literals, data_shared, data_inlined;
	bool positions_have_two_flags;
};

/* Numbers that vary with the options of the build, from its v8dbg_ symbols. */
struct v8_numbers {
	int32_t tagged_bytes, baseline_kind, scope_variables;
	int32_t script, shared, scope, debug_info, bytecode, code, instructions; /* instance types */
};

/* Addresses are the file's. */
struct v8_facts {
	int32_t major, minor;
	const struct v8_layout *layout; /* NULL if the version is unknown */
	struct v8_numbers numbers;
	struct extent code, builtins;
	struct extents work; /* functions, each with its enum activity */
	uint8_t bytecode_sizes[V8_OPERAND_SCALES * V8_MOST_BYTECODES];
	size_t bytecodes; /* 0 if their sizes are unknown */
};

/* The caller frees the result, and its `work`. */
struct v8_facts *v8_facts_read(struct image *image);

/* The versions of Node that have a layout, for messages. */
extern const char node_known_versions[];
