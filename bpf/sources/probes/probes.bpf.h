/* The one program behind every uprobe. It looks up what the probed instruction means, and hands it on. */
#pragma once

#include "bpf/analyses/current.bpf.h"
#include "bpf/analyses/ma.bpf.h"
#include "bpf/sources/probes/functions.bpf.h"
#include "bpf/sources/probes/handovers.bpf.h"
#include "bpf/sources/probes/markers.bpf.h"
#include "bpf/sources/probes/tls.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct probe_site);
} probe_sites SEC(".maps");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct trace_uprobe {
	unsigned long offset;
};

struct uprobe_dispatch_data {
	struct trace_uprobe *tu;
};

struct uprobe_task {
	unsigned long vaddr; /* while a probe's program runs, the address of its dispatch data */
};

struct task_struct___probed {
	struct uprobe_task *utask;
};

#pragma clang attribute pop

static __always_inline __u64 cookie_of(void *context)
{
	if (probes_settings.whole_cookies)
		return bpf_get_attach_cookie(context);
	struct task_struct___probed *task = (void *)bpf_get_current_task();
	struct uprobe_dispatch_data *dispatch = (void *)BPF_CORE_READ(task, utask, vaddr);

	return bpf_get_attach_cookie(context) + BPF_CORE_READ(dispatch, tu, offset);
}

/*
 * While a file's probes are being narrowed from every process to some, an instruction has two. The kernel runs the
 * newer one first, so the older is the repeat.
 */
static __always_inline bool is_repeat(struct thread *thread, __u64 cookie)
{
	bool repeat = cookie == (thread->probes.last_own_probe | COOKIE_EVERYWHERE);

	thread->probes.last_own_probe = cookie & COOKIE_EVERYWHERE ? 0 : cookie;
	return repeat;
}

/* An enter or a back of --functions. */
GLOBAL trace_call(struct thread *thread, __u32 function, enum step_kind kind)
{
	if (!probes_settings.traces || !thread || !is_selected(thread))
		return 0;
	if (ma_wants(thread))
		tally_add(thread, TALLY_KEY(CALL_MACRO(function, kind != STEP_ENTER), OUTCOME_DONE), 1, 0);
	ea_function_step(thread, kind, bpf_ktime_get_ns(), user_registers()->ax);
	return 0;
}

static __always_inline void on_enter_site(struct thread *thread, struct probe_site *site)
{
	if (thread->probes.looping == site->function) {
		thread->probes.looping = 0;
		return;
	}
	if (site->enters & PURPOSE_ENTRY)
		function_entry_enters(thread, site->function, site->in_go);
	if (site->enters & PURPOSE_TRACE)
		trace_call(thread, site->function, STEP_ENTER);
	if (site->enters & PURPOSE_TLS)
		tls_enters(thread, site->tls);
}

static __always_inline void on_exit_site(struct thread *thread, struct probe_site *site)
{
	enum exit_kind taken = exit_taken(&site->exit);
	bool returns = taken == LEAVE_RETURN;

	if (taken == LEAVE_AGAIN)
		thread->probes.looping = site->function;
	if (taken == LEAVE_AGAIN || taken == LEAVE_NEVER)
		return;
	if (site->leaves & PURPOSE_TLS && !(site->follows & PURPOSE_TLS))
		tls_leaves(thread, returns, site->tls);
	if (site->leaves & PURPOSE_TRACE)
		trace_call(thread, site->function, returns ? STEP_BACK : STEP_TAIL_CALL);
	if (site->leaves & PURPOSE_ENTRY)
		function_entry_leaves(thread, returns, site->follows & PURPOSE_ENTRY, site->in_go);
}

SEC("uprobe")
int on_probe(void *context)
{
	struct thread *thread = candidate_thread(bpf_get_current_task_btf());
	__u64 cookie = cookie_of(context), key = cookie & ~COOKIE_EVERYWHERE;
	struct probe_site *site = bpf_map_lookup_elem(&probe_sites, &key);

	if (cookie & COOKIE_HANDOVER)
		on_handover(thread);
	if (!site || !controls.collecting)
		return 0;
	if (!thread || thread->probes.reach < site->reach) {
		notice_stray(cookie);
		return 0;
	}
	if (is_repeat(thread, cookie))
		return 0;
	if (site->in_go && is_selected(thread))
		notice_goroutine(thread, GO_AT_CALL);
	announce_if_new(thread);
	if (site->marker)
		on_marker(thread, site->marker);
	if (!probes_settings.traces && !settings.tls && !follows(ENTRY_FUNCTION))
		return 0;
	if (site->enters)
		on_enter_site(thread, site);
	if (site->leaves)
		on_exit_site(thread, site);
	return 0;
}
