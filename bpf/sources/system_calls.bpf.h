/* Follows selected threads into and out of system calls, and hands each call to the analyses. */
#pragma once

#include "bpf/analyses/ma.bpf.h"
#include "bpf/analyses/rc.bpf.h"
#include "bpf/sources/current.bpf.h"
#include "bpf/sources/io.bpf.h"
#include "bpf/sources/probes/probes.bpf.h"
#include "bpf/sources/timing.bpf.h"

static __always_inline bool looks_at_files(void)
{
	return settings.rc || follows(ENTRY_REQUEST);
}

/* Call it once for each macro. Returns its role. */
static __always_inline enum role meet_macro(__u32 macro)
{
	enum role role = settings.roles[at_most(macro, MACRO_OTHER)];

	if (role == ROLE_URING)
		count(COUNT_URING, 1);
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
	if (settings.usage) {
		thread->call.off_ns = thread->off_ns;
		thread->call.ready_ns = task->sched_info.run_delay;
	}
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
	thread->call.active = false;
}

/* Ends the macro of a current thread that will not come back from it to the same image. */
GLOBAL call_cut_short(struct thread *thread, int returned)
{
	if (thread && thread->call.active && !is_behind(thread) && controls.collecting && is_selected(thread))
		call_count(thread, 0, returned);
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
	if (thread->off_since == thread->at_start.wall_ns) {
		thread->call.first_off = thread->off_since;
		thread->call.slept = true;
	}
	return true;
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
	if (looks_at_files() && thread->call.role && result >= 0)
		io_done(thread, result);
	if (thread->call.role < ROLE_SIGRETURN)
		ma_site(thread, thread->call.macro);
	if (settings.rc && thread->call.slept)
		rc_waited(thread);
	call_count(thread, result, true);
	if (follows(ENTRY_REQUEST))
		io_leave(thread, result);
	timing_end(thread, began);
	return 0;
}
