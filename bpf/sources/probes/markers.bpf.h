/* Acts on the calls of txprof.h. */
#pragma once

#include "bpf/sources/probes/named_entry.bpf.h"

#define MARKER_CURRENT (~0ULL)

/* Copies a marker's text into `size` bytes. One that is cut ends in "...", and one that cannot be read is "?". */
static __always_inline void copy_text(char *to, __u64 size)
{
	const struct pt_regs *regs = user_registers();
	__u64 length = at_most(regs->dx, size - 1);

	to[length] = '\0';
	if (length && bpf_probe_read_user(to, length, (void *)regs->si))
		to[0] = '?';
	else if (regs->dx >= size)
		to[size - 4] = to[size - 3] = to[size - 2] = '.';
}

GLOBAL on_marker(struct thread *thread, enum marker_call call)
{
	if (!thread || !follows_work())
		return 0;
	__u64 id = user_registers()->di;
	__u64 key = id == MARKER_CURRENT ? thread->current_key : named_key(thread, ENTRY_MARKER, id);
	struct entry *entry;

	if (call == MARKER_BEGIN)
		entry = id == MARKER_CURRENT ? NULL : named_begin(thread, ENTRY_MARKER, key);
	else
		entry = id == MARKER_CURRENT ? current_entry(thread) : entry_at(key);
	if (!entry)
		return 0;
	label_begin_names(&entry->label);
	if (call == MARKER_BEGIN || call == MARKER_ACTION)
		copy_text(entry->label.names.action, LABEL_ACTION_SIZE);
	else if (call == MARKER_OWNER)
		copy_text(entry->label.names.owner, LABEL_OWNER_SIZE);
	else if (entry->label.kind != ENTRY_MARKER)
		return 0;
	else if (call == MARKER_RESUME)
		named_take(thread, ENTRY_MARKER, entry, key);
	else if (call == MARKER_SUSPEND)
		named_release(thread, ENTRY_MARKER, entry);
	else
		named_end(thread, ENTRY_MARKER, key);
	return 0;
}
