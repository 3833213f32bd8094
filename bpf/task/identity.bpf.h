/* Finds a process's names and ancestors. */
#pragma once

#include "bpf/task/select.bpf.h"

#define PATH_SIZE 4096
#define AUXV_PAIRS 26

struct exec_path {
	char bytes[2 * PATH_SIZE];
	__u32 base; /* where its last component starts */
};

/* One buffer for the exec hook and one for the census, which may sleep while the other runs. */
enum {
	PATH_FOR_EXEC,
	PATH_FOR_CENSUS,
	PATH_USERS,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, PATH_USERS);
	__type(key, __u32);
	__type(value, struct exec_path);
} exec_paths SEC(".maps");

static __always_inline struct exec_path *exec_path(__u32 user)
{
	return bpf_map_lookup_elem(&exec_paths, &user);
}

static long find_base(__u32 index, struct exec_path **path)
{
	char byte = (*path)->bytes[index & (PATH_SIZE - 1)];

	if (byte == '/')
		(*path)->base = index + 1;
	return !byte;
}

/* Names a process from the path that exec was given and from `file`, its executable, and judges the names. */
GLOBAL name_process(struct process *process, struct exec_path *path, __u64 file)
{
	if (!process || !path)
		return 0;
	struct identity *identity = &process->identity;
	struct file *executable = (struct file *)file;
	struct exec_path *walked = path;

	path->base = 0;
	bpf_loop(PATH_SIZE, find_base, &walked, 0);
	bpf_probe_read_kernel_str(identity->program, NAME_SIZE, path->bytes + at_most(path->base, PATH_SIZE));
	if (bpf_probe_read_kernel_str(identity->executable, NAME_SIZE,
				      BPF_CORE_READ(executable, f_path.dentry, d_name.name)) < 0)
		identity->executable[0] = '\0';
	process->program_matches = process->followed || program_matches(identity);
	return 0;
}

struct auxv_search {
	const __u64 *pairs;
	__u64 found;
};

static long find_execfn(__u32 index, struct auxv_search *search)
{
	__u64 pair[2] = {0};

	bpf_probe_read_kernel(pair, sizeof pair, search->pairs + 2 * index);
	if (pair[0] == AT_EXECFN)
		search->found = pair[1];
	/* A 32-bit process has two pairs in the same space. */
	for (int i = 0; i < 2 && pair[0] >> 32; i++)
		if ((__u32)pair[i] == AT_EXECFN)
			search->found = pair[i] >> 32;
	return search->found || !pair[0];
}

/* Reads the path that a running task's exec was given, from the top of its stack. It may sleep. */
static __always_inline void read_exec_path(struct exec_path *path, struct task_struct *task)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	struct auxv_search search = {.pairs = (const __u64 *)__builtin_preserve_access_index(&mm->saved_auxv[0])};

	if (task->flags & PF_KTHREAD) {
		bpf_probe_read_kernel_str(path->bytes, NAME_SIZE, (const char *)settings.kernel_program);
		return;
	}
	bpf_loop(AUXV_PAIRS, find_execfn, &search, 0);
	/* The page after the one that it starts in may not exist. A failed read leaves zeros. */
	__u64 first = at_most(PAGE_BYTES - search.found % PAGE_BYTES, PAGE_BYTES);
	bpf_copy_from_user_task(path->bytes, first, (void *)search.found, task, 0);
	bpf_copy_from_user_task(path->bytes + first, PAGE_BYTES, (void *)(search.found + first), task, 0);
}

enum descent {
	FROM_ROOT = 1 << 0,
	FROM_FOLLOWED = 1 << 1,
};

struct ancestry {
	struct task_struct *task;
	struct identity *identity; /* may be NULL */
	__u32 pid;
	__u32 descent;
};

/* The bits of enum descent that a process has by its own pid. */
GLOBAL descent_of(__u32 pid)
{
	for (__u32 i = 0; i < controls.followed.count && i < MAX_ROOTS; i++)
		if (controls.followed.pids[i] == pid)
			return FROM_FOLLOWED;
	for (__u32 i = 0; i < controls.roots.count && i < MAX_ROOTS; i++)
		if (controls.roots.pids[i] == pid)
			return FROM_ROOT;
	return 0;
}

static long visit_ancestor(__u32 generation, struct ancestry *walk)
{
	struct task_struct *task = walk->task;

	walk->descent |= descent_of(walk->pid);
	walk->task = BPF_CORE_READ(task, real_parent);
	walk->pid = visible_pid_of(walk->task);

	__u64 index = at_most(generation, MAX_ANCESTORS);
	if (walk->identity && index < MAX_ANCESTORS)
		walk->identity->ancestors[index] = walk->pid;
	return !walk->pid;
}

#define DEEPEST_ANCESTRY 4096

/* Lists a running task's ancestors in `identity`, if that is not NULL. Returns its bits of enum descent. */
GLOBAL trace_ancestry(__u64 task, __u32 pid, struct identity *identity)
{
	struct ancestry walk = {(struct task_struct *)task, identity, pid, settings.rooted ? 0 : FROM_ROOT};

	bpf_loop(DEEPEST_ANCESTRY, visit_ancestor, &walk, 0);
	return walk.descent;
}

static __always_inline void inherit_identity(struct identity *child, const struct identity *parent, __u32 parent_pid)
{
	bpf_probe_read_kernel(child, offsetof(struct identity, ancestors), parent);
	child->ancestors[0] = parent_pid;
	bpf_probe_read_kernel(child->ancestors + 1, sizeof child->ancestors - sizeof child->ancestors[0],
			      parent->ancestors);
}
