/* Judges a thread's cgroup, and tells the collector its path. */
#pragma once

#include "bpf/abi/cgroup_hash.h"
#include "bpf/task/ring.bpf.h"

#define MAX_CGROUP_DEPTH 64

struct cgroup_facts {
	__u8 judged, matches, announced;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, __u64);
	__type(value, struct cgroup_facts);
} cgroups SEC(".maps");

static __always_inline struct cgroup_facts facts_of(__u64 id)
{
	const struct cgroup_facts *facts = bpf_map_lookup_elem(&cgroups, &id);

	return facts ? *facts : (struct cgroup_facts){0};
}

/* From a cgroup up to the one that the collector sees as "/". */
struct cgroup_walk {
	struct cgroup *cgroup;
	struct cgroup_event *event;
	__u64 hash, factor;
	bool ended, matched;
};

/* Returns the name of the cgroup that the walk leaves; NULL at the top. */
static __always_inline const char *climb(struct cgroup_walk *walk)
{
	struct cgroup *cgroup = walk->cgroup;

	walk->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	walk->ended = !walk->cgroup || BPF_CORE_READ(cgroup, kn, id) == settings.top_cgroup;
	return walk->ended ? NULL : BPF_CORE_READ(cgroup, kn, name);
}

struct name_hash {
	const char *name;
	__u64 hash;
};

static long hash_byte(__u32 index, struct name_hash *run)
{
	__u8 byte = 0;

	bpf_probe_read_kernel(&byte, sizeof byte, run->name + index);
	if (byte)
		run->hash = cgroup_name_hash(run->hash, byte);
	return !byte;
}

static __always_inline __u64 hash_name(const char *name)
{
	struct name_hash run = {.name = name};

	bpf_loop(NAME_SIZE, hash_byte, &run, 0);
	return run.hash;
}

static long add_name(__u32 depth, struct cgroup_walk *walk)
{
	const char *name = climb(walk);

	walk->hash += name ? hash_name(name) * walk->factor : 0;
	walk->factor *= CGROUP_FACTOR;
	return !name;
}

static long try_and_drop_name(__u32 depth, struct cgroup_walk *walk)
{
	for (__u32 i = 0; i < settings.cgroup_count && i < MAX_CGROUPS; i++)
		walk->matched |= settings.cgroups[i] == walk->hash;
	const char *name = climb(walk);

	walk->hash = (walk->hash - (name ? hash_name(name) : 0)) * CGROUP_FACTOR_INVERSE;
	return !name;
}

/* Whether the thread's cgroup, or one above it, is selected. */
static __always_inline bool cgroup_matches(const struct thread *thread)
{
	__u64 id = thread->who.cgroup;
	struct cgroup_facts facts = facts_of(id);

	if (facts.judged)
		return facts.matches;
	struct cgroup_walk walk = {.cgroup = thread->cgroup, .factor = 1};

	bpf_loop(MAX_CGROUP_DEPTH, add_name, &walk, 0);
	walk.cgroup = thread->cgroup;
	bpf_loop(MAX_CGROUP_DEPTH, try_and_drop_name, &walk, 0);
	facts.judged = true;
	facts.matches = walk.matched;
	bpf_map_update_elem(&cgroups, &id, &facts, BPF_ANY);
	return facts.matches;
}

static long copy_name(__u32 depth, struct cgroup_walk *walk)
{
	__u64 length = walk->event->length;
	const char *name = climb(walk);

	if (!name || length > CGROUP_NAMES_SIZE)
		return 1;
	long size = bpf_probe_read_kernel_str(walk->event->names + length, NAME_SIZE, name);
	walk->event->length += size > 0 ? size : 0;
	return size <= 0;
}

/* Returns false if the ring has no room. */
static __always_inline bool announce_cgroup(const struct thread *thread)
{
	__u64 id = thread->who.cgroup;
	struct cgroup_facts facts = facts_of(id);

	if (facts.announced)
		return true;
	struct cgroup_event *event = bpf_ringbuf_reserve(&ring, sizeof *event, 0);
	if (!event)
		return false;
	event->event = (struct event){.type = EVENT_CGROUP, .who = thread->who};
	event->length = 0;

	struct cgroup_walk walk = {.cgroup = thread->cgroup, .event = event};
	bpf_loop(MAX_CGROUP_DEPTH, copy_name, &walk, 0);
	event->cut = !walk.ended;
	bpf_ringbuf_submit(event, wake_flag());
	facts.announced = true;
	bpf_map_update_elem(&cgroups, &id, &facts, BPF_ANY);
	return true;
}
