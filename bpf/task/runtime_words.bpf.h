/* Has a process's runtime gather its words for a snapshot, and keeps them until the ring has room reserved. */
#pragma once

#include "bpf/runtimes/hotspot/frames.bpf.h"
#include "bpf/runtimes/node/frames.bpf.h"
#include "bpf/runtimes/php/frames.bpf.h"
#include "bpf/runtimes/python/frames.bpf.h"
#include "bpf/runtimes/ruby/frames.bpf.h"
#include "bpf/runtimes/span.bpf.h"

struct word_buffer {
	__u32 tickets; /* given out so far on this CPU; counted in the first buffer */
	struct runtime_words words;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY); /* as a per-CPU map cannot hold so large a value */
	__uint(max_entries, 1);		  /* WORD_BUFFERS for each CPU */
	__type(key, __u32);
	__type(value, struct word_buffer);
} word_buffers SEC(".maps");

static __always_inline struct word_buffer *word_buffer_for(__u32 ticket)
{
	__u32 index = bpf_get_smp_processor_id() * WORD_BUFFERS + ticket % WORD_BUFFERS;

	return bpf_map_lookup_elem(&word_buffers, &index);
}

/* An interpreter's beginning and its loop are called in turn, which takes less stack than one calling the other. */
static __always_inline void copy_words(struct script_loop *loop)
{
	switch (loop->given->runtime) {
	case RUNTIME_PYTHON:
		python_begin(loop->words, loop->given);
		script_visit_frames(loop, python_visit_frame);
		break;
	case RUNTIME_PHP:
		php_begin(loop->words, loop->given);
		script_visit_frames(loop, php_visit_frame);
		break;
	case RUNTIME_RUBY:
		ruby_begin(loop->words, loop->given);
		script_visit_frames(loop, ruby_visit_frame);
		break;
	case RUNTIME_HOTSPOT:
		hotspot_copy_words(loop->words, loop->given);
		break;
	case RUNTIME_NODE:
		node_copy_words(loop->words, loop->given);
		break;
	}
}

/* Returns false if it read pages `in_place`, and they moved meanwhile. A second try uses the first one's buffer. */
GLOBAL gather_words(struct stack_span *span, int in_place)
{
	struct runtime_settings *given = runtime_settings_of(bpf_get_current_task_btf());
	struct word_buffer *buffer = given ? word_buffer_for(0) : NULL;

	if (!span || !given || !buffer)
		return true;
	if (!span->words)
		span->ticket = __sync_fetch_and_add(&buffer->tickets, 1);
	if (!(buffer = word_buffer_for(span->ticket)))
		return true;
	buffer->words.count = buffer->words.gap_start = 0;
	memory_begin(&buffer->words.memory, in_place);
	copy_words(&(struct script_loop){&buffer->words, given});
	span->words = buffer->words.count;
	return memory_end(&buffer->words.memory);
}

/* Makes the span two ranges, if the runtime has told of a gap in the `above` bytes of stack from `sp` up. */
static __always_inline void skip_gap(struct stack_span *span, __u64 sp, __u64 above, __u64 limit)
{
	const struct word_buffer *buffer = span->words ? word_buffer_for(span->ticket) : NULL;

	if (!buffer || above > LARGEST_STACK || buffer->words.gap_start - sp >= above ||
	    buffer->words.gap_end - sp >= above)
		return;
	choose_range(&span->first, sp, buffer->words.gap_start - sp, limit);
	choose_range(&span->second, buffer->words.gap_end, sp + above - buffer->words.gap_end, limit);
}

/* Returns how many it wrote: none if this hook was preempted for so long that another took its buffer. */
static __always_inline __u16 write_words(struct bpf_dynptr *ring, __u32 offset, const struct stack_span *span)
{
	struct word_buffer *buffer = span->words ? word_buffer_for(span->ticket) : NULL;

	if (!buffer || bpf_dynptr_write(ring, offset, buffer->words.items,
					at_most(span->words, SNAPSHOT_MAX_WORDS) * sizeof(__u64), 0))
		return 0;
	buffer = word_buffer_for(0);
	return buffer && READ_ONCE(buffer->tickets) - span->ticket <= WORD_BUFFERS ? span->words : 0;
}
