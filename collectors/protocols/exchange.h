/* What a protocol says about one request and its reply. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TRACE_ID_BYTES 16

/*
 * The assembly of requests allocates it, zeroed, and the conversation fills it in as the bytes show more. No payload,
 * literal, query string or header becomes part of it, other than a path, which actions/ judges before the tape sees it.
 */
struct exchange {
	/*
	 * The action, or with `path` its method. NULL names it after its port. One text always has one address, which
	 * is valid for as long as the protocols are.
	 */
	const char *verb;
	char *path;	 /* NULL, or from malloc: as it was sent, less the query, fragment, scheme and host */
	char *statement; /* NULL, or from malloc: with `?` for each literal and list */

	const char *status; /* "200", gRPC's code, an SQLSTATE; NULL if there is none. Its address is like the verb's */
	const char *limit;  /* a static sentence for the report, if it meets a limit of txprof's; else NULL */
	uint8_t trace_id[TRACE_ID_BYTES]; /* zeros if it has none */
	unsigned commands;		  /* in a pipelined batch; 0 where the protocol does not show them */
	bool more_commands;		  /* some bytes went unseen, so there may be more */
	bool handshake;			  /* it sets the connection up or takes it down, and asks for no work */
	bool failed;
	bool lossy;    /* an event of its connection was lost while it was open, or just before */
	bool by_turns; /* no protocol gives its bounds: it is what was read, and what was written until the next read */
	bool open_ended; /* its reply has begun and may be complete, but only a close, a request or silence will tell */
};

enum exchange_ending {
	EXCHANGE_ANSWERED,   /* its reply ended with the last bytes that were said to be part of it */
	EXCHANGE_ONE_WAY,    /* the protocol gives it no reply */
	EXCHANGE_UNANSWERED, /* it was closed or reset before the end of its reply */
	EXCHANGE_WITHDRAWN,  /* its bytes turned out to be no request */
};
