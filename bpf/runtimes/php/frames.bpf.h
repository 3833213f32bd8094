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
	PHP_CLASS,
	PHP_FILE,
};

static __always_inline __u16 php_add_text(struct runtime_words *words, __u64 string)
{
	__u16 index = script_known_text(words, string);

	if (index || !string)
		return index;
	__u64 length = memory_word(&words->memory, string + PHP_STRING_LENGTH);
	return script_add_text(words, string, length ? string + PHP_STRING_TEXT : 0, length, 0);
}

/* 0 unless the operation is within `lines`, a function's first and last. */
static __always_inline __u32 php_line_of(struct runtime_words *words, __u64 operation, __u64 lines)
{
	__u32 line = memory_word(&words->memory, operation + PHP_OPERATION_LINE);

	return line >= (__u32)lines && line <= lines >> 32 ? line : 0;
}

/* The loop keeps its frame and operation in two registers, and saves the operation only when it may be needed. */
static __always_inline __u32 php_current_line(struct runtime_words *words, __u64 lines)
{
	const struct script_walk *walk = script_walk_of(words);
	const struct pt_regs *regs = user_registers();
	__u32 line = regs->r14 == walk->own[PHP_FRAME] ? php_line_of(words, regs->r15, lines) : 0;

	return line ?: php_line_of(words, walk->own[PHP_OPERATION], lines);
}

static long php_visit_frame(__u32 index, struct script_loop *loop)
{
	const struct php_settings *php = (const struct php_settings *)loop->given->own;
	struct runtime_words *words = loop->words;
	struct script_walk *walk = script_walk_of(words);
	struct script_call *call = &walk->call;
	const struct view *frame, *function, *source;

	if (!script_may_step(words) || !(frame = script_view(words, walk->frame, PHP_FRAME_BYTES)))
		return 1;
	walk->own[PHP_FRAME] = walk->frame;
	walk->frame = view_word(frame, PHP_FRAME_PREVIOUS);
	walk->own[PHP_OPERATION] = view_word(frame, PHP_FRAME_OPERATION);
	walk->own[PHP_FLAGS] = view_word(frame, PHP_FRAME_FLAGS);
	walk->own[PHP_FUNCTION] = view_word(frame, PHP_FRAME_FUNCTION);
	if (!walk->own[PHP_FUNCTION])
		return 0;
	/* An internal function's record is the shorter. */
	if (!(function = script_view(words, walk->own[PHP_FUNCTION], PHP_FUNCTION_CLASS + sizeof(__u64))))
		return 1;

	*call = (struct script_call){.flags = view_word(function, 0)};
	walk->own[PHP_CLASS] = view_word(function, PHP_FUNCTION_CLASS);
	call->function = php_add_text(words, view_word(function, PHP_FUNCTION_NAME));
	if (walk->own[PHP_CLASS])
		call->scope = php_add_text(words, memory_word(&words->memory, walk->own[PHP_CLASS] + PHP_CLASS_NAME));
	if (call->flags == PHP_INTERNAL_FUNCTION) {
		script_add_call(words);
		return 0;
	}
	if (!(source = script_view(words, walk->own[PHP_FUNCTION], php->function_file + 2 * sizeof(__u64))))
		return 1;
	walk->own[PHP_FILE] = view_word(source, php->function_file);
	call->line = php_current_line(words, view_word(source, php->function_file + sizeof(__u64)));
	call->file = php_add_text(words, walk->own[PHP_FILE]);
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
