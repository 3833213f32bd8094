/*
 * Where one Ruby process keeps its state. In its script_call, `code` is an instruction sequence's body, `position`
 * counts words, and `line` is the low half of the address of the instructions, which tells a body from a later one in
 * its place.
 */
#pragma once

#include <linux/types.h>

/* How any object begins: its flags, its class, and for a string or an array, two words that say where its items are. */
#define RUBY_OBJECT_WORDS 5
#define RUBY_TYPE_MASK 0x1f
#define RUBY_TYPE_STRING 5
#define RUBY_TYPE_ARRAY 7
#define RUBY_FLAG_1 (1 << 13) /* a string's characters are outside it; an array's items are within it */

/* In a body. */
#define RUBY_BODY_INSTRUCTIONS 8
#define RUBY_BODY_PATH 64
#define RUBY_BODY_LABEL 80
#define RUBY_BODY_BYTES 88

struct ruby_settings {
	/*
	 * The thread's execution context is a thread-local variable. In a library, `tls_index` is the address of its
	 * module's number and its offset there, and `tls_offset` adds to that. In a program, it counts from the thread
	 * pointer, and `tls_index` is 0.
	 */
	__u64 tls_index, tls_offset;
	/* The way to the garbage collector's flags: the address of the pointer to the VM, then offsets. */
	__u64 vm;
	__u32 vm_heap, heap_flags, collecting_mask;
	__u32 thread_blocking; /* of the field that is set while the thread runs without the lock */
	__u32 frame_bytes;
	__u32 is_3_1;
};

/* Where the characters are of the string at `address`, which begins with `head`; 0 if it is no string. */
static inline __u64 ruby_text(const __u64 *head, __u64 address, __u32 is_3_1, __u64 *bytes)
{
	*bytes = head[2];
	if ((head[0] & RUBY_TYPE_MASK) != RUBY_TYPE_STRING)
		return 0;
	if (head[0] & RUBY_FLAG_1)
		return head[3];
	if (is_3_1)
		*bytes = head[0] >> 14 & 31;
	return address + (is_3_1 ? 16 : 24);
}
