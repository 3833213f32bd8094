/* Makes a request's action from its first bytes. No payload, literal or query string becomes part of an action. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ACTIONS_LIMIT 1000 /* distinct paths, ports and names chosen by the application; the rest are "other" */

struct actions;

/* One turn of a connection, as far as it has been read. */
struct turn {
	uint64_t connection;  /* the same for all of a connection's turns */
	uint64_t entry;	      /* a turn may be asked about many times, with more bytes each time */
	uint32_t number;      /* counts the connection's turns from 1, so that any not asked about show; 0 if unknown */
	bool ended;	      /* `total` is final */
	uint16_t port;	      /* the listening port; 0 for a Unix socket */
	const uint8_t *bytes; /* the first `length` of the `total` read so far */
	size_t length;
	uint64_t total;
};

struct action {
	const char *name;   /* valid until actions_free */
	unsigned commands;  /* in this turn; 0 where the protocol does not show them */
	bool more_commands; /* the turn goes on past the bytes seen, so there may be more */
	bool handshake;	    /* the turn sets the connection up, and asks for no work */
	const char *limit;  /* a static sentence for the report, if the turn meets a limit such as HTTP/2; else NULL */
};

struct actions *actions_new(void);

/* Labels a turn. What it remembers of connections (their protocol, their prepared statements) is bounded. */
struct action actions_label(struct actions *actions, const struct turn *turn);

/* Counts a name that the application chose against the cap on distinct actions: returns a copy of it, or "other". */
const char *actions_admit(struct actions *actions, const char *name);

void actions_free(struct actions *actions);
