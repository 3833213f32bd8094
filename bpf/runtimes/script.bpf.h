/* Writes an interpreter's frames as bpf/abi/script_records.h says. */
#pragma once

#include "bpf/abi/script_records.h"
#include "bpf/runtimes/runtime.bpf.h"

#define SCRIPT_KNOWN_TEXTS 32
#define SCRIPT_OBJECT_WORDS 32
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
	__u64 object[SCRIPT_OBJECT_WORDS];
	__u64 string[6];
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

/* Reads the first `bytes` of an object, for script_field. A failure cuts the stack. */
static __always_inline bool script_read_object(struct runtime_words *words, __u64 address, __u64 bytes)
{
	struct script_walk *walk = script_walk_of(words);

	if (!bpf_probe_read_user(walk->object, at_most(bytes, sizeof walk->object), (void *)address))
		return true;
	script_set_state(words, SCRIPT_CUT_BYTES);
	return false;
}

/* The word at `offset` in that object, shifted down so that a smaller field is in its low bits. */
static __always_inline __u64 script_field(const struct script_walk *walk, __u32 offset)
{
	return walk->object[offset / sizeof(__u64) % SCRIPT_OBJECT_WORDS] >> offset % sizeof(__u64) * 8;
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

/* Adds the record of `string`, whose characters are at `text`, or with 0 for that, are out of reach. */
static __always_inline __u16 script_add_text(struct runtime_words *words, __u64 string, __u64 text, __u64 bytes,
					     __u32 width)
{
	__u64 index = at_most(words->count, SNAPSHOT_MAX_WORDS - SCRIPT_TEXT_WORDS), *record = words->items + index;

	bytes = at_most(bytes, SCRIPT_TEXT_BYTES);
	if (text && !bpf_probe_read_user(record + 1, bytes, (void *)text)) {
		*(struct script_text *)record = (struct script_text){SCRIPT_TEXT, width, bytes, 0};
		words->count = index + 1 + (bytes + sizeof(__u64) - 1) / sizeof(__u64);
	} else {
		*record = string << SCRIPT_KIND_BITS | SCRIPT_ABSENT_TEXT;
		words->count = index + 1;
	}
	*script_known_slot(words, string) = string << SCRIPT_INDEX_BITS | index;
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

	if (record)
		*record = address << SCRIPT_KIND_BITS | SCRIPT_LOOP;
}

/* The futex that the current thread is in a system call on, or 0. */
static __always_inline __u64 current_futex(void)
{
	const struct pt_regs *regs = user_registers();

	return regs->orig_ax == FUTEX_CALL ? regs->di : 0;
}
