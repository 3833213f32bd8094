/* The assembly's state, which all of its parts share. */
#pragma once

#include "bpf/abi/tasks.h"
#include "collectors/protocols/conversation.h"
#include "collectors/requests/births.h"
#include "collectors/requests/sightings.h"
#include "collectors/requests/work.h"
#include "formats/base/map.h"

#define HISTORY_LENGTH 8
#define PLACES 4
#define RECENT_CONNECTION_BITS 10
#define REPLYING_KINDS 8

/* A process's account of its CPU time since its last ledger. */
struct account {
	uint64_t entries_ns, shared_ns, unseen_ns;
	int64_t between_ns; /* a request may claim work that an earlier ledger had here */
	unsigned threads;
};

/* Where a thread has slept with nothing to wait for. Empty when zeroed. */
struct places {
	struct place {
		uint32_t place;
		uint64_t idle_ns;
	} known[PLACES];
	uint64_t idle_ns;
};

/* What runs on a thread, and works for one request at a time. */
struct context {
	struct owner current;			/* it holds the work */
	uint64_t last_read, last_read_at;	/* the socket that it last received on, and when */
	uint64_t last_written, last_written_at; /* the same for sending */
	uint64_t parents_read;			/* the socket that its parent had last received on when it began */
	uint64_t last_plain_at;			/* when a TLS library last handed it plain text */
};

/* A thread's asyncio tasks; see tasks.h. Empty when zeroed. */
struct tasks {
	uint64_t id, kind;   /* of the one that it was last seen to run, or zeros */
	bool showed_request; /* that one did, by its socket */
	uint64_t replying_kinds[REPLYING_KINDS];
	unsigned learned;
	VEC(struct task_turn {
		uint64_t task;
		uint64_t ancestors[TASK_ANCESTORS];
		uint64_t woke;	   /* when its loop last had, from a sleep */
		struct work *work; /* held, and unclaimed at first */
	})
	turns; /* oldest first */
};

/* The search for where those are suspended; see awaits.h. Empty when zeroed. */
struct awaits {
	uint64_t woke; /* from its loop's last sleep */
	uint64_t searched;
	VEC(struct held_wait) held;
	LIST_ENTRY(thread) watched;
	bool is_watched;
};

struct thread {
	struct who who;
	struct account *account;
	struct context *context; /* what runs on it now */
	struct context own;
	struct goroutine *goroutine; /* whose context that is, if it is not its own */
	struct work_ref woken_for;   /* of a thread of Go's: what its waker worked for, until it runs a goroutine */
	struct work *named; /* the function or marker entry that it holds, which outranks its context's request */
	struct pending_list pending;

	__u64 time; /* the end of its last slice; 0 before its first reading */
	struct reading reading;
	struct rare_counts rare_growth; /* in its last slice, if they grew */
	uint64_t first_cpu_ns;		/* of its first reading, until the ledger has had what came before */
	uint64_t ready_at_idle;		/* its run-queue time when it last waited for work */
	uint64_t timer_due;	/* when the next timer of its event loop was due, as of its last wait with a timeout */
	uint64_t timer_awaited; /* when that wait began */
	uint64_t usual_send_ns; /* what a send costs it, for when the send's start is not seen */

	unsigned unanswered;	 /* requests that it has read, whose replies have not begun */
	uint64_t interleaved_at; /* when it last read one while another was unanswered */
	uint32_t round;		 /* changes when it waits, and when it turns from sending back to reading */
	uint64_t last_connection;
	bool sent_last, serves_many_connections, uses_sockets, runs_go, left;
	bool passes_over; /* its open slice is of connections that are not reported */
	struct places places;
	struct tasks tasks;
	struct awaits awaits;

	/* Whom its latest slices went to, for finding what it was doing when it woke another. */
	struct past_owner {
		uint64_t until;
		struct work_ref work;
		uint64_t timer_woke;
	} history[HISTORY_LENGTH], *latest;
};

struct assembly {
	struct assembly_setup setup;
	struct protocols *protocols;
	struct map threads;	/* by process and tid */
	struct map accounts;	/* by process */
	struct map connections; /* by the socket's address */
	struct map sessions;	/* of TLS libraries: a socket's address, by process and session */
	struct map named;	/* struct work *, by id */
	struct map goroutines;	/* by process and id */
	LIST_HEAD(, goroutine) running_goroutines;
	struct births births;
	LIST_HEAD(, thread) task_threads;
	struct sightings sightings;
	struct thread *recent_thread;
	struct recent_connection {
		uint64_t socket;
		struct connection *connection;
	} recent_connections[1 << RECENT_CONNECTION_BITS]; /* these spare most events the maps */
	struct work *spare_work;
	uint64_t requests, unclaimed; /* how many have been begun */
	uint64_t now;		      /* the time of the event being taken */
	unsigned halvings;	      /* of the connections that are reported, as of the latest transfer */
	bool closing;

	/* While a conversation takes a transfer. */
	const struct who *mover;
	STAILQ_HEAD(, work) touched; /* the requests that it has bytes of */
	STAILQ_HEAD(, work) over;    /* those that it has said are over, which are still to be ended */

	LIST_HEAD(, pending_list) holding;
	size_t pending_bytes;
	uint32_t wanted_places[PLACE_SLOTS]; /* of waits that have been of use, in the slots of the feedback's */

	/* Events that wait for a send that happened before them; see order.h. */
	VEC(struct event *) stalled;
	uint64_t stalled_socket;
	bool reordering;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): declarations */
#define for_each_touched(request, assembly)                                                                            \
	for (struct work *request = STAILQ_FIRST(&(assembly)->touched); request;                                       \
	     request = STAILQ_NEXT(request, next_touched))
#define for_each_over(request, assembly)                                                                               \
	for (struct work *request = STAILQ_FIRST(&(assembly)->over); request; request = STAILQ_NEXT(request, next_over))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether the transfer has bytes of more than one request. */
static inline bool touches_several(const struct assembly *assembly)
{
	return !STAILQ_EMPTY(&assembly->touched) && STAILQ_NEXT(STAILQ_FIRST(&assembly->touched), next_touched);
}
