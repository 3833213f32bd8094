/* EA: sends the steps of the entries that it traces. */
#pragma once

#include "bpf/analyses/ea/arguments.bpf.h"
#include "bpf/analyses/ea/catch.bpf.h"

/* Enough for a call that comes straight from the application, and all that a crowded ring can afford. */
#define CROWDED_STACK_BYTES 256
#define CROWDED_PERCENT 40
/* Steps leave the rest of the ring to the events that end their entries, and to the other analyses. */
#define FULL_PERCENT 90
#define SIGKILL_BIT (1 << 8)

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1); /* CAPTURE_USERS when EA runs */
	__type(key, __u32);
	__type(value, struct capture);
} captures SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); /* the collector sizes it */
	__type(key, __u64);	/* a process's or thread's id */
	__type(value, __u64);
} lost_steps SEC(".maps");

GLOBAL step_lost(struct thread *thread, __u64 id)
{
	if (!thread || !id)
		return 0;
	__u64 none = 0;

	count_lost(EVENT_STEP);
	thread->ea.lost = thread->ea.lost_entry == id ? thread->ea.lost + 1 : 1;
	thread->ea.lost_entry = id;
	if (id == ENTRY_UNDECIDED) {
		thread->lost_steps++;
		return 0;
	}
	bpf_map_update_elem(&lost_steps, &id, &none, BPF_NOEXIST);

	__u64 *lost = bpf_map_lookup_elem(&lost_steps, &id);
	if (lost)
		__sync_fetch_and_add(lost, 1);
	return 0;
}

static __always_inline void step_begin(struct thread *thread, struct step_event *step, enum step_kind kind,
				       struct traced_entry traced_entry, __u64 time)
{
	event_begin(&step->event, EVENT_STEP, thread, time);
	step->event.entry = traced_entry.id;
	step->kind = kind;
	step->entry_kind = traced_entry.kind;
	step->only_forked = traced_entry.kind == ENTRY_PROCESS && caught_only_forked;
	step->lost_before = thread->ea.lost_entry == traced_entry.id ? thread->ea.lost : 0;
}

/* Returns false if the ring has no room for it. */
static __always_inline bool step_send(struct thread *thread, struct step_event *step, __u64 piece_bytes, bool has_stack)
{
	bool ends_step = step->kind != STEP_CALL;
	struct ring_message ring_message = {.event = &step->event, .size = sizeof *step + piece_bytes};
	__u64 ring_percent = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) * 100 / settings.ring_bytes;

	if (has_stack && ring_percent >= FULL_PERCENT)
		return false;
	step->piece_bytes = piece_bytes;
	if (has_stack)
		ring_message.stack_limit =
			ring_percent < CROWDED_PERCENT ? ea_controls.stack_bytes : CROWDED_STACK_BYTES;
	if (!try_send(ring_message))
		return false;
	if (ends_step && step->lost_before)
		thread->ea.lost = 0;
	return true;
}

/* Apart from its caller, so that its frame and those of capturing are never on the 512-byte stack together. */
GLOBAL send_captured_call(struct thread *thread, struct capture *capture)
{
	return settings.ea && thread && capture &&
	       step_send(thread, &capture->step, at_most(capture->used, CAPTURE_BYTES), true);
}

/* A buffer that holds the arguments of the current thread's macro. */
static __always_inline struct capture *capture_begin(const struct thread *thread, __u32 user, long result)
{
	struct capture *capture = bpf_map_lookup_elem(&captures, &user);
	__u32 macro = thread->call.macro;

	if (!capture)
		return NULL;
	const struct pt_regs *regs = user_registers();

	capture->step.macro = macro;
#pragma unroll
	for (int i = 0; i < CALL_ARGUMENTS; i++)
		capture->step.values[i] = macro_argument(regs, macro, i);
	capture->step.values[CALL_RESULT] = result;
	return capture;
}

static __always_inline const struct capture_plan *plan_of(const struct thread *thread)
{
	return &ea_controls.plans[at_most(thread->call.macro, MACRO_OTHER)];
}

/* Sends the call of the current thread's macro, if that is traced. */
GLOBAL send_call(struct thread *thread, enum capture_user user)
{
	if (!settings.ea || !thread)
		return 0;
	struct traced_entry traced_entry = traced_entry_of(thread);
	struct capture *capture = traced_entry.id ? capture_begin(thread, user, -1) : NULL;

	if (!capture)
		return 0;
	const struct capture_plan *plan = plan_of(thread);

	thread->ea.unread = capture_arguments(capture, plan, plan->before);
	step_begin(thread, &capture->step, STEP_CALL, traced_entry, thread->call.began ?: bpf_ktime_get_ns());
	thread->ea.call_sent = send_captured_call(thread, capture);
	return 0;
}

/* Which arguments to capture once the macro is over: its outputs, and those whose pages it has now faulted in. */
static __always_inline __u32 wanted_afterwards(const struct thread *thread, struct capture *capture, long result)
{
	const struct capture_plan *plan = plan_of(thread);

	if (thread->call.role != ROLE_EXEC || result)
		return thread->ea.unread | (result >= 0 ? plan->after : 0);
	/* The memory of exec's caller is gone, but the new image has a copy of the path behind its environment. */
	capture->step.values[0] = capture->step.values[1] = bpf_get_current_task_btf()->mm->env_end;
	return thread->ea.unread & (plan->rules[0].kind == CAPTURE_STRING ? 1 << 0 : 1 << 1);
}

GLOBAL send_return(struct thread *thread, enum capture_user user, long result, enum step_kind kind, __u64 now)
{
	if (!settings.ea || !thread)
		return 0;
	struct traced_entry traced_entry = traced_entry_of(thread);
	struct capture *capture = thread->ea.call_sent ? capture_begin(thread, user, result) : NULL;

	thread->ea.call_sent = false;
	if (!capture)
		return step_lost(thread, traced_entry.id);
	capture_arguments(capture, plan_of(thread),
			  kind == STEP_RETURN ? wanted_afterwards(thread, capture, result) : 0);
	step_begin(thread, &capture->step, kind, traced_entry, now);
	capture->step.began = thread->call.began;
	if (!step_send(thread, &capture->step, at_most(capture->used, CAPTURE_BYTES), false))
		step_lost(thread, traced_entry.id);
	return 0;
}

/* The current thread enters `thread->call`. */
static __always_inline void ea_macro_enters(struct thread *thread)
{
	if (!settings.ea)
		return;
	thread->ea.call_sent = false;
	send_call(thread, CAPTURE_AT_ENTER);
	/* The time spent on tracing is not the macro's. */
	if (thread->ea.call_sent)
		thread->call.began = bpf_ktime_get_ns();
}

/* A thread that is being killed passes the exit hook, and dies before its caller sees the result. */
static __always_inline bool is_being_killed(void)
{
	return bpf_get_current_task_btf()->pending.signal.sig[0] & SIGKILL_BIT;
}

/* `thread->call` is over: it returned `result` or, unless `returned`, the thread is ending in it. */
static __always_inline void ea_macro_ends(struct thread *thread, long result, bool returned)
{
	if (!settings.ea || !(thread->ea.call_sent || traced_entry_of(thread).id))
		return;
	__u64 now = bpf_ktime_get_ns();
	bool image_ends = !returned || (thread->call.role == ROLE_EXEC && !result);
	bool comes_back = returned && thread->call.role != ROLE_SIGRETURN && !is_being_killed();
	enum capture_user user = image_ends ? CAPTURE_AT_END : CAPTURE_AT_EXIT;

	/* It began before the run or before its entry, or found the ring full. Its caller's stack is still there. */
	if (!thread->ea.call_sent && !image_ends && thread->call.role != ROLE_SIGRETURN)
		send_call(thread, user);
	send_return(thread, user, result, comes_back ? STEP_RETURN : STEP_NO_RETURN, now);
}

/* The current thread is at a traced function's first instruction, at a return from it, or at a jump out of it. */
GLOBAL ea_function_step(struct thread *thread, enum step_kind kind, __u64 now, __s64 result)
{
	if (!settings.ea || !thread)
		return 0;
	struct traced_entry traced_entry = traced_entry_of(thread);
	struct step_event *step = &thread->ea.function_step;

	if (!traced_entry.id)
		return 0;
	step_begin(thread, step, kind, traced_entry, now);
	step->values[CALL_RESULT] = result;
	if (!step_send(thread, step, 0, true))
		step_lost(thread, traced_entry.id);
	return 0;
}
