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
	const __u64 number = user_registers()->di;
	const bool of_current = number == MARKER_CURRENT;
	const __u64 key = of_current ? thread->named_key : named_key(thread, ENTRY_MARKER, number);

	if (call == MARKER_BEGIN) {
		if (of_current)
			return 0;
		named_end(thread, ENTRY_MARKER, key);
		copy_text(thread->named.text, LABEL_ACTION_SIZE);
		return named_begin(thread, ENTRY_MARKER, key);
	}
	const struct named_entry *entry = !of_current || id_if_open(key, thread->named_id) ? named_at(key) : NULL;
	const __u64 id = entry ? entry->id : 0;

	/* With no other entry, the current one is whatever request the collector finds the thread to be working for. */
	if ((call == MARKER_ACTION || call == MARKER_OWNER) && (id || (of_current && serves(thread)))) {
		if (call == MARKER_ACTION)
			copy_text(thread->named.text, LABEL_ACTION_SIZE);
		else
			copy_text(thread->named.text, LABEL_OWNER_SIZE);
		return report_named(thread, call == MARKER_ACTION ? NAMED_ACTION : NAMED_OWNER, id, thread->named_key,
				    thread->named_id);
	}
	if (!entry || entry->kind != ENTRY_MARKER)
		return 0;
	if (call == MARKER_RESUME)
		named_take(thread, NAMED_SWITCH, ENTRY_MARKER, key, id);
	else if (call == MARKER_SUSPEND)
		named_release(thread, NAMED_SWITCH, ENTRY_MARKER, id);
	else if (call == MARKER_END)
		named_end(thread, ENTRY_MARKER, key);
	return 0;
}
