/* Follows selected threads into and out of system calls, and hands each call to the analyses. */
#pragma once

#include "bpf/analyses/current.bpf.h"
#include "bpf/analyses/ma.bpf.h"
#include "bpf/sources/io.bpf.h"
#include "bpf/sources/probes/probes.bpf.h"
#include "bpf/sources/timing.bpf.h"
#include "bpf/sources/waits.bpf.h"

static __always_inline bool looks_at_files(void)
{
	return settings.rc || follows(ENTRY_REQUEST);
}

/* Call it once for each macro. Returns its role. */
static __always_inline enum role meet_macro(__u32 macro)
{
	enum role role = settings.roles[at_most(macro, MACRO_OTHER)];

	if (role == ROLE_URING) {
		count(COUNT_URING, 1);
		ask_for_hooks(&controls.needs.uring);
	}
	return role;
}

static __always_inline void call_begin(struct thread *thread, struct task_struct *task, const struct pt_regs *regs,
				       __u32 number)
{
	__u32 macro = macro_of(task, number);

	__builtin_memset(&thread->call, 0, sizeof thread->call);
	thread->call.macro = macro;
	thread->call.role = meet_macro(macro);
	thread->call.active = true;
	if (!looks_at_files() || !thread->call.role)
		return;
#pragma unroll
	for (int i = 0; i < IO_ARGUMENTS; i++)
		thread->call.arguments[i] = macro_argument(regs, macro, i);
	io_enter(thread);
}

static __always_inline enum outcome outcome_of(enum role role, long result)
{
	/* A signal handler's return hands back whatever the interrupted code had in its result register. */
	if (result >= 0 || result < -MAX_ERRNO || role == ROLE_SIGRETURN)
		return OUTCOME_DONE;
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK ? OUTCOME_INTERRUPTED : OUTCOME_ERROR;
}

static __always_inline void call_count(struct thread *thread, long result, bool returned)
{
	enum outcome outcome = returned				? outcome_of(thread->call.role, result)
			       : thread->call.role == ROLE_EXIT ? OUTCOME_DONE
								: OUTCOME_INTERRUPTED;

	thread->used.macros++;
	ma_count(thread, thread->call.macro, outcome);
	ea_macro_ends(thread, result, returned);
}

/* Counts a call that has returned `result`. */
static __always_inline void call_count_return(struct thread *thread, long result)
{
	if (looks_at_files() && thread->call.role && result >= 0 && !thread->call.counted)
		io_count(thread, result);
	if (thread->call.role < ROLE_SIGRETURN)
		ma_site(thread, thread->call.macro);
	if (!thread->call.counted)
		call_count(thread, result, true);
}

/* A socket's hook has seen the current thread's call move `size` bytes. Returns whether that has counted the call. */
static __always_inline bool count_call_early(struct thread *thread, __u32 size)
{
	struct call *call = &thread->call;

	if (!is_in_call(thread) || call->counted || moves_many_messages(call->role) ||
	    (role_reads(call->role) && role_writes(call->role)))
		return false;
	tally_before_call(thread, 0);
	io_count(thread, size);
	thread->used.macros++;
	ma_count(thread, call->macro, OUTCOME_DONE);
	call->counted = true;
	return true;
}

/* Ends the macro of a current thread that will not come back from it to the same image. */
GLOBAL call_cut_short(struct thread *thread, int returned)
{
	if (thread && is_in_call(thread) && controls.collecting && is_selected(thread))
		call_count(thread, 0, returned);
	if (thread)
		thread->call.active = false;
	return 0;
}

GLOBAL before_losing_stack(struct thread *thread)
{
	if (!thread)
		return 0;
	ma_site(thread, thread->call.macro);

	struct process *process = settings.rc && thread->call.role != ROLE_SIGRETURN ? process_of(thread) : NULL;
	if (process)
		note_peak(process, bpf_get_current_task_btf());
	return 0;
}

SEC("tp_btf/sys_enter")
int on_enter(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = selected_thread(task);

	if (!thread || !keeps_up(thread))
		return 0;
	const __u64 began = timing_draw(thread);

	thread->returns_free = false;
	if (!settings.socket_source)
		thread->sleep.began.time = 0;
	notice_goroutine(thread,
			 role_writes(settings.roles[at_most(arguments[1], MACRO_OTHER)]) ? GO_AT_WRITE : GO_AT_CALL);
	probes_macro_enters(thread);
	call_begin(thread, task, (struct pt_regs *)arguments[0], arguments[1]);
	if (thread->call.role >= ROLE_SIGRETURN)
		before_losing_stack(thread);
	if (settings.latency || settings.ea)
		thread->call.began = bpf_ktime_get_ns();
	ea_macro_enters(thread);
	timing_pause(thread, began);
	return 0;
}

static __always_inline bool takes_free_return(struct thread *thread)
{
	if (!thread->returns_free)
		return false;
	thread->returns_free = false;
	return true;
}

/* A macro that began before the run, or that seccomp refused, is counted when it returns, with no duration. */
GLOBAL join_call(struct thread *thread, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = user_registers();

	if (!thread || takes_free_return(thread))
		return false;
	call_begin(thread, task, regs, returning_number(task, regs, result));
	return true;
}

/* Counts the call that is returning, and reports its wait and its transfers, which are apart from what came before it.
 */
static __always_inline void call_finish(struct thread *thread, long result)
{
	const struct call *call = &thread->call;
	const bool on_socket = reports_transfers() && (call->source || call->sink);
	const bool transfers = on_socket && (result > 0 || call->role == ROLE_CLOSE);
	const bool waits = !settings.socket_source && (thread->sleep.began.time || (call->entered.time && !on_socket));

	if (waits || transfers)
		tally_before_call(thread, call->entered.time ?: thread->sleep.began.time);
	if (waits && transfers)
		report_wait(thread, false);
	call_count_return(thread, result);
	if (waits && !transfers)
		report_wait(thread, true);
	if (on_socket)
		io_report(thread, result);
}

SEC("tp_btf/sys_exit")
int on_exit(__u64 *arguments)
{
	/* A macro that changes its thread's owner belongs to the owner who made it. */
	struct thread *thread = thread_of(bpf_get_current_task_btf());
	long result = arguments[1];

	if (!thread || !thread->program_matches || !controls.collecting || !keeps_up(thread))
		return 0;
	const __u64 began = timing_resume(thread);

	probes_macro_returns(thread, (struct pt_regs *)arguments[0], result);
	if (!thread->call.active && !(is_selected(thread) && join_call(thread, result)))
		return 0;
	call_finish(thread, result);
	thread->call.active = false;
	timing_end(thread, began);
	return 0;
}
