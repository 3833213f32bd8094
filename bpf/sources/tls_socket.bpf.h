/* With --tls, keeps a TLS connection's own reads and writes from making turns: many carry no request and no reply. */
#pragma once

#include "bpf/task/state.bpf.h"

#define TLS_FIRST_RECORD_TYPE 20
#define TLS_LAST_RECORD_TYPE 23
#define TLS_MAJOR_VERSION 3
#define TLS_LAST_MINOR_VERSION 4
/* An alert in TLS 1.3, such as the one that closes a connection. */
#define TLS_ALERT_BYTES 24

static __always_inline bool is_tls_read(enum tls_call call)
{
	return call == TLS_READ || call == TLS_READ_EX;
}

static __always_inline bool is_in_tls_read(const struct tls_thread *tls)
{
	return tls->sp && is_tls_read(tls->call);
}

/* Before a read of any socket. */
static __always_inline void tls_before_read(struct thread *thread, __u64 key)
{
	if (!settings.tls)
		return;
	thread->probes.tls.socket = key;
	thread->probes.tls.did_io = true;
}

static __always_inline bool begins_tls_record(__u64 address)
{
	__u8 header[3];

	return !bpf_probe_read_user(header, sizeof header, (void *)address) && header[0] >= TLS_FIRST_RECORD_TYPE &&
	       header[0] <= TLS_LAST_RECORD_TYPE && header[1] == TLS_MAJOR_VERSION &&
	       header[2] <= TLS_LAST_MINOR_VERSION;
}

/* Whether bytes that were just read from an accepted socket to `address`, if that is known, are for the TLS library. */
static __always_inline bool tls_takes_read(const struct thread *thread, struct entry *entry, __u64 address)
{
	const struct tls_thread *tls = &thread->probes.tls;

	if (!settings.tls)
		return false;
	if (is_in_tls_read(tls) || (!entry->tls && (!entry->id || entry->replied) && begins_tls_record(address)))
		entry->tls = true;
	/* The time that a handshake arrived says nothing of the request behind it. */
	if (entry->tls && !is_in_tls_read(tls) && !tls->buffers)
		entry->arrived = 0;
	return entry->tls;
}

/* Before a write to any socket; `entry` is NULL for one that was not accepted. Returns whether it can be a reply. */
static __always_inline bool tls_lets_write_reply(struct thread *thread, struct entry *entry)
{
	struct tls_thread *tls = &thread->probes.tls;

	if (!settings.tls)
		return true;
	if (!is_in_tls_read(tls))
		tls->did_io = true;
	/* Where the kernel encrypts, files are sent with no call of SSL_write. */
	if (!entry || !entry->tls || thread->call.role == ROLE_SENDFILE)
		return true;
	if (!entry->id || entry->replied)
		entry->arrived = 0;
	if (tls->sp)
		return !is_in_tls_read(tls) && tls->answers;
	return tls->buffers && tls->answers &&
	       (thread->call.role != ROLE_WRITE || thread->call.arguments[2] != TLS_ALERT_BYTES);
}
