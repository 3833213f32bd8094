/*
 * PR's kernel side. It looks at page tables when the collector asks, and by itself just before a process drops pages
 * or ends, since their Accessed bits go with them. It shares the other hooks' record of which threads are selected.
 */
#include "bpf/arch/x86_64/registers.bpf.h"
#include "bpf/pr/walk.bpf.h"
#include "bpf/task/select.bpf.h"

#include <linux/mman.h>

#define MADV_GUARD_INSTALL 102
#define REQUEST_TABLES 256	    /* in one request, so that the collector can empty the ring in between */
#define HOOK_TABLES 10240	    /* in a look that holds the process up: 20 GiB */
#define SMALL_SPACE_BYTES (1 << 20) /* of page tables */

const volatile __u8 unmappings[MACROS]; /* enum pr_unmapping */
const volatile bool wants_modules;	/* what is watched depends on the libraries loaded */

struct pr_plan first_plan; /* for a space that the collector has not yet seen */
__u64 spaces_lost, hits_lost;

struct space {
	__u64 serial;
	__u64 exec_tried; /* when it last called exec */
	__u64 missed;	  /* a look before an unmapping was lost */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PR_MAX_SPACES);
	__type(key, __u64); /* the address of its mm_struct */
	__type(value, struct space);
} pr_spaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, PR_MAX_SPACES);
	__type(key, __u64); /* the serial */
	__type(value, struct pr_plan);
} pr_plans SEC(".maps");

static __always_inline __u64 mm_of(struct task_struct *task)
{
	return (__u64)BPF_CORE_READ(task, mm);
}

static __always_inline struct space *space_at(__u64 mm)
{
	return bpf_map_lookup_elem(&pr_spaces, &mm);
}

/* Begins to follow the task's space if it is selected and new, and returns its serial; else 0. */
static __always_inline __u64 begin_space(struct task_struct *task, enum pr_origin origin)
{
	struct thread *thread = thread_of(task);
	__u64 mm = mm_of(task);

	/* Any entry under a new space's address is left from one whose end was missed. */
	__u64 overwrite = origin == PR_ADOPTED ? BPF_NOEXIST : BPF_ANY;
	const struct space *known = space_at(mm);

	if (!thread || !is_selected(thread) || !mm ||
	    (known && (origin == PR_ADOPTED || known->serial == thread->who.process)))
		return 0;

	struct space space = {.serial = thread->who.process};
	struct pr_begin begin = {.event = {space.serial, bpf_ktime_get_ns(), PR_EVENT_BEGIN},
				 .mm = mm,
				 .code = BPF_CORE_READ((struct mm_struct___pr *)mm, start_code),
				 .origin = origin,
				 .who = thread->who};
	bool added = !bpf_map_update_elem(&pr_spaces, &mm, &space, overwrite);

	/* A task that is being adopted may have left its space meanwhile, and then nothing would remove it. */
	if (added && mm_of(task) == mm && !bpf_ringbuf_output(&pr_ring, &begin, sizeof begin, BPF_RB_NO_WAKEUP))
		return space.serial;
	if (added)
		bpf_map_delete_elem(&pr_spaces, &mm);
	__sync_fetch_and_add(&spaces_lost, 1);
	return 0;
}

SEC("iter/task")
int pr_adopt(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task)
		begin_space(task, PR_ADOPTED);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int pr_on_exec(__u64 *arguments)
{
	begin_space(bpf_get_current_task_btf(), PR_EXECED);
	return 0;
}

/* A child's entries are copied with their Accessed bits clear. */
SEC("tp_btf/sched_process_fork")
int pr_on_fork(__u64 *arguments)
{
	struct task_struct *parent = (struct task_struct *)arguments[0], *child = (struct task_struct *)arguments[1];
	__u64 serial = mm_of(child) != mm_of(parent) ? begin_space(child, PR_FORKED) : 0;
	struct space *origin = serial ? space_at(mm_of(parent)) : NULL;
	struct pr_plan *plan = origin ? bpf_map_lookup_elem(&pr_plans, &origin->serial) : NULL;

	if (plan)
		bpf_map_update_elem(&pr_plans, &serial, plan, BPF_NOEXIST);
	return 0;
}

struct planned_walk {
	struct walk walk;
	const struct pr_plan *plan;
	struct pr_span within;
	bool complete;
};

static long walk_planned_span(__u32 index, struct planned_walk *planned)
{
	struct pr_span span = planned->plan->spans[index % PR_MAX_SPANS];

	if (span.start < planned->within.start)
		span.start = planned->within.start;
	span.end = MIN(span.end, planned->within.end);
	if (span.start < span.end && !walk_span(&planned->walk, span.start, span.end))
		planned->complete = false;
	return 0;
}

static struct pr_plan whole_plan = {1, {{0, PR_ADDRESS_END}}};

/* Looks at the part of `within` that is in the space's plan, or at all of it if `whole`. Returns whether it finished.
 */
static __always_inline bool walk_plan(struct planned_walk *planned, bool whole)
{
	const struct pr_plan *plan = whole ? &whole_plan : bpf_map_lookup_elem(&pr_plans, &planned->walk.serial);

	planned->plan = plan ? plan : &first_plan;
	planned->complete = true;
	bpf_loop(planned->plan->count, walk_planned_span, planned, 0);
	return planned->complete;
}

static long note_file_start(struct task_struct *task, struct vm_area_struct___pr *area, bool *starts_file)
{
	*starts_file = area->vm_file && !area->vm_pgoff;
	return 0;
}

/* A library may be unloaded before the collector has seen it, and so before it is in the plan. */
static __always_inline bool may_be_module(__u64 address)
{
	bool starts_file = true;

	bpf_find_vma(bpf_get_current_task_btf(), address, note_file_start, &starts_file, 0);
	return starts_file;
}

GLOBAL look_before_leaving(__u64 start, __u64 size, enum pr_unmapping unmapping)
{
	__u64 mm = mm_of(bpf_get_current_task_btf());
	struct space *space = space_at(mm);
	struct pr_span span = {start, start + size};

	if (!space || start >= PR_ADDRESS_END || size > PR_ADDRESS_END)
		return 0;

	struct planned_walk planned = {
		.walk = {.serial = space->serial, .mm = mm, .leaving = span, .depth = PR_DEEP, .budget = HOOK_TABLES},
		.within = span};

	if (!walk_plan(&planned, wants_modules && unmapping == PR_MUNMAP && may_be_module(start)))
		space->missed = true;
	return 0;
}

static __always_inline bool loses_bits(__u32 advice)
{
	return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE || advice == MADV_COLD ||
	       advice == MADV_PAGEOUT || advice == MADV_DONTNEED_LOCKED || advice == MADV_GUARD_INSTALL;
}

SEC("tp_btf/sys_enter")
int pr_on_macro(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 macro = macro_of(task, arguments[1]);
	enum pr_unmapping unmapping = unmappings[at_most(macro, MACRO_OTHER)];

	if (unmapping == PR_KEEPS_PAGES)
		return 0;
	if (unmapping == PR_EXEC) {
		struct space *space = space_at(mm_of(task));

		if (space)
			space->exec_tried = bpf_ktime_get_ns();
		return 0;
	}

	const struct pt_regs *regs = (struct pt_regs *)arguments[0];
	__u64 start = macro_argument(regs, macro, 0), size = macro_argument(regs, macro, 1);

	if (unmapping == PR_BRK)
		size = start ? excess(BPF_CORE_READ((struct mm_struct___pr *)mm_of(task), brk), start) : 0;
	else if (unmapping == PR_SHMDT)
		size = PR_ADDRESS_END;
	else if ((unmapping == PR_MMAP && !(macro_argument(regs, macro, 3) & MAP_FIXED)) ||
		 (unmapping == PR_MADVISE && !loses_bits(macro_argument(regs, macro, 2))))
		size = 0;
	if (size)
		look_before_leaving(start, size, unmapping);
	if (unmapping == PR_MREMAP && macro_argument(regs, macro, 3) & MREMAP_FIXED)
		look_before_leaving(macro_argument(regs, macro, 4), macro_argument(regs, macro, 2), unmapping);
	return 0;
}

/*
 * The last look. Whether by exit, signal or exec, a space is torn down under its lock, which is taken with no users
 * left. On Linux 6.1 the tracepoints for exit and exec come only after the page tables have gone.
 */
SEC("tp_btf/mmap_lock_start_locking")
int pr_on_lock(__u64 *arguments)
{
	struct mm_struct___pr *locked = (struct mm_struct___pr *)arguments[0];
	__u64 mm = 0;

	if (locked->mm_users.counter)
		return 0;
	bpf_probe_read_kernel(&mm, sizeof mm, arguments);

	struct space *space = space_at(mm);

	if (!space)
		return 0;

	struct pr_end end = {.event = {space->serial, bpf_ktime_get_ns(), PR_EVENT_END},
			     .flags = space->missed ? PR_END_MISSED : 0};
	struct planned_walk planned = {
		.walk = {.serial = space->serial, .mm = mm, .depth = PR_DEEP, .budget = HOOK_TABLES, .last = true},
		.within = {0, PR_ADDRESS_END}};

	/* An exiting task has no space. One that execs has its new one, which may have been announced already. */
	end.mapped_at = mm_of(bpf_get_current_task_btf()) && space->exec_tried ? space->exec_tried : end.event.time;
	bpf_map_delete_elem(&pr_spaces, &mm);
	if (walk_plan(&planned, wants_modules && locked->pgtables_bytes.counter <= SMALL_SPACE_BYTES))
		end.flags |= PR_END_COMPLETE | (planned.plan->spans[0].end == PR_ADDRESS_END ? PR_END_EVERYWHERE : 0);
	bpf_ringbuf_output(&pr_ring, &end, sizeof end, BPF_RB_NO_WAKEUP);
	return 0;
}

static __always_inline bool is_following(const struct pr_request *request)
{
	struct mm_struct___pr *mm = (struct mm_struct___pr *)request->mm;
	struct space *space = space_at(request->mm);

	return space && space->serial == request->serial && BPF_CORE_READ(mm, mm_users.counter);
}

SEC("syscall")
int pr_look(struct pr_request *request)
{
	struct walk walk = {
		.serial = request->serial, .mm = request->mm, .depth = request->depth, .budget = REQUEST_TABLES};

	if (!is_following(request))
		return PR_GONE;
	walk_span(&walk, request->span.start, request->span.end);
	request->span.start = walk.span.start;

	struct space *space = space_at(request->mm);

	request->missed = space && space->missed;
	return is_following(request) ? PR_LOOKED : PR_GONE;
}

SEC("syscall")
int pr_find_layout(struct landmark *landmark)
{
	return find_direct_map(landmark) && find_page_array();
}

/* Only `addr` is read, which the kernel fetches for us by its offset. */
struct watchpoint_context {
	struct pt_regs regs;
	__u64 sample_period, addr;
};

SEC("perf_event")
int pr_on_hit(struct watchpoint_context *context)
{
	struct space *space = space_at(mm_of(bpf_get_current_task_btf()));
	const struct pt_regs *user = user_registers();

	if (space) {
		struct pr_hit hit = {.event = {space->serial, bpf_ktime_get_ns(), PR_EVENT_HIT},
				     .address = context->addr,
				     .ip = user->ip,
				     .in_kernel = context->regs.ip != user->ip};

		if (bpf_ringbuf_output(&pr_ring, &hit, sizeof hit, BPF_RB_NO_WAKEUP))
			__sync_fetch_and_add(&hits_lost, 1);
	}
	return 1; /* so that the hit counts toward the watchpoint's limit */
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
