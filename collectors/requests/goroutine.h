/* A goroutine, which is a context: what is known of it, and the waits that it gives its request. */
#pragma once

#include "bpf/abi/goroutines.h"
#include "collectors/requests/threads.h"

struct goroutine {
	struct context context; /* while it is off its thread, `current` holds only unclaimed work */
	uint64_t process, id;
	struct thread *thread; /* NULL while it is on none */
	LIST_ENTRY(goroutine) running;
	bool of_pool; /* of net/http's client, and so it has work only while it runs */
	bool orphan;  /* it is new, and whoever started it has yet to be reported */
	uint64_t sampled_at;

	/* The requests that began in its last read, if several did. It starts a goroutine for each, in order. */
	VEC(struct work_ref) streams;
	size_t streams_started;

	/* If it was woken for its work, as a worker is: where it waited then, and will again when that is done. */
	enum go_wait idle_wait; /* GO_WAIT_UNSEEN for one that was not */
	uint32_t idle_place;	/* 0 if unknown */

	/* Of its last time on a thread. */
	struct work_ref request; /* which it does not keep from being delivered */
	uint64_t left_at;
	enum go_wait wait;
	uint32_t place;
	uint8_t switches;
	bool was_handed_mutex;	    /* which ended that wait, at `left_at` */
	bool is_unsure;		    /* it may have waited for something else too, unseen */
	struct parked_stack *stack; /* NULL until it has parked with work to go back to */
};

/* Whether another goroutine of the process is what ends such a wait. */
static inline bool waits_for_goroutine(enum go_wait wait)
{
	return wait == GO_WAIT_CHANNEL || wait == GO_WAIT_SELECT || wait == GO_WAIT_CONDITION ||
	       wait == GO_WAIT_GROUP || wait == GO_WAIT_SEMAPHORE;
}

static inline bool may_run_unseen(enum go_wait wait)
{
	return waits_for_goroutine(wait) || wait == GO_WAIT_RUNNABLE;
}

/* NULL if nothing is known of it. */
struct goroutine *goroutine_find(struct assembly *assembly, uint64_t process, uint64_t id);

/* NULL if too many are known. */
struct goroutine *goroutine_add(struct assembly *assembly, uint64_t process, uint64_t id);

/* What it works for, on a thread or off. An entry may have ended. */
struct owner goroutine_owner(const struct goroutine *goroutine);

void goroutine_turn_to(struct assembly *assembly, struct goroutine *goroutine, struct owner owner);

/* Whether one of the request's goroutines is on a thread. */
bool goroutines_run_for(const struct assembly *assembly, const struct work *request);

/* Whether one of the request's goroutines is known to sleep or to wait for a lock, and so not for a worker. */
bool goroutines_hold_up(struct assembly *assembly, uint64_t process, const struct work *request);

/* Makes it its thread's context. It has been running since `time`, which ends its request's wait, if that had one. */
void goroutine_resume(struct assembly *assembly, struct goroutine *goroutine, struct thread *thread, uint64_t time,
		      const struct goroutine *caller);

/* The goroutine has made the read whose requests are the assembly's `touched`. */
void goroutine_has_read(const struct assembly *assembly, struct goroutine *goroutine);

/* What the next goroutine that it starts is for, if that is not simply its own work. Else NULL. */
struct work *goroutine_next_stream(struct goroutine *goroutine);

/*
 * The thread's goroutine has made the send whose requests are the assembly's `touched`, in a slice that began `since`.
 * Other goroutines may have made those replies unseen, and then their waits have ended.
 */
void goroutine_has_answered(struct assembly *assembly, const struct thread *thread, uint64_t since);

/* Takes it off its thread at `time`, as the event describes. One that has ended may be freed. */
void goroutine_park(struct assembly *assembly, struct goroutine *goroutine, const struct goroutine_event *event,
		    uint64_t time);

/* Takes an EVENT_HANDOVER, which ends the wait of the goroutine that it names. */
void goroutine_hand_over(struct assembly *assembly, const struct goroutine_event *event);

/* Since it was handed a mutex, it has gone on unseen to wait for this, at a place that is not known. */
void goroutine_waited_unseen(struct goroutine *goroutine, enum go_wait wait);

/* Takes it off its thread, which keeps its work until it reports what became of it. */
void goroutine_detach(struct assembly *assembly, struct goroutine *goroutine);

/* A goroutine of the request has been found parked, which may be news. */
void goroutine_add_parked(struct assembly *assembly, uint64_t process, const struct go_sighting *sighting,
			  struct work *request);

/* Forgets those that have long been off their threads with no request. */
void goroutines_sweep(struct assembly *assembly, uint64_t now);

/* Forgets those of a process that has ended; or, for 0, all. */
void goroutines_forget(struct assembly *assembly, uint64_t process);
