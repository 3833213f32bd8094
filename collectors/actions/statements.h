/* The verbs of one connection's prepared statements. Empty when all but `count` is zero. */
#pragma once

#include "collectors/protocols/span.h"
#include "formats/base/map.h"
#include "formats/base/memory.h"

#define ACTION_PREPARE "PREPARE"
#define ACTION_EXECUTE "EXECUTE"
#define ACTION_UNKNOWN_SQL "unknown statement"
#define LIMIT_UNKNOWN_STATEMENT                                                                                        \
	"a prepared statement whose preparation was not seen is named EXECUTE; it gets its verb on a connection made " \
	"during a run that records every request"

#define STATEMENTS_A_CONNECTION 4096

struct statements {
	struct map by_name;
	size_t *count; /* of all connections' statements, which is bounded too */
	bool any_closed;
	uint64_t counted; /* how much of the turn has added to `unnumbered` */

	/* A MySQL server numbers statements in its replies, which are not seen: see mysql.c. */
	VEC(const char *) unnumbered;
	const char *last_prepared;
	bool all_seen;
	uint32_t next_number, lowest_used, highest_used;
};

/* `verb` must outlive the statements. When there are too many, the connection's oldest is forgotten. */
void statements_add(struct statements *statements, struct span name, const char *verb);

void statements_add_unnumbered(struct statements *statements, const char *verb);

/* Names the unnumbered statements in order, by the four little-endian bytes of `first` and the numbers after it. */
void statements_number(struct statements *statements, uint32_t first);

/* The verb, or NULL. */
const char *statements_find(const struct statements *statements, struct span name);

/* The statement stays until the next turn, since this one may be read again. */
void statements_close(struct statements *statements, struct span name);

/* `follows` is false if turns were missed since the last one. */
void statements_next_turn(struct statements *statements, bool follows);

void statements_clear(struct statements *statements);
