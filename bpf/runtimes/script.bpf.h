/* Writes an interpreter's frames as bpf/abi/script_records.h says. */
#pragma once

#include "bpf/abi/script_records.h"
#include "bpf/runtimes/runtime.bpf.h"

#define SCRIPT_KNOWN_TEXTS 32
#define SCRIPT_OBJECT_WORDS 32
#define SCRIPT_WINDOW_WORDS 128
#define SCRIPT_STRING_WORDS 16
#define SCRIPT_LARGEST_HEADER 40 /* of a string */
#define SCRIPT_INDEX_BITS 16
#define SCRIPT_TEXT_WORDS (1 + SCRIPT_TEXT_BYTES / sizeof(__u64))
/* A frame, with three texts and the mark of a loop. */
#define SCRIPT_STEP_WORDS (SCRIPT_CALL_WORDS + 3 * SCRIPT_TEXT_WORDS + 1)
/* More than there is room for, unless most are passed over. */
#define SCRIPT_MOST_STEPS 4096
#define FUTEX_CALL 202

/* What a walk keeps in the scratch words. A read costs much the same whatever its size, so each takes in plenty. */
struct script_walk {
	__u64 known[SCRIPT_KNOWN_TEXTS]; /* a string's address, above the index of its record */
	__u64 object[SCRIPT_OBJECT_WORDS];
	__u64 window[SCRIPT_WINDOW_WORDS]; /* the frame being visited, and its neighbours */
	__u64 window_start, window_bytes, frame_in_window;
	__u64 string[SCRIPT_STRING_WORDS]; /* the latest string's header, and its first characters if they follow */
	__u64 string_start, string_bytes;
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
	walk->frame = walk->window_bytes = 0;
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

/*
 * Reads the first `bytes` of the walk's next frame, for script_frame_field, with as much of its page as lies towards
 * its callers. A failure cuts the stack.
 */
static __always_inline bool script_read_frame(struct runtime_words *words, __u64 bytes, const bool callers_are_above)
{
	struct script_walk *walk = script_walk_of(words);
	const __u64 frame = walk->frame;

	if (frame < walk->window_start || frame - walk->window_start + bytes > walk->window_bytes) {
		const __u64 beside = callers_are_above ? -(frame + bytes) % PAGE_BYTES : frame % PAGE_BYTES;

		walk->window_bytes = MIN(bytes + beside, sizeof walk->window);
		walk->window_start = callers_are_above ? frame : frame + bytes - walk->window_bytes;
		if (bpf_probe_read_user(walk->window, at_most(walk->window_bytes, sizeof walk->window),
					(void *)walk->window_start)) {
			script_set_state(words, SCRIPT_CUT_BYTES);
			return false;
		}
	}
	walk->frame_in_window = walk->frame - walk->window_start;
	return true;
}

static __always_inline __u64 script_frame_field(const struct script_walk *walk, __u32 offset)
{
	return walk->window[(walk->frame_in_window + offset) / sizeof(__u64) % SCRIPT_WINDOW_WORDS] >>
	       offset % sizeof(__u64) * 8;
}

/* Returns a string's first words, which are 0 if it cannot be read. */
static __always_inline const __u64 *script_read_string(struct runtime_words *words, __u64 string)
{
	struct script_walk *walk = script_walk_of(words);
	const __u64 bytes = SCRIPT_LARGEST_HEADER + -(string + SCRIPT_LARGEST_HEADER) % PAGE_BYTES;

	walk->string_start = string;
	walk->string_bytes = MIN(bytes, sizeof walk->string);
	bpf_probe_read_user(walk->string, at_most(walk->string_bytes, sizeof walk->string), (void *)string);
	return walk->string;
}

static __always_inline bool script_copy_text(const struct script_walk *walk, __u64 *to, __u64 text, __u64 bytes)
{
	const __u64 offset = text - walk->string_start;

	if (offset >= walk->string_bytes || offset + bytes > walk->string_bytes)
		return !bpf_probe_read_user(to, bytes, (void *)text);
	return !bpf_probe_read_kernel(to, bytes, (const char *)walk->string + offset % sizeof walk->string);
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

/* Adds the record of the string just read, whose characters are at `text`, or with 0 for that, are out of reach. */
static __always_inline __u16 script_add_text(struct runtime_words *words, __u64 string, __u64 text, __u64 bytes,
					     __u32 width)
{
	__u64 index = at_most(words->count, SNAPSHOT_MAX_WORDS - SCRIPT_TEXT_WORDS), *record = words->items + index;

	bytes = at_most(bytes, SCRIPT_TEXT_BYTES);
	if (text && script_copy_text(script_walk_of(words), record + 1, text, bytes)) {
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
