/* What conversation.c, batch.c and texts.c share. No protocol looks in here. */
#pragma once

#include "collectors/protocols/protocol.h"
#include "formats/base/memory.h"

#define MOST_PROTOCOLS 16
#define TEXT_CACHE_SLOTS 512

struct texts {
	struct map all;
	unsigned interned[TEXT_KINDS];
	struct {
		const char *constant, *text;
	} cache[TEXT_CACHE_SLOTS];
};

struct protocols {
	const struct conversation_listener *listener;
	struct words words;
	struct texts texts;
	size_t room; /* how many more bytes all conversations may hold */
	void *shared[MOST_PROTOCOLS];
};

/* Commands in a row that have one exchange and one tag. */
struct run {
	struct exchange *exchange;
	uint32_t owed; /* replies */
	uint32_t tag;
};

/* The runs that are open, oldest first, in a ring. */
struct batches {
	struct run *spilled; /* takes the place of `few` */
	struct run few[2];
	uint16_t first, count, room;
	bool replying; /* the reply to the newest batch has begun */
	bool overflowed;
};

struct conversation {
	struct protocols *protocols;
	void *owner;
	const struct protocol *protocol; /* the last that was recognised */
	void *state;
	struct exchange *told;	    /* the listener knows that the payload being taken is part of this */
	struct exchange *undecided; /* began with an opening that was held; the protocol's first exchange is this one */
	struct batches batches;
	struct held held[2]; /* received, and sent */
	uint32_t payloads;
	uint32_t open;	/* exchanges */
	uint8_t row;	/* of `protocol` in the table */
	uint8_t misses; /* turns in a row that nothing recognised */
	bool following; /* `protocol` has its place; else it goes by turns */
	bool sure;	/* of `protocol` */
	bool at_start;
	bool lossy; /* an event was lost, and no exchange has begun at a known boundary since */
	bool just_lost;
};

/* In the order in which they are asked. */
extern const struct protocol *const protocol_table[];
extern const size_t protocol_count;

static inline struct run *batches_run(const struct batches *batches, unsigned index)
{
	if (RARELY(batches->spilled))
		return &batches->spilled[(batches->first + index) & (batches->room - 1)];
	return (struct run *)&batches->few[(batches->first + index) & 1];
}

/* After a payload: ends the newest batch if it is owed nothing. */
void batches_settle(struct conversation *conversation);

/* Empties the queue, and ends nothing. */
void batches_clear(struct conversation *conversation);
