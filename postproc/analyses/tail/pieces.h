/* Divides a stretch of time among the records that explain it, so that no moment is counted twice. */
#pragma once

#include "postproc/analyses/tail/evidence.h"

/* What a piece's `source` is. */
enum piece_kind {
	PIECE_FREE,   /* nothing explains it */
	PIECE_DELAY,  /* a struct delay */
	PIECE_WAIT,   /* a struct wait */
	PIECE_CALL,   /* a struct call */
	PIECE_QUEUE,  /* a struct turn: the entry had not been read, and that turn's thread was to read it */
	PIECE_GAP,    /* a struct turn: the entry was set aside, and that turn's thread was to take it up */
	PIECE_TURN,   /* a struct job, which held the thread */
	PIECE_SAMPLE, /* a struct sample */
	PIECE_PAUSE,  /* a struct sample of the garbage collection */
};

struct piece {
	uint64_t begin, end;
	const void *source;
	double density; /* the time that it explains, for each nanosecond of its length */
	enum piece_kind kind;
	unsigned round;
};

typedef VEC(struct piece) piece_list;

/* The pieces of an entry's elapsed time, in order. */
struct pieces {
	double mix[STATES]; /* how the time that they leave unexplained divides */
	size_t count;
	struct piece items[];
};

/* By the job's own records. */
const struct pieces *pieces_of_job(struct job *job);

/* The first piece that ends after `time`, or the end of them. */
const struct piece *pieces_seek(const struct pieces *pieces, uint64_t time);

/* What a thread did, as seen by `waiter` (may be NULL) that wanted it. The caller frees the items. */
piece_list pieces_of_thread(const struct evidence *evidence, const struct fact *thread, const struct job *waiter);

/* A wait, with what truly held it up cut out: a pause, or a neighbour's turn. The caller frees the items. */
piece_list pieces_of_wait(const struct evidence *evidence, const struct wait *wait, uint64_t begin, uint64_t end);

static inline double piece_ns(const struct piece *piece)
{
	return (double)(piece->end - piece->begin) * piece->density;
}
