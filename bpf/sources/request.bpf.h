/* Finds requests in a server's macros. Each is one turn on an accepted socket: a read, and the replies to it. */
#pragma once

#include "bpf/sources/socket.bpf.h"
#include "bpf/sources/tls_socket.bpf.h"

#define CONTINUE_REPLY_BYTES (sizeof "HTTP/1.1 100 Continue\r\n\r\n" - 1)
#define FIRST_VECTORS 4
#define SMALL_WRITE_BYTES 65536
#define LABEL_PIECE 512
/* A poll of this few descriptors is a wait for one thing, and not an event loop. */
#define SMALL_POLL 2

/* Markers and function entries outrank requests: socket I/O inside one stays part of it. */
static __always_inline bool is_in_named_entry(const struct thread *thread)
{
	return thread->current_id && thread->current_kind != ENTRY_REQUEST;
}

static __always_inline void turn_to(struct thread *thread, struct entry *entry, __u64 key)
{
	if (!is_in_named_entry(thread))
		entry_switch(thread, entry, key);
}

/* Ends the socket's request, if it has one, as of `time` if it never replied. */
static __always_inline void request_end(struct entry *entry, __u64 time, bool must)
{
	if (!entry->id)
		return;
	if (!entry->record.done) {
		entry_stamp(entry, time);
		if (!entry->replied && !(entry->record.flags & ENTRY_UNFINISHED))
			entry->record.flags |= ENTRY_UNANSWERED;
	}
	entry_close(entry, must);
}

/* Adds bytes that the server has read to its request's label. */
GLOBAL label_append(struct entry *entry, __u64 address, __u64 size)
{
	if (!entry)
		return 0;
	struct label *label = &entry->label;
	/* Once some bytes have been missed, later ones would not follow on. */
	bool whole = label->total == label->length;
	__u64 length = label->length;

	label->total += size;
	if (!whole || !address)
		return 0;
	/* The verifier cannot relate an offset to a size, so copy in pieces that would fit in the entry anywhere. */
	for (int piece = 0; piece < LABEL_BYTES / LABEL_PIECE && size && length < LABEL_BYTES; piece++) {
		__u64 bytes = at_most(MIN(size, LABEL_BYTES - length), LABEL_PIECE);

		if (bpf_probe_read_user(label->bytes + at_most(length, LABEL_BYTES), bytes, (void *)address))
			break;
		address += bytes;
		size -= bytes;
		length += bytes;
		label->length = length;
		length = READ_ONCE(label->length);
	}
	return 0;
}

/*
 * The server has been handed bytes from the socket under `key`: they continue its request or, after a reply, begin the
 * next. That starts at the thread's last charge. The caller then adds the bytes to the label.
 */
GLOBAL request_received(struct thread *thread, struct entry *entry, __u64 key)
{
	if (!thread || !entry)
		return 0;
	if (entry->id && !entry->replied) {
		entry->arrived = 0;
		turn_to(thread, entry, key);
		return 0;
	}
	if (thread->current_id && !is_in_named_entry(thread))
		entry_switch(thread, NULL, 0);
	request_end(entry, thread->charged.wall_ns, true);
	entry_open(entry, thread, ENTRY_REQUEST);
	entry->label.number++;
	entry->record.arrived = entry->arrived;
	entry->record.queued_ready_ns = excess(thread->charged.ready_ns, thread->ready_at_idle);
	entry->arrived = 0;
	thread->unanswered++;
	return 0;
}

/* A new request becomes current only once its label has bytes, or a sample taken in between would have no action. */
static __always_inline void request_labelled(struct thread *thread, struct entry *entry, __u64 key)
{
	if (!thread->current_id)
		entry_take(thread, entry, key);
}

static __always_inline void begin_idling(struct thread *thread)
{
	thread->call.idle = true;
	thread->ready_at_idle = bpf_get_current_task_btf()->sched_info.run_delay;
}

static __always_inline void use_socket(struct thread *thread, __u64 key)
{
	if (thread->last_socket && thread->last_socket != key)
		thread->juggles = true;
	thread->last_socket = thread->call.socket = key;
}

/* The request that is using an outbound socket, if it is still open. */
static __always_inline struct entry *outbound_user(const struct outbound *outbound)
{
	struct entry *entry = outbound ? entry_at(outbound->key) : NULL;

	return entry && entry->id == outbound->id ? entry : NULL;
}

static __always_inline void outbound_claim(const struct thread *thread, __u64 key, bool connecting)
{
	struct outbound outbound = {thread->current_key, thread->current_id, connecting};

	if (thread->current_id && !is_in_named_entry(thread))
		bpf_map_update_elem(&outbounds, &key, &outbound, BPF_ANY);
}

/* Before a read of the socket `file`, whose inode number is `key`. */
GLOBAL request_before_read(struct thread *thread, __u64 file, __u64 key)
{
	if (!thread)
		return 0;
	struct entry *entry = entry_at(key);

	tls_before_read(thread, key);
	if (!entry) {
		struct outbound *outbound = bpf_map_lookup_elem(&outbounds, &key);
		struct entry *user = outbound_user(outbound);

		if (outbound && user)
			turn_to(thread, user, outbound->key);
		if (outbound || socket_meet(file, key, true) != SOCKET_ACCEPTED)
			return 0;
		entry = entry_at(key);
	}
	use_socket(thread, key);
	if (!entry) {
		turn_to(thread, NULL, 0);
		return 0;
	}
	if (entry->id && !entry->replied) {
		turn_to(thread, entry, key);
		return 0;
	}
	if (is_in_named_entry(thread))
		charge(thread, current_entry(thread));
	else
		entry_switch(thread, NULL, 0);
	thread->call.idle = true;
	thread->habit = thread->habit == HABIT_RELIED_ON ? HABIT_NONE : thread->habit;
	thread->found_nothing = true; /* until the read returns bytes */
	if (!entry->arrived)
		entry->arrived = arrival_time(entry, 0);
	return 0;
}

struct user_vector {
	__u64 base, length;
};

static __always_inline void label_from_vectors(struct entry *entry, __u64 vectors, __u64 size)
{
	for (int i = 0; i < FIRST_VECTORS && size; i++) {
		struct user_vector vector;

		if (bpf_probe_read_user(&vector, sizeof vector, (struct user_vector *)vectors + i))
			break;
		label_append(entry, vector.base, MIN(vector.length, size));
		size -= MIN(vector.length, size);
	}
	entry->label.total += size;
}

/* Where a read put its first bytes, or its vectors; 0 for a read that is not understood. */
static __always_inline __u64 read_destination(const struct call *call, bool *vectored)
{
	__u64 address = call->arguments[1];

	*vectored = call->role == ROLE_READV || call->role == ROLE_RECVMSG;
	if (call->role == ROLE_SPLICE || call->role == ROLE_SENDFILE || (*vectored && call->macro & MACRO_COMPAT))
		return 0;
	/* msg_iov follows msg_name and msg_namelen. */
	if (call->role == ROLE_RECVMSG)
		bpf_probe_read_user(&address, sizeof address, (__u64 *)address + 2);
	return address;
}

/* After a read of `size` bytes, more than 0, from an accepted socket. */
GLOBAL request_after_read(struct thread *thread, __u64 size)
{
	struct entry *entry = thread ? entry_at(thread->call.socket) : NULL;

	if (!thread || !entry) {
		count(COUNT_ENTRIES_LOST, 1);
		return 0;
	}
	thread->found_nothing = false;
	if (thread->call.idle && !entry->arrived)
		entry->arrived = arrival_time(entry, size);
	/* A read that waited for the request is not part of it. */
	if (thread->call.idle && (thread->call.first_off || !settings.usage)) {
		charge(thread, current_entry(thread));
		thread->ready_at_idle = thread->call.ready_ns;
		thread->unanswered = 0;
	}

	bool vectored;
	__u64 address = read_destination(&thread->call, &vectored);

	if (tls_takes_read(thread, entry, vectored ? 0 : address))
		return 0;
	request_received(thread, entry, thread->call.socket);
	if (vectored)
		label_from_vectors(entry, address, size);
	else
		label_append(entry, address, size);
	request_labelled(thread, entry, thread->call.socket);
	return 0;
}

/* HTTP's "100 Continue" asks for the rest of the request, and does not answer it. */
static __always_inline bool is_continue_reply(__u64 address, __u64 size)
{
	char start[12];

	if (size != CONTINUE_REPLY_BYTES)
		return false;
	bpf_probe_read_user(start, sizeof start, (void *)address);
	return start[0] == 'H' && start[4] == '/' && start[9] == '1' && start[10] == '0' && start[11] == '0';
}

static __always_inline bool writes_continue(const struct call *call)
{
	return call->role == ROLE_WRITE && is_continue_reply(call->arguments[1], call->arguments[2]);
}

/* A write on an outbound socket is for the request that connected it; on a pooled one, for the current request. */
static __always_inline void before_outbound_write(struct thread *thread, __u64 file, __u64 key)
{
	struct outbound *outbound = bpf_map_lookup_elem(&outbounds, &key);
	struct entry *user = outbound_user(outbound);

	if (outbound && user && (outbound->connecting || !thread->current_id)) {
		outbound->connecting = false;
		turn_to(thread, user, outbound->key);
	} else if (outbound || socket_meet(file, key, false) == SOCKET_OUTBOUND) {
		outbound_claim(thread, key, false);
	}
}

GLOBAL request_before_write(struct thread *thread, __u64 file, __u64 key)
{
	if (!thread)
		return 0;
	struct entry *entry = entry_at(key);
	bool may_reply = tls_lets_write_reply(thread, entry);

	if (!entry) {
		before_outbound_write(thread, file, key);
		return 0;
	}
	use_socket(thread, key);
	turn_to(thread, entry, key);
	if (thread->habit)
		thread->habit = HABIT_READS_FIRST;
	if (entry->swept && may_reply) {
		entry->swept = false;
		count(COUNT_LATE_REPLIES, 1);
	}
	if (!entry->id || !may_reply || writes_continue(&thread->call)) {
		thread->call.socket = 0;
		return 0;
	}
	/* The client's next request can be read by another thread before this write returns. */
	if (!entry->replied && thread->unanswered)
		thread->unanswered--;
	entry->replied = true;
	entry_stamp(entry, thread->charged.wall_ns > entry->record.done ? thread->charged.wall_ns : entry->record.done);
	return 0;
}

/*
 * A small write that left the CPU without blocking was preempted by the reader that it woke. The client has had its
 * reply since then, and the wait to return from the call is none of its latency.
 */
static __always_inline void discount_preemption(const struct thread *thread, struct entry_event *record, __u64 size)
{
	__u64 off_ns = thread->off_ns - thread->call.off_ns, ready_ns = thread->used.ready_ns - thread->call.ready_ns;

	if (!thread->call.first_off || thread->call.slept || size > SMALL_WRITE_BYTES)
		return;
	record->done -= MIN(off_ns, record->done);
	record->done_wall_ns = excess(record->done_wall_ns, off_ns);
	record->done_ready_ns = excess(record->done_ready_ns, ready_ns);
}

/* After a write of `size` bytes, more than 0, to an accepted socket. */
GLOBAL request_after_write(struct thread *thread, __u64 size)
{
	struct entry *entry = thread ? entry_at(thread->call.socket) : NULL;

	if (!thread || !entry || !entry->id || !entry->replied)
		return 0;
	charge(thread, entry->id == thread->current_id ? entry : current_entry(thread));
	entry_stamp(entry, thread->charged.wall_ns);
	if (settings.usage)
		discount_preemption(thread, &entry->record, size);
	return 0;
}

GLOBAL request_before_close(struct thread *thread, __u64 file, __u64 key)
{
	struct entry *entry = entry_at(key);

	if (!thread)
		return 0;
	if (thread->last_socket == key)
		thread->last_socket = 0;
	if (!entry || !is_last_reference((struct file *)file))
		return 0;
	thread->call.socket = key;
	turn_to(thread, entry, key);
	return 0;
}

GLOBAL request_after_close(struct thread *thread)
{
	__u64 key = thread ? thread->call.socket : 0;
	struct entry *entry = entry_at(key);

	if (!thread || !entry)
		return 0;
	turn_to(thread, NULL, 0);
	if (entry->id && !entry->replied && thread->unanswered)
		thread->unanswered--;
	request_end(entry, bpf_ktime_get_ns(), true);
	bpf_map_delete_elem(&entries, &key);
	return 0;
}

/* Before accept, poll or the like. A thread with nothing else to serve waits on behalf of its unanswered request. */
GLOBAL request_before_wait(struct thread *thread)
{
	if (!thread || is_in_named_entry(thread))
		return 0;
	struct entry *entry = current_entry(thread);
	bool small = thread->call.role == ROLE_POLL && thread->call.arguments[1] <= SMALL_POLL;

	if (entry && !entry->replied && thread->call.role != ROLE_ACCEPT && (small || !thread->juggles))
		return 0;
	/* A thread that always tries to read before it idles, and has not, is in the middle of a long reply. */
	if (entry && thread->habit && thread->call.role != ROLE_ACCEPT && !thread->juggles) {
		thread->habit = HABIT_RELIED_ON;
		return 0;
	}
	thread->habit = thread->found_nothing ? HABIT_READS_FIRST : HABIT_NONE;
	if (thread->current_id)
		entry_switch(thread, NULL, 0);
	begin_idling(thread);
	if (thread->call.role != ROLE_ACCEPT)
		thread->unanswered = 0;
	return 0;
}

/* A flush to disk while several requests wait for their replies serves them all, so none of them is charged for it. */
static __always_inline void request_before_sync(struct thread *thread)
{
	if (thread->unanswered < 2 || is_in_named_entry(thread))
		return;
	entry_switch(thread, NULL, 0);
	thread->call.shared = true;
}

static __always_inline void request_after_sync(struct thread *thread)
{
	charge(thread, NULL);
	thread->call.shared = false;
}
