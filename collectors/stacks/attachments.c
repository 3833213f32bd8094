/* Runs a runtime's hooks for a process's beginning and end. */
#include "collectors/stacks/attachments.h"

#include "collectors/stacks/modules.h"
#include "collectors/stacks/proc.h"
#include "formats/base/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>

#define SOONEST_RETRY_NS (2 * NS_PER_MS)
#define LATEST_RETRY_NS NS_PER_SECOND
#define SPARE_SHARE 8 /* of the descriptors, which are left for files */
#define RETRY_SHARE 8 /* of the time waited so far */

static void try_attaching(struct attachment *attachment, uint64_t now)
{
	const struct module *module = attachment->module;
	uint64_t pause = SOONEST_RETRY_NS + (now - attachment->began) / RETRY_SHARE;

	target_allow_reads(&attachment->target);
	attachment->result = module->language->attach
				     ? module->language->attach(module->facts, &attachment->target, &attachment->state)
				     : ATTACH_NEVER;
	attachment->next_try = now + (pause < LATEST_RETRY_NS ? pause : LATEST_RETRY_NS);
	attachment_publish(attachment);
}

struct attachment *attachment_new(struct attachments *all, struct module *module, uint32_t pid, uint64_t bias)
{
	struct attachment *attachment = xcalloc(1, sizeof *attachment);
	int memory = proc_open(proc_live_thread(pid), "mem", O_RDONLY), failure = memory < 0 ? errno : 0;

	*attachment = (struct attachment){
		.all = all,
		.module = module_hold(module),
		.target = {pid, bias, &all->frames, memory, .settings.runtime = module->language->id},
		.began = monotonic_ns(),
	};
	if (failure == EMFILE ||
	    (memory >= 0 && (size_t)memory > descriptor_limit() - descriptor_limit() / SPARE_SHARE)) {
		cleanup_close(&memory);
		attachment->target.memory = -1;
		target_note(&attachment->target,
			    "txprof had too few descriptors to read every process's memory, so some "
			    "of their frames have no line or no name: raise `ulimit -n`.");
	}
	if (failure == EACCES || failure == EPERM)
		target_note(
			&attachment->target,
			"The memory of a process that runs %s could not be read, which takes CAP_SYS_PTRACE, so its "
			"own language's functions may have no names.",
			module->name);
	try_attaching(attachment, attachment->began);
	if (attachment->result == ATTACH_LATER)
		*vec_add(&all->waiting) = attachment;
	return attachment;
}

static void withdraw(struct attachments *all, uint32_t key)
{
	struct attachment **holder = map_find(&all->by_key, &key, sizeof key);

	if (!holder)
		return;
	(*holder)->key = 0;
	map_remove(&all->by_key, holder);
	bpf_map_delete_elem(all->map, &key);
}

void attachments_assign_key(struct attachments *all, uint32_t key, struct attachment *attachment)
{
	if (!key || (attachment && attachment->key))
		return;
	withdraw(all, key);
	if (!attachment)
		return;
	attachment->key = key;
	*(struct attachment **)map_get(&all->by_key, &key, sizeof key, sizeof attachment, NULL) = attachment;
	attachment_publish(attachment);
}

void attachment_publish(struct attachment *attachment)
{
	struct target *target = &attachment->target;

	if (!target->settings_changed || !attachment->key)
		return;
	target->settings_changed = false;
	if (bpf_map_update_elem(attachment->all->map, &attachment->key, &target->settings, BPF_ANY))
		target_note(target,
			    "Too many processes run a language runtime at once, so some have only native frames.");
}

void attachments_retry(struct attachments *all, uint64_t now)
{
	size_t kept = 0;

	vec_for_each (waiting, &all->waiting) {
		if (now >= (*waiting)->next_try)
			try_attaching(*waiting, now);
		if ((*waiting)->result == ATTACH_LATER)
			all->waiting.items[kept++] = *waiting;
	}
	all->waiting.count = kept;
}

void attachment_free(struct attachment *attachment)
{
	if (!attachment)
		return;
	struct attachments *all = attachment->all;

	vec_for_each (waiting, &all->waiting)
		if (*waiting == attachment)
			*waiting = all->waiting.items[--all->waiting.count];
	withdraw(all, attachment->key);
	if (attachment->state)
		(attachment->module->language->detach ?: free)(attachment->state);
	module_release(attachment->module);
	cleanup_close(&attachment->target.memory);
	free(attachment->target.note);
	free(attachment);
}

void attachments_clear(struct attachments *all)
{
	free(all->waiting.items);
	script_frames_clear(&all->frames);
}
