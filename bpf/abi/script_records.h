/*
 * The words that an interpreter appends to a snapshot: a header, then records, innermost frame first. Names cross the
 * ring as text, since code may be freed, and its address used again, before the collector could read them.
 */
#pragma once

#include <linux/types.h>

#define SCRIPT_TEXT_BYTES 512 /* a longer text is cut */

enum script_state {
	SCRIPT_CUT_DEPTH = 1 << 0, /* there was no room for the outer frames */
	SCRIPT_CUT_BYTES = 1 << 1, /* a frame could not be read */
	SCRIPT_COLLECTS_GARBAGE = 1 << 2,
	SCRIPT_WAITS_FOR_GIL = 1 << 3,
};

/* The header is one word: enum script_state, and above these bits the number of loops whose address is 0. */
#define SCRIPT_STATE_BITS 32

/* The low byte of a record's first word. */
enum script_record {
	SCRIPT_FRAME = 1,
	SCRIPT_TEXT,
	/* The rest of the word is the address of a string that was not resident, for the collector to read. */
	SCRIPT_ABSENT_TEXT,
	/*
	 * The frames since the last of these are run by one native call of the interpreter's loop. The rest of the word
	 * is an address in that call's part of the stack, or 0 if none is known.
	 */
	SCRIPT_LOOP,
};

#define SCRIPT_KIND_BITS 8

/* Its bytes follow, up to a whole word. */
struct script_text {
	__u8 kind;
	__u8 width; /* 0 for bytes as they are; else a character's size: 1, 2 or 4 */
	__u16 bytes;
	__u32 unused;
};

struct script_call {
	__u8 kind;
	__u8 flags;		     /* these, and the last three, mean what each runtime says */
	__u16 function, scope, file; /* the word at which an earlier text's record begins, or 0 */
	__u64 code;
	__u32 position, line;
};

#define SCRIPT_CALL_WORDS (sizeof(struct script_call) / sizeof(__u64))
