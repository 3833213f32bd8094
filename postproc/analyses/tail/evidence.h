/*
 * The records around some windows of time, kept in memory and indexed by entry, thread and process. Whatever a request
 * waited for happened while it waited, so its own window holds all of its chain. Selection does not narrow it.
 *
 * Its user counts records in one pass, asks for windows, and then gives it passes until evidence_end_pass is false.
 */
#pragma once

#include "postproc/analyses/links.h"
#include "postproc/analyses/spans.h"
#include "postproc/analyses/tail/waits.h"
#include "postproc/analyses/tally.h"

#define EVIDENCE_RECORDS                                                                                               \
	(RECORD_BIT(RECORD_ENTRY) | RECORD_BIT(RECORD_WAIT) | RECORD_BIT(RECORD_SAMPLE) | RECORD_BIT(RECORD_CALL) |    \
	 RECORD_BIT(RECORD_DELAY))

/* The parts of an entry's elapsed time. */
enum entry_state {
	STATE_QUEUED,
	STATE_CPU,
	STATE_READY,
	STATE_BLOCKED,
	STATE_ASIDE,
	STATES,
};

/* What the four kinds of record below begin with. Times are as in struct event. */
struct fact {
	const struct run *run;
	const struct context *context;
	uint64_t entry, tid, begin, end;
};

/* It ends when the thread was woken. */
struct wait {
	struct fact fact;
	const struct stack *stack, *waker_stack; /* NULL if unknown */
	const char *macro, *reason, *file, *waker_program, *waker_cgroup;
	uint64_t waker_tid, waker_entry, weight;
	enum waker_kind waker;
	enum wait_class class;
	bool aside, shared, inferred;
};

struct delay {
	struct fact fact;
	const char *holder_program, *holder_cgroup;
	uint64_t held_ns, holder_tid, holder_entry;
	bool throttled;
};

/* It ends when it was taken, and lasts as long as the CPU time that it stands for. */
struct sample {
	struct fact fact;
	const struct stack *stack;
};

struct call {
	struct fact fact;
	const struct link *link;
	const struct wait *wait; /* the longest recorded during it, if any; set by pieces.c */
};

struct turn {
	uint64_t tid, begin, end;
};

#define SLICE(type)                                                                                                    \
	struct {                                                                                                       \
		type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                          \
		size_t count;                                                                                          \
	}

/* A request, a marker or a function entry, with its own records in order of their ends. */
struct job {
	struct fact fact;
	uint64_t read; /* when it stopped being queued */
	uint64_t flags, weight, queued_ready_ns, state_ns[STATES];
	const char *status, *statement;
	const struct link *parent;
	SLICE(struct turn) turns; /* in order */
	SLICE(struct wait) waits;
	SLICE(struct delay) delays;
	SLICE(struct sample) samples;
	SLICE(struct call) calls;
	struct pieces *pieces; /* one allocation, made when first needed */
};

/* Each span's owner is a job, a wait, a delay or a sample. The waits are those that belong to no one entry. */
struct thread {
	struct tally tally;
	const struct context *context;
	struct spans turns, waits, delays, samples;
};

struct process {
	struct tally tally;
	struct spans samples;
	struct spans gil_waits; /* inferred, and of no one thread */
	bool has_gil;
	struct spans pauses; /* when only garbage collection ran; their owners are samples */
};

/* Empty when zeroed, but for `scope`. */
struct evidence {
	const struct scope *scope;
	uint64_t records; /* waits, delays and calls on the tapes */
	unsigned pass;
	struct spans windows;
	struct map jobs, threads, processes;
	VEC(struct wait) waits, inferred_waits;
	VEC(struct delay) delays;
	VEC(struct sample) samples;
	VEC(struct call) calls;
};

void evidence_count(struct evidence *evidence, const struct event *event);

/* Asks for all that happened between two times by a run's clock. The links must be complete by the next pass. */
void evidence_want(struct evidence *evidence, const struct run *run, uint64_t begin, uint64_t end);

/* Call it between the last evidence_want and the first evidence_take. */
void evidence_begin(struct evidence *evidence);

void evidence_take(struct evidence *evidence, const struct event *event);

/* Returns whether it needs another pass. */
bool evidence_end_pass(struct evidence *evidence);

void evidence_clear(struct evidence *evidence);

/* Each is NULL if the windows hold nothing of it. */
struct job *evidence_job(const struct evidence *evidence, const struct run *run, uint64_t entry);
struct thread *evidence_thread(const struct evidence *evidence, const struct run *run, uint64_t tid);
struct process *evidence_process(const struct evidence *evidence, const struct run *run, const struct context *context);

void split_elapsed(const struct record_entry *entry, uint64_t state_ns[STATES]);

/* A damaged tape can hold any length. */
static inline uint64_t time_after(uint64_t time, uint64_t ns)
{
	return ns < UINT64_MAX - time ? time + ns : UINT64_MAX;
}
