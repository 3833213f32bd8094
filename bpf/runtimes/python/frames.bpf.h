/* Copies the current thread's Python frames, and says whether it collects garbage or waits for the GIL. */
#pragma once

#include "bpf/abi/python.h"
#include "bpf/runtimes/script.bpf.h"

/* What has been the same in every version. */
#define PYTHON_THREAD_INTERPRETER 16
#define PYTHON_GIL_BYTES 208
#define PYTHON_GIL_HOLDER 8
#define PYTHON_GIL_LOCKED 16

#define PYTHON_CFRAME_CURRENT_3_11 8
#define PYTHON_CFRAME_PREVIOUS_3_11 16
#define PYTHON_OWNED_BY_LOOP 3 /* this owner, and those after it, have frames that only mark a native call */
#define PYTHON_MOST_THREADS 1024

/* glibc keeps the values of a thread's first keys in its control block, each after a sequence number. */
#define GLIBC_FIRST_KEYS 32
#define GLIBC_KEY_VALUES 0x318
#define GLIBC_KEY_BYTES 16

/* In script_walk's `own`. */
enum {
	PYTHON_SELF, /* what pthread_self returns */
	PYTHON_INTERPRETER,
	PYTHON_THREAD,
	PYTHON_CFRAME,
	PYTHON_MARK, /* these two are of the frame being visited */
	PYTHON_FILE,
};

static __always_inline const struct python_settings *python_settings_of(const struct script_loop *loop)
{
	return (const struct python_settings *)loop->given->own;
}

/* From what a thread's state points to, which in two versions is a record on the native stack. */
static __always_inline __u64 python_innermost_frame(const struct python_layout *layout, __u64 pointer)
{
	if (!pointer || (layout->minor != 11 && layout->minor != 12))
		return pointer;
	return user_word(pointer + (layout->minor == 11 ? PYTHON_CFRAME_CURRENT_3_11 : 0));
}

/* The state that the current thread has under Python's pthread key, if it runs on glibc. */
static __always_inline __u64 python_keyed_thread(const struct python_settings *python)
{
	const __u64 self = bpf_get_current_task_btf()->thread.fsbase;
	const __u32 key = (__u32)user_word(python->thread_key) % GLIBC_FIRST_KEYS;

	return user_word(self + GLIBC_KEY_VALUES + key * GLIBC_KEY_BYTES);
}

/* Starts the walk if the state at PYTHON_THREAD is the current thread's. A thread may have several, one in use. */
static __always_inline bool python_try_thread(struct script_walk *walk, const struct python_layout *layout)
{
	__u64 thread = walk->own[PYTHON_THREAD];

	if (!thread || user_word(thread + layout->thread_id) != walk->own[PYTHON_SELF])
		return false;
	walk->own[PYTHON_CFRAME] = user_word(thread + layout->thread_frame);
	walk->frame = python_innermost_frame(layout, walk->own[PYTHON_CFRAME]);
	return walk->frame;
}

static long python_search_threads(__u32 index, struct script_loop *loop)
{
	const struct python_layout *layout = &python_settings_of(loop)->layout;
	struct script_walk *walk = script_walk_of(loop->words);
	__u64 interpreter = walk->own[PYTHON_INTERPRETER];

	if (walk->own[PYTHON_THREAD]) {
		walk->own[PYTHON_THREAD] = user_word(walk->own[PYTHON_THREAD] + PYTHON_THREAD_NEXT);
	} else if (interpreter) {
		walk->own[PYTHON_THREAD] = user_word(interpreter + layout->interpreter_threads);
		walk->own[PYTHON_INTERPRETER] = user_word(interpreter + layout->interpreter_next);
	} else {
		return 1;
	}
	return python_try_thread(walk, layout);
}

/* The pthread key is the quick way. It fails under musl, and for a thread that serves several interpreters. */
static __always_inline bool python_find_thread(struct script_loop *loop)
{
	const struct python_settings *python = python_settings_of(loop);
	struct script_walk *walk = script_walk_of(loop->words);

	walk->own[PYTHON_SELF] = bpf_get_current_task_btf()->thread.fsbase;
	walk->own[PYTHON_THREAD] = python_keyed_thread(python);
	if (python_try_thread(walk, &python->layout))
		return true;
	walk->own[PYTHON_THREAD] = 0;
	walk->own[PYTHON_INTERPRETER] = user_word(python->interpreters);
	bpf_loop(PYTHON_MOST_THREADS, python_search_threads, loop, 0);
	return walk->frame;
}

static __always_inline __u64 python_gil(const struct python_settings *python, __u64 interpreter)
{
	return python->gil ?: user_word(interpreter + python->layout.interpreter_gil);
}

static __always_inline void python_note_activity(struct runtime_words *words, const struct python_settings *python)
{
	__u64 thread = script_walk_of(words)->own[PYTHON_THREAD];
	__u64 interpreter = user_word(thread + PYTHON_THREAD_INTERPRETER);
	__u64 gil = python_gil(python, interpreter);

	if (gil && current_futex() - gil < PYTHON_GIL_BYTES)
		script_set_state(words, SCRIPT_WAITS_FOR_GIL);
	else if ((__u32)user_word(interpreter + python->layout.interpreter_collecting) &&
		 user_word(gil + PYTHON_GIL_HOLDER) == thread && (__u32)user_word(gil + PYTHON_GIL_LOCKED))
		script_set_state(words, SCRIPT_COLLECTS_GARBAGE);
}

static __always_inline __u16 python_add_text(struct runtime_words *words, const struct python_layout *layout,
					     __u64 string)
{
	__u64 bytes = 0;
	__u16 index = script_known_text(words, string);
	__u32 offset, width = 0;

	if (index)
		return index;
	const struct view *header = memory_view(&words->memory, string, PYTHON_STRING_BYTES);
	const bool found = header && python_text(layout, view_word(header, PYTHON_STRING_LENGTH),
						 view_word(header, PYTHON_STRING_STATE), &offset, &bytes, &width);

	return script_add_text(words, string, found ? string + offset : 0, bytes, width);
}

static long python_visit_frame(__u32 index, struct script_loop *loop)
{
	const struct python_layout *layout = &python_settings_of(loop)->layout;
	struct runtime_words *words = loop->words;
	struct script_walk *walk = script_walk_of(words);
	struct script_call *call = &walk->call;
	const struct view *frame, *code;

	if (!script_may_step(words) || !(frame = script_view(words, walk->frame, (layout->frame_mark | 7) + 1)))
		return 1;
	walk->own[PYTHON_MARK] = (__u8)view_word(frame, layout->frame_mark);
	if (layout->minor >= 12 && walk->own[PYTHON_MARK] >= PYTHON_OWNED_BY_LOOP) {
		script_add_loop(words, walk->frame);
		walk->frame = view_word(frame, layout->frame_previous);
		return 0;
	}
	walk->frame = view_word(frame, layout->frame_previous);
	*call = (struct script_call){.code = view_word(frame, layout->frame_code) & ~PYTHON_POINTER_TAGS};
	call->position = python_position(layout, call->code, view_word(frame, layout->frame_instruction));
	if (!(code = script_view(words, call->code, PYTHON_CODE_BYTES)))
		return 1;
	call->line = view_word(code, layout->code_first_line);
	walk->own[PYTHON_FILE] = view_word(code, layout->code_file);
	call->function = python_add_text(words, layout, view_word(code, layout->code_name));
	call->file = python_add_text(words, layout, walk->own[PYTHON_FILE]);
	script_add_call(words);
	if (layout->minor < 11) {
		script_add_loop(words, 0);
	} else if (layout->minor == 11 && walk->own[PYTHON_MARK]) {
		script_add_loop(words, walk->own[PYTHON_CFRAME]);
		walk->own[PYTHON_CFRAME] =
			memory_word(&words->memory, walk->own[PYTHON_CFRAME] + PYTHON_CFRAME_PREVIOUS_3_11);
	}
	return 0;
}

GLOBAL python_begin(struct runtime_words *words, struct runtime_settings *given)
{
	struct script_loop loop = {words, given};

	if (!words || !given)
		return 0;
	script_begin(words);
	if (python_find_thread(&loop))
		python_note_activity(words, python_settings_of(&loop));
	return 0;
}
