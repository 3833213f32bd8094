/*
 * Function entries. One lasts from a call to the return that pops the same return address, and takes in the calls that
 * are made within it. It is known by where that address lies, so fibers can each have their own.
 */
#pragma once

#include "bpf/sources/probes/named_entry.bpf.h"
#include "bpf/task/notices.bpf.h"

/* How far below its top a thread's own stack is taken to reach. */
#define OWN_STACK_BYTES (8 << 20)
/* On any other stack, how far below the deepest point yet seen a stack pointer still belongs to the same one. */
#define FIBER_STEP_BYTES (12 * 1024)

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32); /* a function's number */
	__type(value, char[LABEL_ACTION_SIZE]);
} function_names SEC(".maps");

enum whereabouts {
	CALL_AROUND, /* the thread is within it */
	CALL_AWAY,   /* the thread is on another stack */
	CALL_GONE,
};

static __always_inline bool is_on_own_stack(__u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return (task->pid == task->tgid ? task->mm->start_stack : task->thread.fsbase) - address < OWN_STACK_BYTES;
}

static __always_inline enum whereabouts whereabouts_of(const struct open_call *call, struct stack_place here)
{
	__u64 return_address;

	if (call->place.goroutine || here.goroutine)
		return here.goroutine != call->place.goroutine ? CALL_AWAY
		       : here.sp > call->place.sp	       ? CALL_GONE
							       : CALL_AROUND;
	if (!bpf_probe_read_user(&return_address, sizeof return_address, (void *)call->place.sp) &&
	    return_address != call->return_address)
		return CALL_GONE;
	if (is_on_own_stack(call->place.sp) && is_on_own_stack(here.sp))
		return here.sp > call->place.sp ? CALL_GONE : CALL_AROUND;
	return here.sp <= call->place.sp && here.sp + FIBER_STEP_BYTES >= call->deepest ? CALL_AROUND : CALL_AWAY;
}

static __always_inline __u64 call_key(const struct thread *thread, struct stack_place place)
{
	return named_key(thread, ENTRY_FUNCTION, scatter(place.goroutine) + place.sp);
}

static __always_inline void call_end(struct thread *thread, __u64 key)
{
	named_end(thread, ENTRY_FUNCTION, key);
	if (thread->probes.call.key == key)
		thread->probes.call.place.sp = 0;
}

static __always_inline void call_end_unseen(struct thread *thread, __u64 key)
{
	if (named_at(key))
		__sync_fetch_and_add(&probes_counters.unseen_returns, 1);
	call_end(thread, key);
}

/*
 * Brings the thread's open call up to date with where the thread is, and returns whether it is within it. No return is
 * seen after longjmp, an exception or a tail call out of the module, so that is found here.
 */
GLOBAL call_review(struct thread *thread, int in_go)
{
	if (!follows(ENTRY_FUNCTION) || !thread || !thread->probes.call.place.sp)
		return false;
	struct open_call *call = &thread->probes.call;
	struct stack_place here = current_place(in_go);
	const struct named_entry *entry = named_at(call->key);
	enum whereabouts whereabouts = whereabouts_of(call, here);

	if (!entry || whereabouts == CALL_GONE) {
		call_end_unseen(thread, call->key);
		return false;
	}
	if (whereabouts == CALL_AWAY) {
		named_release(thread, NAMED_SWITCH, ENTRY_FUNCTION, entry->id);
		return false;
	}
	call->deepest = MIN(call->deepest, here.sp);
	if (!id_if_open(thread->named_key, thread->named_id))
		named_take(thread, NAMED_SWITCH, ENTRY_FUNCTION, call->key, entry->id);
	return true;
}

static __always_inline void probes_macro_enters(struct thread *thread)
{
	if (follows(ENTRY_FUNCTION) && thread->probes.call.place.sp)
		call_review(thread, thread->probes.call.place.goroutine != 0);
}

GLOBAL function_entry_enters(struct thread *thread, __u32 function, int in_go)
{
	if (!follows(ENTRY_FUNCTION) || !thread)
		return 0;
	struct open_call *call = &thread->probes.call;
	struct stack_place here = current_place(in_go);

	if (call_review(thread, in_go) && (here.sp != call->place.sp || call->tail_called))
		return 0;
	__u64 key = call_key(thread, here);

	call_end_unseen(thread, key);

	const char *name = bpf_map_lookup_elem(&function_names, &function);

	bpf_probe_read_kernel(thread->named.text, LABEL_ACTION_SIZE, name);
	if (!named_begin(thread, ENTRY_FUNCTION, key))
		return 0;
	*call = (struct open_call){.place = here, .deepest = here.sp, .key = key};
	bpf_probe_read_user(&call->return_address, sizeof call->return_address, (void *)user_registers()->sp);
	return 0;
}

/* The thread is about to return, or to make a tail call. That `may_reenter` if the probes follow it. */
GLOBAL function_entry_leaves(struct thread *thread, int returns, int may_reenter, int in_go)
{
	if (!follows(ENTRY_FUNCTION) || !thread)
		return 0;
	__u64 key = call_key(thread, current_place(in_go));

	if (returns)
		call_end(thread, key);
	else if (thread->probes.call.key == key)
		thread->probes.call.tail_called = may_reenter;
	return 0;
}
