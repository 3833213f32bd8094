/* What RESP's commands (resp.c) and replies (resp_replies.c) share. */
#pragma once

#include "collectors/protocols/protocol.h"
#include "formats/base/memory.h"

/* The commands that bear on how replies are read. */
enum resp_kind {
	RESP_ORDINARY,
	RESP_SUBSCRIBE,	  /* of any sort: each channel is confirmed by a message of its own */
	RESP_UNSUBSCRIBE, /* likewise */
	RESP_PING,	  /* a subscriber may send it, and the next two */
	RESP_QUIT,
	RESP_RESET,
	RESP_SYNC, /* a replica's: the replication stream follows its reply */
	RESP_REPLCONF,
	RESP_CLIENT,
	RESP_CLIENT_REPLY,
};

/* A command's tag is its kind, and above that the number of its channels. */
#define RESP_KIND_BITS 4

#define RESP_FEW_DIGITS 999999

struct resp_commands {
	uint64_t owed;		  /* bytes of a string, with its CRLF */
	uint32_t strings, string; /* how many the command has, and which is being read */
	uint8_t step, kind;
	bool placed; /* it has read a command's start since it was recognised */
};

struct resp_replies {
	uint64_t owed;	    /* bytes of a string, with its CRLF */
	uint64_t values;    /* still to come in the message */
	uint32_t confirmed; /* channels of the oldest command */
	uint8_t step, role;
	bool push_type; /* the message began with RESP3's '>' */
};

struct resp {
	struct resp_commands commands;
	struct resp_replies replies;
	bool subscriber; /* it has had messages pushed to it in RESP2 */
	bool replica;	 /* all that it is sent is the replication stream */
	bool replies_off;
	uint8_t replies_skipped; /* commands still to come that get none */
};

bool resp_take_reply(struct conversation *conversation, struct resp *resp, struct input *input);

/* Reads the number of a line such as "$3". */
static inline bool resp_count(struct span line, uint64_t *count)
{
	return span_number(span_after(line, 1), count) && *count <= UINT32_MAX;
}

/* Steps over such a line if it begins with `sign`, has a few digits and is whole before `end`. Else returns NULL. */
static inline const char *resp_take_count(const char *at, const char *end, char sign, uint64_t *count)
{
	if (RARELY(end - at < (ptrdiff_t)strlen("$0\r\n") || *at != sign))
		return NULL;
	uint32_t number = (uint8_t)(at[1] - '0');

	if (RARELY(number > 9))
		return NULL;
	for (at += 2; memcmp(at, "\r\n", 2) != 0; at++) {
		const uint8_t digit = *at - '0';

		if (RARELY(digit > 9 || end - at < (ptrdiff_t)strlen("0\r\n") || number > RESP_FEW_DIGITS))
			return NULL;
		number = number * 10 + digit;
	}
	*count = number;
	return at + 2;
}
