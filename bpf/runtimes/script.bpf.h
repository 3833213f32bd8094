/* Writes an interpreter's frames as bpf/abi/script_records.h says. */
#pragma once

#include "bpf/abi/script_records.h"
#include "bpf/runtimes/runtime.bpf.h"

#define SCRIPT_KNOWN_TEXTS 32
#define SCRIPT_SHORT_TEXT_BYTES 128
#define SCRIPT_INDEX_BITS 16
#define SCRIPT_TEXT_WORDS (1 + SCRIPT_TEXT_BYTES / sizeof(__u64))
/* A frame, with three texts and the mark of a loop. */
#define SCRIPT_STEP_WORDS (SCRIPT_CALL_WORDS + 3 * SCRIPT_TEXT_WORDS + 1)
/* More than there is room for, unless most are passed over. */
#define SCRIPT_MOST_STEPS 4096
#define FUTEX_CALL 202

/* What a walk keeps in the scratch words. */
struct script_walk {
	__u64 known[SCRIPT_KNOWN_TEXTS]; /* a string's address, above the index of its record */
	struct script_call call;
	__u64 frame; /* the next to visit; 0 after the last */
	__u64 own[8];
};

_Static_assert(sizeof(struct script_walk) <= RUNTIME_SCRATCH_WORDS * sizeof(__u64), "it fits the scratch words");

/* What a loop's callback is given. */
struct script_loop {
	struct runtime_words *words;
	struct runtime_settings *given;
};

static __always_inline struct script_walk *script_walk_of(struct runtime_words *words)
{
	return (struct script_walk *)words->scratch;
}

static __always_inline struct script_walk *script_begin(struct runtime_words *words)
{
	struct script_walk *walk = script_walk_of(words);

	__builtin_memset(walk->known, 0, sizeof walk->known);
	walk->frame = 0;
	words->items[0] = 0;
	words->count = 1;
	return walk;
}

static __always_inline void script_set_state(struct runtime_words *words, enum script_state state)
{
	words->items[0] |= state;
}

/* As memory_view, for what a frame cannot do without. A failure cuts the stack. */
static __always_inline const struct view *script_view(struct runtime_words *words, __u64 address, __u64 bytes)
{
	const struct view *view = memory_view(&words->memory, address, bytes);

	if (!view)
		script_set_state(words, SCRIPT_CUT_BYTES);
	return view;
}

static __always_inline __u64 *script_next_record(struct runtime_words *words)
{
	return words->items + at_most(words->count, SNAPSHOT_MAX_WORDS - SCRIPT_TEXT_WORDS);
}

/* Copies characters to their place in the next record. */
GLOBAL script_copy_text(struct runtime_words *words, __u64 text, __u64 bytes)
{
	if (!words)
		return false;
	if (bytes > SCRIPT_SHORT_TEXT_BYTES)
		return !bpf_probe_read_user(script_next_record(words) + 1, at_most(bytes, SCRIPT_TEXT_BYTES),
					    (void *)text);
	const struct view *view = memory_view(&words->memory, text, (bytes + sizeof(__u64) - 1) & -sizeof(__u64));
	__u64 *to = script_next_record(words) + 1;

	if (!view)
		return false;
#pragma unroll
	for (__u32 i = 0; i < SCRIPT_SHORT_TEXT_BYTES / sizeof *to; i++) {
		if (i * sizeof *to >= bytes)
			break;
		to[i] = view_word(view, i * sizeof *to);
	}
	return true;
}

/* Whether there is a next frame, and room for it. */
static __always_inline bool script_may_step(struct runtime_words *words)
{
	if (!script_walk_of(words)->frame)
		return false;
	if (words->count <= SNAPSHOT_MAX_WORDS - SCRIPT_STEP_WORDS)
		return true;
	script_set_state(words, SCRIPT_CUT_DEPTH);
	return false;
}

/* Visits the frames, from the one that the runtime's NAME_begin found. */
static __always_inline void script_visit_frames(struct script_loop *loop, long (*visit)(__u32, struct script_loop *))
{
	bpf_loop(SCRIPT_MOST_STEPS, visit, loop, 0);
	/* Frames that are passed over take no room, so a cycle of them ends only here. */
	if (script_walk_of(loop->words)->frame && !(loop->words->items[0] & SCRIPT_CUT_BYTES))
		script_set_state(loop->words, SCRIPT_CUT_DEPTH);
}

static __always_inline __u64 *script_known_slot(struct runtime_words *words, __u64 string)
{
	return &script_walk_of(words)->known[(string >> 4 ^ string >> 9) % SCRIPT_KNOWN_TEXTS];
}

/* The index of the record of a string that this snapshot already has, or 0. */
static __always_inline __u16 script_known_text(struct runtime_words *words, __u64 string)
{
	__u64 known = *script_known_slot(words, string);

	return known >> SCRIPT_INDEX_BITS == string ? (__u16)known : 0;
}

/* Adds the record of a string whose characters are at `text`, or with 0 for that, are out of reach. */
static __always_inline __u16 script_add_text(struct runtime_words *words, __u64 string, __u64 text, __u64 bytes,
					     __u32 width)
{
	const struct script_text head = {SCRIPT_TEXT, width, MIN(bytes, SCRIPT_TEXT_BYTES), 0};

	*script_known_slot(words, string) = string << SCRIPT_INDEX_BITS | words->count;
	*(struct script_text *)script_next_record(words) = head;

	const bool is_copied = text && script_copy_text(words, text, head.bytes);
	const __u64 index = words->count;

	if (is_copied)
		words->count += (head.bytes + sizeof(__u64) - 1) / sizeof(__u64);
	else
		*script_next_record(words) = string << SCRIPT_KIND_BITS | SCRIPT_ABSENT_TEXT;
	words->count++;
	return index;
}

/* Adds the walk's `call`. */
static __always_inline void script_add_call(struct runtime_words *words)
{
	struct script_call *call = (struct script_call *)runtime_add_words(words, SCRIPT_CALL_WORDS);

	if (!call)
		return;
	*call = script_walk_of(words)->call;
	call->kind = SCRIPT_FRAME;
}

static __always_inline void script_add_loop(struct runtime_words *words, __u64 address)
{
	__u64 *record = runtime_add_words(words, 1);

	if (!record)
		return;
	*record = address << SCRIPT_KIND_BITS | SCRIPT_LOOP;
	words->items[0] += (__u64)!address << SCRIPT_STATE_BITS;
}

/* The futex that the current thread is in a system call on, or 0. */
static __always_inline __u64 current_futex(void)
{
	const struct pt_regs *regs = user_registers();

	return regs->orig_ax == FUTEX_CALL ? regs->di : 0;
}
