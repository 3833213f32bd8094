/* What the assembly of requests hands on: whose each event is, and the events that it makes itself. */
#pragma once

#include "bpf/abi/goroutines.h"
#include "collectors/protocols/exchange.h"
#include "collectors/runtimes/go/search.h"
#include "collectors/runtimes/python/search.h"

#include <stdlib.h>

/* What the action, peer and owner of a request, function or marker are made from. */
struct label {
	struct exchange exchange; /* a request's */
	char *action, *owner;	  /* those that a marker set, or a function's name; else NULL */
	uint8_t peer[16];	  /* IPv4 as IPv4-mapped IPv6 */
	uint16_t port;		  /* 0 on a Unix socket */
	uint8_t kind;
	bool has_contents; /* a text of --contains is among its first bytes */
	bool contents_cut; /* it is longer than what was searched */
};

/* Whose an event is. */
struct claim {
	const struct label *label; /* NULL outside requests, functions and markers */
	uint64_t entry;		   /* their id, or 0 */
	uint32_t entry_weight;	   /* 0 if RC's sampling passed the entry over */
	bool inferred;

	/* Of a wait or a delay. */
	bool shared;	      /* it served several entries */
	bool aside;	      /* the entry held no thread meanwhile */
	const char *reason;   /* a runtime's word for it, or NULL */
	uint64_t other_entry; /* what its waker, or the CPU's holder, was working for; or 0 */
};

#define ENTRY_TURNS 4

/* An EVENT_ENTRY, as the analyses get it. Its time is when a thread first took it up. */
struct entry_event {
	struct event event;
	uint64_t arrived; /* of a request's first byte; 0 if unknown */
	uint64_t queued_ready_ns;
	uint64_t done;					   /* the time of the last reply, or of the end */
	uint64_t done_wall_ns, done_cpu_ns, done_ready_ns; /* of `used`, until then and not in parallel */
	struct usage used;
	uint64_t inferred_ns; /* of its CPU time */
	uint64_t peak_pages;  /* 0 if unknown */
	int32_t exit;	      /* as wait() gives it, or EXIT_NONE */
	uint32_t weight;      /* 0 if RC's sampling passed it over */
	uint32_t link, lost_steps;
	uint16_t flags;
	uint8_t kind;
	bool missed_macros;
	uint8_t turn_count;
	struct entry_turn {
		uint64_t from, to, tid;
	} turns[ENTRY_TURNS]; /* the latest and the longest of its stretches on a thread */
};

/* An EVENT_WAIT that is EVENT_PARKED. */
struct parked_event {
	struct wait_event wait;
	struct parked_stack stack;
	struct parked_stack waker_stack; /* of a mutex's holder, unless that certainly worked for another request */
};

/* One that is EVENT_AWAITS. */
struct await_event {
	struct wait_event wait;
	const struct await_stack *stack; /* NULL if unknown */
};

#define ADDRESS_SIZE (sizeof "unix:" + UNIX_PATH_BYTES)

/* Bytes sent on a connection that the process opened, at the event's time, and the answer to them. */
struct call_event {
	struct event event;
	uint64_t elapsed_ns;
	uint32_t link;
	char address[ADDRESS_SIZE];
};

/* A process has first sent on a connection that it opened. */
struct connection_event {
	struct event event;
	uint8_t peer[16];
	uint16_t port;	       /* 0 on a Unix socket */
	uint32_t listener_pid; /* of a Unix socket; else 0 */
	char address[ADDRESS_SIZE];
};

/* Where a process's CPU time has gone since its last one. */
struct ledger_event {
	struct event event;
	uint64_t kernel_ns, entries_ns, shared_ns, between_ns, unseen_ns;
};

/* A copy that shares nothing with `label`, without its statement. */
struct label *label_copy(const struct label *label);

/* Frees what the label holds. */
static inline void label_clear(struct label *label)
{
	if (!label->exchange.path && !label->exchange.statement && !label->action && !label->owner)
		return;
	free(label->exchange.path);
	free(label->exchange.statement);
	free(label->action);
	free(label->owner);
}
