/* Follows the frame pointers, and notes which function each of V8's frames runs, before a collection can move it. */
#pragma once

#include "bpf/abi/node.h"
#include "bpf/runtimes/runtime.bpf.h"

#define NODE_MOST_STEPS 2048
#define NODE_LARGEST_FRAME (1 << 20)
#define NODE_SEARCH_WORDS 40
#define NODE_MOST_SEARCHES 64
#define V8_ENTRY_MARKER 2
#define V8_LAST_MARKER 126
#define V8_LARGEST_EXIT_FRAME 512

/* The words about a frame pointer. In a frame that runs no function, a small even number says what kind it is. */
struct v8_frame {
	__u64 function_or_sp, context_or_marker, caller, return_address;
};

struct node_walk {
	__u64 fp, floor; /* the next frame, and the address below which all has been seen */
	__u64 script, script_id;
	__u64 searches, left_javascript;
	struct v8_frame frame;
	__u64 stack[NODE_SEARCH_WORDS];
};

_Static_assert(sizeof(struct node_walk) <= RUNTIME_SCRATCH_WORDS * sizeof(__u64), "the walk must fit");

struct node_loop {
	struct runtime_words *words;
	const struct node_settings *settings;
};

static __always_inline __u64 v8_field(struct node_loop *loop, __u64 object, __u32 offset)
{
	return v8_is_object(object) ? memory_word(&loop->words->memory, object - V8_TAG + offset) : 0;
}

static __always_inline __u32 node_script_id(struct node_loop *loop, __u64 script)
{
	const __u16 type = v8_field(loop, v8_field(loop, script, 0), V8_MAP_TYPE);

	if (type == loop->settings->debug_info_type)
		script = v8_field(loop, script, V8_DEBUG_INFO_SCRIPT);
	else if (type != loop->settings->script_type)
		return 0;
	return v8_field(loop, script, V8_SCRIPT_ID) >> V8_SMALL_INTEGER_SHIFT;
}

/* A native frame may hold what looks like a function, but the collector knows which frames are V8's. */
static __always_inline bool node_add_call(struct node_loop *loop, struct node_walk *walk)
{
	const struct node_settings *settings = loop->settings;
	const __u64 shared = v8_field(loop, walk->frame.function_or_sp, settings->function_shared);
	const __u64 script = v8_field(loop, shared, settings->shared_script);

	if (!script)
		return true;
	struct node_call *call = (void *)runtime_add_words(loop->words, NODE_CALL_WORDS);
	if (!call)
		return false;
	call->fp = walk->fp;
	call->shared = shared;
	call->identity.literal = v8_field(loop, shared, settings->shared_literal);
	if (script != walk->script)
		walk->script_id = node_script_id(loop, script);
	walk->script = script;
	call->identity.script = walk->script_id;
	return true;
}

static __always_inline bool node_leads_up(__u64 from, __u64 to)
{
	return to - from < NODE_LARGEST_FRAME && !(to & 7);
}

/*
 * libc, OpenSSL and others keep no frame pointer. So this looks for the frame through which JavaScript called them: it
 * has a marker, and saves the stack pointer below that. A global function, so that its loop is verified once.
 */
GLOBAL node_search_exit_frame(struct runtime_words *words)
{
	if (!words)
		return 0;
	struct node_walk *walk = (void *)words->scratch;

	if (walk->searches++ >= NODE_MOST_SEARCHES ||
	    bpf_probe_read_user(walk->stack, sizeof walk->stack, (void *)walk->floor))
		return 0;
	for (int i = 2; i < NODE_SEARCH_WORDS; i++) {
		const __u64 fp = walk->floor + i * sizeof(__u64);

		if (walk->stack[i - 1] <= V8_LAST_MARKER && fp - walk->stack[i - 2] < V8_LARGEST_EXIT_FRAME &&
		    node_leads_up(fp, walk->stack[i])) {
			walk->fp = walk->stack[i];
			walk->floor = fp;
			return 1;
		}
	}
	walk->floor += (NODE_SEARCH_WORDS - 2) * sizeof(__u64);
	walk->fp = 0;
	return 1;
}

static __always_inline bool node_read_frame(struct node_loop *loop, struct v8_frame *frame, __u64 fp)
{
	const struct view *view =
		memory_view(&loop->words->memory, fp - offsetof(struct v8_frame, caller), sizeof *frame);

	if (view)
		*frame = (struct v8_frame){view_word(view, 0), view_word(view, 8), view_word(view, 16),
					   view_word(view, 24)};
	return view;
}

static long node_visit_frame(__u32 index, struct node_loop *loop)
{
	struct node_walk *walk = (void *)loop->words->scratch;
	struct v8_frame *frame = &walk->frame;
	const __u64 fp = walk->fp;

	if (!node_leads_up(walk->floor, fp) || !node_read_frame(loop, frame, fp) ||
	    !node_leads_up(fp + sizeof(__u64), frame->caller) || !(frame->return_address >> 16) ||
	    frame->return_address - walk->floor < NODE_LARGEST_FRAME)
		return walk->left_javascript || !node_search_exit_frame(loop->words);
	if (v8_is_object(frame->context_or_marker) && !node_add_call(loop, walk))
		return 1;
	if (frame->context_or_marker == V8_ENTRY_MARKER && walk->script)
		walk->left_javascript = true;
	walk->floor = fp + sizeof(__u64);
	walk->fp = frame->caller;
	return 0;
}

GLOBAL node_copy_words(struct runtime_words *words, struct runtime_settings *given)
{
	if (!words || !given)
		return 0;
	struct node_loop loop = {words, (const void *)given->own};
	struct node_walk *walk = (void *)words->scratch;
	__u64 *thread = runtime_add_words(words, 1);

	if (!thread)
		return 0;
	*thread = (__u32)bpf_get_current_pid_tgid();
	walk->fp = user_registers()->bp;
	walk->floor = user_registers()->sp & -sizeof(__u64);
	walk->script = walk->searches = walk->left_javascript = 0;
	bpf_loop(NODE_MOST_STEPS, node_visit_frame, &loop, 0);
	return 0;
}
