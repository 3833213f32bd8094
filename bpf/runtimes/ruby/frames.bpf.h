/* Copies the current thread's Ruby frames, and says whether it collects garbage or waits for the interpreter's lock. */
#pragma once

#include "bpf/abi/ruby.h"
#include "bpf/runtimes/script.bpf.h"

/* glibc's vector of each module's thread-local block. */
#define GLIBC_TLS_VECTOR 8
#define GLIBC_TLS_ENTRY_BYTES 16

/* In an execution context. Its frames are an array at the top of its stack, the innermost lowest. */
#define RUBY_CONTEXT_STACK 0
#define RUBY_CONTEXT_STACK_WORDS 8
#define RUBY_CONTEXT_FRAME 16
#define RUBY_CONTEXT_THREAD 48

#define RUBY_FRAME_INSTRUCTION 0
#define RUBY_FRAME_SEQUENCE 16
#define RUBY_FRAME_ENVIRONMENT 32
#define RUBY_SEQUENCE_BODY 16

#define RUBY_OBJECT_BYTES (RUBY_OBJECT_WORDS * sizeof(__u64))
#define RUBY_ARRAY_OWN_ITEMS 16
#define RUBY_ARRAY_ITEMS 32

/* In the word that a frame's environment points at. */
#define RUBY_BEGINS_LOOP 0x20
#define RUBY_C_FRAME 0x80
#define RUBY_KIND_MASK 0x7fff0001
#define RUBY_KIND_DUMMY 0x79990001

/* In 3.1, a thread waits on one condition variable both for the lock and, with a way to be woken set, to sleep. */
#define RUBY_3_1_THREAD_RACTOR 24
#define RUBY_3_1_THREAD_CONDITION 120
#define RUBY_3_1_THREAD_WAKER 248
#define RUBY_3_1_RACTOR_LOCK 336
#define RUBY_3_1_LOCK_BYTES 184
#define CONDITION_BYTES 48

/* In script_walk's `own`. */
enum {
	RUBY_FRAMES_END,
	RUBY_INSTRUCTION, /* the rest are of the frame being visited */
	RUBY_SEQUENCE,
	RUBY_FLAGS,
	RUBY_PATH,
};

static __always_inline __u64 ruby_context(struct user_memory *memory, const struct ruby_settings *ruby)
{
	__u64 block = bpf_get_current_task_btf()->thread.fsbase;

	if (ruby->tls_index) {
		block = memory_word(memory, block + GLIBC_TLS_VECTOR);
		block = memory_word(memory, block + memory_word(memory, ruby->tls_index) * GLIBC_TLS_ENTRY_BYTES);
		block += memory_word(memory, ruby->tls_index + sizeof(__u64));
	}
	return memory_word(memory, block + ruby->tls_offset);
}

static __always_inline bool ruby_is_collecting(struct user_memory *memory, const struct ruby_settings *ruby)
{
	const __u64 heap = memory_word(memory, memory_word(memory, ruby->vm) + ruby->vm_heap);

	return memory_word(memory, heap + ruby->heap_flags) & ruby->collecting_mask;
}

static __always_inline bool ruby_waits_for_lock(__u64 thread, __u64 futex)
{
	if (futex - thread - RUBY_3_1_THREAD_CONDITION < CONDITION_BYTES)
		return !user_word(thread + RUBY_3_1_THREAD_WAKER);
	return futex - user_word(thread + RUBY_3_1_THREAD_RACTOR) - RUBY_3_1_RACTOR_LOCK < RUBY_3_1_LOCK_BYTES;
}

/* A collection holds the lock throughout, so a thread that runs Ruby's own code meanwhile is the one that collects. */
static __always_inline void ruby_note_activity(struct runtime_words *words, const struct ruby_settings *ruby,
					       __u64 thread)
{
	const __u64 futex = current_futex();

	if (futex && ruby->is_3_1 && ruby_waits_for_lock(thread, futex))
		script_set_state(words, SCRIPT_WAITS_FOR_GIL);
	else if (ruby->vm && (long)user_registers()->orig_ax < 0 && ruby_is_collecting(&words->memory, ruby) &&
		 !user_word(thread + ruby->thread_blocking))
		script_set_state(words, SCRIPT_COLLECTS_GARBAGE);
}

/* A path is a string, or an array of the path as it was given and the real one. */
static __always_inline __u16 ruby_add_text(struct runtime_words *words, __u64 object, __u32 is_3_1, const bool is_path)
{
	__u64 string = object, bytes = 0;
	__u16 index = script_known_text(words, object);

	if (index)
		return index;
	const struct view *head = memory_view(&words->memory, object, RUBY_OBJECT_BYTES);

	if (is_path && head && (view_word(head, 0) & RUBY_TYPE_MASK) == RUBY_TYPE_ARRAY) {
		string = view_word(head, 0) & RUBY_FLAG_1 ? view_word(head, RUBY_ARRAY_OWN_ITEMS)
							  : user_word(view_word(head, RUBY_ARRAY_ITEMS));
		head = memory_view(&words->memory, string, RUBY_OBJECT_BYTES);
	}
	const __u64 text = head ? ruby_text((__u64[]){view_word(head, 0), 0, view_word(head, 16), view_word(head, 24)},
					    string, is_3_1, &bytes)
				: 0;

	return script_add_text(words, object, text, bytes, 0);
}

static long ruby_visit_frame(__u32 index, struct script_loop *loop)
{
	const struct ruby_settings *ruby = (const struct ruby_settings *)loop->given->own;
	struct runtime_words *words = loop->words;
	struct script_walk *walk = script_walk_of(words);
	struct script_call *call = &walk->call;
	const struct view *frame, *body;

	if (!script_may_step(words) ||
	    !(frame = script_view(words, walk->frame, RUBY_FRAME_ENVIRONMENT + sizeof(__u64))))
		return 1;
	walk->frame += ruby->frame_bytes;
	if (walk->frame >= walk->own[RUBY_FRAMES_END])
		walk->frame = 0;
	walk->own[RUBY_INSTRUCTION] = view_word(frame, RUBY_FRAME_INSTRUCTION);
	walk->own[RUBY_SEQUENCE] = view_word(frame, RUBY_FRAME_SEQUENCE);
	if (!walk->own[RUBY_INSTRUCTION] || !walk->own[RUBY_SEQUENCE])
		return 0;
	walk->own[RUBY_FLAGS] = memory_word(&words->memory, view_word(frame, RUBY_FRAME_ENVIRONMENT));
	if (walk->own[RUBY_FLAGS] & RUBY_C_FRAME || (walk->own[RUBY_FLAGS] & RUBY_KIND_MASK) == RUBY_KIND_DUMMY)
		return 0;

	*call = (struct script_call){
		.code = memory_word(&words->memory, walk->own[RUBY_SEQUENCE] + RUBY_SEQUENCE_BODY)};
	if (!(body = script_view(words, call->code, RUBY_BODY_BYTES)))
		return 1;
	call->position = (walk->own[RUBY_INSTRUCTION] - view_word(body, RUBY_BODY_INSTRUCTIONS)) / sizeof(__u64);
	call->line = view_word(body, RUBY_BODY_INSTRUCTIONS);
	walk->own[RUBY_PATH] = view_word(body, RUBY_BODY_PATH);
	call->function = ruby_add_text(words, view_word(body, RUBY_BODY_LABEL), ruby->is_3_1, false);
	call->file = ruby_add_text(words, walk->own[RUBY_PATH], ruby->is_3_1, true);
	script_add_call(words);
	if (walk->own[RUBY_FLAGS] & RUBY_BEGINS_LOOP)
		script_add_loop(words, 0);
	return 0;
}

GLOBAL ruby_begin(struct runtime_words *words, struct runtime_settings *given)
{
	if (!words || !given)
		return 0;
	const struct ruby_settings *ruby = (const struct ruby_settings *)given->own;
	struct script_walk *walk = script_begin(words);
	const __u64 address = ruby_context(&words->memory, ruby);
	const struct view *context =
		address ? memory_view(&words->memory, address, RUBY_CONTEXT_THREAD + sizeof(__u64)) : NULL;

	if (!context)
		return 0;
	const __u64 bottom = view_word(context, RUBY_CONTEXT_STACK), frame = view_word(context, RUBY_CONTEXT_FRAME);

	walk->own[RUBY_FRAMES_END] = bottom + view_word(context, RUBY_CONTEXT_STACK_WORDS) * sizeof(__u64);
	if (frame < bottom || frame >= walk->own[RUBY_FRAMES_END])
		return 0;
	walk->frame = frame;
	/* Every thread but the first keeps Ruby's stack, of a megabyte, within its own. */
	words->gap_start = bottom;
	words->gap_end = walk->own[RUBY_FRAMES_END];
	ruby_note_activity(words, ruby, view_word(context, RUBY_CONTEXT_THREAD));
	return 0;
}
