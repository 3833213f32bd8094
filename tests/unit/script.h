/*
 * Replays a scripted conversation through the protocols, and compares its exchanges with those expected. Each exchange
 * is described in a line, in the order in which they began:
 *
 *	FIRST-LAST VERB PATH `STATEMENT` =STATUS xCOMMANDS+ FLAGS
 *
 * FIRST and LAST count the steps from 1, and are the first and the last whose bytes were part of it. A missing verb is
 * "?". The count of commands shows unless it is 0 or 1, or with "+" if there may be more. The flags are: handshake,
 * failed, lossy, turns, trace=HEX, one-way, unanswered, and "late" if only silence or the close ended it as answered.
 * An exchange that was withdrawn has no line.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum step_kind {
	STEP_RECEIVE,
	STEP_SEND,
	STEP_LOSE,
	STEP_EXPIRE,
};

struct step {
	enum step_kind kind;
	const char *head;
	size_t head_length;
	uint64_t unseen;
	const char *tail;
	size_t tail_length;
};

/* These take string literals. */
#define RECEIVE_LONG(head, unseen, tail)                                                                               \
	{                                                                                                              \
		STEP_RECEIVE, head, sizeof(head) - 1, unseen, tail, sizeof(tail) - 1                                   \
	}
#define SEND_LONG(head, unseen, tail)                                                                                  \
	{                                                                                                              \
		STEP_SEND, head, sizeof(head) - 1, unseen, tail, sizeof(tail) - 1                                      \
	}
#define RECEIVE(bytes) RECEIVE_LONG(bytes, 0, "")
#define SEND(bytes) SEND_LONG(bytes, 0, "")
#define LOSE                                                                                                           \
	{                                                                                                              \
		.kind = STEP_LOSE                                                                                      \
	}
#define EXPIRE                                                                                                         \
	{                                                                                                              \
		.kind = STEP_EXPIRE                                                                                    \
	}

enum script_option {
	SCRIPT_OLD = 1,	   /* the connection may be older than the run */
	SCRIPT_WHOLE = 2,  /* else it is also replayed with each step split at each byte, and a byte at a time */
	SCRIPT_LIMITS = 4, /* each line ends with its limit's sentence in brackets, if it has one */
};

/* The lines of one replay, with no splitting. The caller frees them. */
char *script_describe(unsigned options, const struct step *steps, size_t count);

/* Prints what differs. It also fails if the listener's contract is broken, or if a line has the word "secret". */
bool script_gives(unsigned options, const char *expected, const struct step *steps, size_t count);

#define STEPS(...) (const struct step[]){__VA_ARGS__}, sizeof((const struct step[]){__VA_ARGS__}) / sizeof(struct step)
#define SCRIPT(options, expected, ...) CU_ASSERT(script_gives(options, expected, STEPS(__VA_ARGS__)))
