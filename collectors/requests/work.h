/* An entry in the making: what slices are charged to. */
#pragma once

#include "collectors/requests/assembly.h"
#include "formats/base/bounds.h"
#include "formats/base/memory.h"

#include <sys/queue.h>

struct assembly;
struct connection;
struct thread;

/* Events that wait to learn whose they are, oldest first. Empty when zeroed. */
struct pending_list {
	struct pending_event *first, *last;
	size_t count;
	LIST_ENTRY(pending_list) others; /* of the assembly's lists that have any */
	struct thread *thread;		 /* whose open slice they are in; NULL in a work's list */
};

/* A stretch in which a thread was awake. */
struct active_span {
	uint64_t from, to, cpu_ns;
	uint32_t tid;
};

#define AWAITED_THREADS 6

/*
 * A request, function or marker; or unclaimed work, whose request is not known, and which a reply may yet
 * claim. An entry is delivered when it has ended and its last holder lets go of it. Its memory is used
 * again but never freed, so a struct work_ref can be tested safely.
 */
struct work {
	struct label label; /* first, so that its exchange's address is the work's */
	struct entry_event entry;
	uint64_t id; /* unclaimed work has one that is not an entry's; 0 while the memory is spare */
	unsigned holders;
	bool unclaimed, ended;
	enum exchange_ending ending;
	struct entry_turn *latest_turn;
	uint32_t round;		  /* of its reader, when it was last read or written */
	struct thread *reader;	  /* that read it, until its reply begins */
	uint64_t touched;	  /* the end of its latest slice */
	uint64_t timer_woke;	  /* unclaimed work that began when a wait's time ran out: that moment; else 0 */
	uint64_t parked_id;	  /* the goroutine whose wait is likeliest to be what it waits for; or 0 */
	struct work *claimant;	  /* that took unclaimed work over; also the next spare one */
	struct connection *calls; /* those that it has a call under way on */
	struct pending_list pending;
	struct active_span last_active;	   /* its tid is 0 once there is a list */
	VEC(struct active_span) active;	   /* its stretches awake, once a second thread has worked for it */
	uint32_t awaited[AWAITED_THREADS]; /* the threads that certainly worked for it, or that woke another for it */
	uint8_t *contents;		   /* its first bytes, for --contains */
	size_t contents_length;

	/* Of a request, while its conversation takes a transfer. */
	STAILQ_ENTRY(work) next_touched, next_over;
	bool is_touched, just_begun;
	enum exchange_ending told_ending;
};

#define UNCLAIMED_ID (UINT64_C(1) << 63)

/* A reference that does not keep the work. */
struct work_ref {
	struct work *work;
	uint64_t id;
};

/* Whom a slice is charged to. With no work, it is between requests. */
struct owner {
	struct work *work;
	bool inferred;
};

/* The caller holds it. `id` is the kernel side's for a function or marker; a request is given one. */
struct work *work_begin(struct assembly *assembly, enum entry_kind kind, uint64_t id, const struct who *who,
			uint64_t time);

struct work *work_begin_unclaimed(struct assembly *assembly, const struct who *who, uint64_t time);

/* Its last holder has let go of it. */
void work_finish(struct assembly *assembly, struct work *work);

/* These two take NULL. */
static inline struct work *work_hold(struct work *work)
{
	if (work)
		work->holders++;
	return work;
}

static inline void work_release(struct assembly *assembly, struct work *work)
{
	if (work && !--work->holders)
		work_finish(assembly, work);
}

/* Puts `work`, which may be NULL, in a place that holds it, and lets go of what was there. */
static inline void work_replace(struct assembly *assembly, struct work **place, struct work *work)
{
	struct work *old = *place;

	if (old == work)
		return;
	*place = work_hold(work);
	work_release(assembly, old);
}

/* The work itself or, if it has been claimed, its request. Takes NULL. */
static inline struct work *work_resolve(struct work *work)
{
	return work && RARELY(work->claimant) ? work->claimant : work;
}

static inline struct work_ref work_refer(struct work *work)
{
	return (struct work_ref){work, work ? work->id : 0};
}

/* The id of the entry that it refers to, even if that is gone; else 0. */
static inline uint64_t entry_at(struct work_ref ref)
{
	return ref.id & UNCLAIMED_ID ? 0 : ref.id;
}

/* NULL if it is gone. */
static inline struct work *work_at(struct work_ref ref)
{
	return ref.work && ref.work->id == ref.id ? work_resolve(ref.work) : NULL;
}

/* Whether it is an entry that is certain to go on. */
static inline bool work_is_open(const struct work *work)
{
	return work && !work->unclaimed && !work->ended && !work->label.exchange.open_ended;
}

/* For work_depends_on. */
void work_add_awaited(struct work *work, uint32_t tid);

/* Says that the request waited for what the thread did for it. */
static inline void work_depends_on(struct work *work, uint32_t tid)
{
	if (RARELY(work->awaited[0] != tid && work->awaited[0]))
		work_add_awaited(work, tid);
	else
		work->awaited[0] = tid;
}

/* Moves the end of its elapsed time to `late_ns` before `time`, with what it has been charged so far. */
static inline void work_stamp(struct work *work, uint64_t time, uint64_t late_ns)
{
	struct entry_event *entry = &work->entry;

	if (RARELY(late_ns))
		late_ns = least_of(late_ns, excess_of(time, entry->event.time + 1));
	if (RARELY(time - late_ns < entry->done))
		return;
	entry->done = time - late_ns;
	entry->done_wall_ns = entry->used.wall_ns;
	entry->done_cpu_ns = entry->used.cpu_ns;
	entry->done_ready_ns = entry->used.ready_ns;
	if (RARELY(late_ns)) {
		entry->done_wall_ns = excess_of(entry->done_wall_ns, late_ns);
		entry->done_ready_ns = excess_of(entry->done_ready_ns, late_ns);
	}
}

/* Nothing more of it is to come but what its threads have yet to report. The caller still holds it. */
void work_end(struct assembly *assembly, struct work *work, enum exchange_ending ending, uint64_t time);

/* Adds bytes that were received for a request to those that --contains searches. */
void work_search(struct work *work, const text_list *texts, const uint8_t *bytes, size_t length, uint64_t size);

/* Frees the memory of work that is over. */
void work_free_spares(struct assembly *assembly);
