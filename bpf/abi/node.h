/* What the collector and the kernel side tell each other about V8's frames. */
#pragma once

#include <linux/types.h>

/* What has been the same in every version. */
#define V8_TAG 1 /* added to the address of an object */
#define V8_MAP_TYPE 12
#define V8_SCRIPT_ID 64
#define V8_DEBUG_INFO_SCRIPT 24
#define V8_SMALL_INTEGER_SHIFT 32

struct node_settings {
	__u32 function_shared;		     /* offset in a JSFunction */
	__u32 shared_script, shared_literal; /* offsets in a SharedFunctionInfo */
	__u16 script_type, debug_info_type;
};

/* Garbage collection moves everything that describes a function, but these two numbers stay with it. */
struct node_identity {
	__u32 script; /* 0 for a function that is built in */
	__u32 literal;
};

/* A snapshot's words are the thread's id, which stands for its isolate, and then these, innermost first. */
struct node_call {
	__u64 fp;
	__u64 shared; /* where the SharedFunctionInfo was */
	struct node_identity identity;
};

#define NODE_CALL_WORDS (sizeof(struct node_call) / sizeof(__u64))

static inline int v8_is_object(__u64 word)
{
	return (word & 7) == V8_TAG && word >> 16 && !(word >> 47);
}
