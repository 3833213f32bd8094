/* Scripts the kernel side's events for a server's threads, and keeps what the assembly of requests makes of them. */
#pragma once

#include "collectors/requests/assembly.h"
#include "formats/base/memory.h"
#include "formats/tape/records.h"

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

/* An entry that was delivered. Its id is `record.entry`, and its action is "port" if it has none. */
struct replayed_entry {
	char action[128];
	struct record_entry record;
};

/* Any other event. */
struct replayed_event {
	enum event_type type;
	struct claim claim; /* its label is no longer valid */
	uint64_t time, elapsed_ns;
	uint32_t link;
};

struct replayed {
	VEC(struct replayed_entry) entries;
	VEC(struct replayed_event) events;
	struct ledger_event ledger; /* the sum of them all */
};

extern struct replayed replayed;

/* Connections from OUTBOUND up are those that the server opened. Threads are numbered from 1 to 7. */
#define OUTBOUND 8

enum replay_source {
	FROM_SYSTEM_CALLS,
	FROM_SOCKETS,
};

/* Forgets the last replay. Every receive and send takes 2 µs of CPU. */
void replay_begin(enum replay_source source);
void replay_end(void);

/* There is one clock. These move it on, while a thread runs, waits for a CPU, or nothing happens. */
void thread_runs(int thread, uint64_t ns);
void thread_is_ready(int thread, uint64_t ns);
void time_passes(uint64_t ns);

/* Charges a thread for CPU time that it used beside another's, without moving the clock. */
void thread_also_ran(int thread, uint64_t ns);

/* The bytes reached the socket `queued_ns` before the receive began. */
void thread_receives_after(int thread, int connection, const char *bytes, uint64_t queued_ns);
void thread_receives(int thread, int connection, const char *bytes);
void thread_sends(int thread, int connection, const char *bytes);
void thread_is_sampled(int thread);

void thread_sleeps(int thread);

#define BY_TIMER (-1)
#define BY_NETWORK 0

/* `waker` is a thread, or one of those. */
void thread_wakes(int thread, enum wait_kind kind, uint32_t place, int waker);

/* The thread is seen with another goroutine. The event's slice is filled in: the old one was last seen `unseen_ns` ago.
 */
void thread_switches(int thread, uint64_t unseen_ns, struct goroutine_event event);

/* The socket's flags in the transfers that follow, in place of TCP's. */
void transfers_have_flags(unsigned flags);

/* The next event is lost, or is kept back until report_late. */
void lose_next_event(void);
void delay_next_event(void);
void report_late(void);

/* The nth entry with that action, counting from 0; NULL if there is none. */
const struct record_entry *replayed_entry(const char *action, size_t nth);

/* The first event of that type in that entry; NULL if there is none. */
const struct replayed_event *replayed_event(enum event_type type, uint64_t entry);
