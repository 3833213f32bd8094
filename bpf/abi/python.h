/* Where one CPython process keeps its state. In its script_call, `line` is the function's first line. */
#pragma once

#include "bpf/abi/python_tasks.h"

#define PYTHON_THREAD_NEXT 8
#define PYTHON_POINTER_TAGS 7UL

#define PYTHON_FRAME_WORDS 16 /* hold all that is read of a frame */
/* As much of a code object as holds all that is read of it. */
#define PYTHON_CODE_BYTES 144

/* The header that all strings have. */
#define PYTHON_STRING_BYTES 40
#define PYTHON_STRING_LENGTH 16
#define PYTHON_STRING_STATE 32
#define PYTHON_STATE_WIDTH(state) ((state) >> 2 & 7)
#define PYTHON_STATE_COMPACT 0x20
#define PYTHON_STATE_ASCII 0x40

/* Offsets, in bytes. */
struct python_layout {
	__u16 minor; /* the 11 of 3.11 */
	__u16 interpreter_next, interpreter_threads, interpreter_collecting;
	__u16 interpreter_gil; /* of a pointer; 0 where there is one GIL for all */
	__u16 thread_id, thread_frame, thread_context;
	__u16 frame_previous, frame_code, frame_instruction;
	__u16 frame_mark; /* the byte that tells which frames begin a native call; no field that is read lies beyond its
			     word */
	__u16 frame_generator; /* of what tells a generator's or a coroutine's frame, which lies last of those read for
				  that */
	__u16 code_first_line, code_file, code_name, code_lines, code_instructions;
	__u16 ascii_text, other_text; /* in a string */
};

struct python_settings {
	__u64 interpreters;  /* the address of the list's head */
	__u64 thread_key;    /* of the number of the pthread key that leads to each thread's state */
	__u64 gil;	     /* where there is one for all */
	__u64 running_tasks; /* before 3.14, asyncio's dictionary of them; 0 until it is found */
	struct python_types {
		__u64 code, context, function, method, tuple, dict, set, coroutine, generator, async_generator;
	} types;
	struct python_layout layout;
	struct python_task_layout tasks;
};

/* In bytes, from the first instruction. Just before that, in a frame that has yet to start, it is negative. */
static inline __u32 python_position(const struct python_layout *layout, __u64 code, __u64 instruction)
{
	if (layout->minor >= 11)
		return instruction - code - layout->code_instructions;
	return layout->minor == 10 ? 2 * instruction : instruction;
}

/* A string's characters, from its header. Returns false if it is no compact string, as names always are. */
static inline int python_text(const struct python_layout *layout, __u64 length, __u32 state, __u32 *offset,
			      __u64 *bytes, __u32 *width)
{
	*offset = state & PYTHON_STATE_ASCII ? layout->ascii_text : layout->other_text;
	*width = PYTHON_STATE_WIDTH(state);
	*bytes = length * *width;
	return (state & PYTHON_STATE_COMPACT) && (*width == 1 || *width == 2 || *width == 4);
}
