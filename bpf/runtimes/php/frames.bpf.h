/* Copies the current PHP frames. */
#pragma once

#include "bpf/abi/php.h"
#include "bpf/runtimes/script.bpf.h"

/* In zend_execute_data. */
#define PHP_FRAME_OPERATION 0
#define PHP_FRAME_FUNCTION 24
#define PHP_FRAME_FLAGS 40
#define PHP_FRAME_PREVIOUS 48
#define PHP_FRAME_BYTES 56
#define PHP_BEGINS_LOOP (1 << 17)

#define PHP_FUNCTION_NAME 8
#define PHP_FUNCTION_CLASS 16
#define PHP_CLASS_NAME 8
#define PHP_OPERATION_LINE 24

/* In script_walk's `own`, of the frame being visited. */
enum {
	PHP_OPERATION,
	PHP_FLAGS,
	PHP_FUNCTION,
	PHP_FRAME,
};

static __always_inline __u16 php_add_text(struct runtime_words *words, __u64 string)
{
	__u16 index = script_known_text(words, string);

	if (index || !string)
		return index;
	__u64 length = script_read_string(words, string)[PHP_STRING_LENGTH / sizeof(__u64)];
	return script_add_text(words, string, length ? string + PHP_STRING_TEXT : 0, length, 0);
}

/* 0 unless the operation is within `lines`, a function's first and last. */
static __always_inline __u32 php_line_of(__u64 operation, __u64 lines)
{
	__u32 line = user_word(operation + PHP_OPERATION_LINE);

	return line >= (__u32)lines && line <= lines >> 32 ? line : 0;
}

/* The loop keeps its frame and operation in two registers, and saves the operation only when it may be needed. */
static __always_inline __u32 php_current_line(const struct script_walk *walk, __u64 lines)
{
	const struct pt_regs *regs = user_registers();
	__u32 line = regs->r14 == walk->own[PHP_FRAME] ? php_line_of(regs->r15, lines) : 0;

	return line ?: php_line_of(walk->own[PHP_OPERATION], lines);
}

static long php_visit_frame(__u32 index, struct script_loop *loop)
{
	const struct php_settings *php = (const struct php_settings *)loop->given->own;
	struct runtime_words *words = loop->words;
	struct script_walk *walk = script_walk_of(words);
	struct script_call *call = &walk->call;

	if (!script_may_step(words) || !script_read_frame(words, PHP_FRAME_BYTES, false))
		return 1;
	walk->own[PHP_FRAME] = walk->frame;
	walk->frame = script_frame_field(walk, PHP_FRAME_PREVIOUS);
	walk->own[PHP_OPERATION] = script_frame_field(walk, PHP_FRAME_OPERATION);
	walk->own[PHP_FLAGS] = script_frame_field(walk, PHP_FRAME_FLAGS);
	walk->own[PHP_FUNCTION] = script_frame_field(walk, PHP_FRAME_FUNCTION);
	if (!walk->own[PHP_FUNCTION])
		return 0;
	/* An internal function's record is the shorter. */
	if (!script_read_object(words, walk->own[PHP_FUNCTION], PHP_FUNCTION_CLASS + sizeof(__u64)))
		return 1;

	*call = (struct script_call){.flags = script_field(walk, 0)};
	call->function = php_add_text(words, script_field(walk, PHP_FUNCTION_NAME));
	if (script_field(walk, PHP_FUNCTION_CLASS))
		call->scope = php_add_text(words, user_word(script_field(walk, PHP_FUNCTION_CLASS) + PHP_CLASS_NAME));
	if (call->flags == PHP_INTERNAL_FUNCTION) {
		script_add_call(words);
		return 0;
	}
	if (!script_read_object(words, walk->own[PHP_FUNCTION] + php->function_file, 2 * sizeof(__u64)))
		return 1;
	call->file = php_add_text(words, walk->object[0]);
	call->line = php_current_line(walk, walk->object[1]);
	script_add_call(words);
	if (walk->own[PHP_FLAGS] & PHP_BEGINS_LOOP)
		script_add_loop(words, 0);
	return 0;
}

GLOBAL php_begin(struct runtime_words *words, struct runtime_settings *given)
{
	if (words && given)
		script_begin(words)->frame = user_word(((const struct php_settings *)given->own)->current_frame);
	return 0;
}
