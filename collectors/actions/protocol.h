/* What the readers of the protocols share. An action is a word from a fixed list, but for HTTP's paths. */
#pragma once

#include "collectors/actions/actions.h"
#include "collectors/actions/statements.h"
#include "collectors/protocols/span.h"
#include "collectors/protocols/words.h"

#define ACTION_LOGIN "login"
#define ACTION_LOGOUT "logout"

struct protocol;

/* What one turn hands on to the next. */
struct sequel {
	uint64_t owed;		   /* bytes of its last message that are still to be read */
	const char *continued;	   /* the action of an HTTP request whose body is still to be sent */
	bool logging_in, prepared; /* MySQL */
};

struct reading {
	/* The turn. */
	const uint8_t *bytes;
	size_t length;
	uint64_t total;
	bool expected; /* the connection is known to speak this protocol, so less proof will do */
	struct sequel before;
	const struct words *words;
	struct actions *actions;
	struct statements *statements;

	/* What the reader found. */
	struct action action; /* with no name, the turn is named after its port */
	uint64_t end;	      /* where the last message that it understood ends, which may be past `total` */
	bool unsure;	      /* another protocol could look like this */
	struct sequel after;
};

struct protocol {
	/* Returns whether the turn is of this protocol. There is at least one byte. */
	bool (*read)(struct reading *reading);
	bool takes_over; /* a connection may change to it from another */
	bool gives_way;	 /* any other may follow it */
};

extern const struct protocol http_protocol, http2_protocol, memcached_protocol, mysql_protocol, postgresql_protocol,
	resp_protocol, tls_protocol;

/* The length of the PROXY protocol header that a load balancer put before the client's bytes, or 0. */
size_t proxy_header_length(const uint8_t *bytes, size_t length);

/* Whether `count` bytes at `offset` can be looked at. */
static inline bool reading_shows(const struct reading *reading, uint64_t offset, size_t count)
{
	return offset <= reading->length && count <= reading->length - offset;
}

/* Counts a command. The first one names the turn. */
static inline void reading_count(struct reading *reading, const char *name)
{
	if (!reading->action.commands++)
		reading->action.name = name;
}

static inline bool reading_is_handshake(struct reading *reading, const char *name)
{
	reading->action = (struct action){.name = name, .handshake = true};
	reading->end = reading->total;
	return true;
}

/* What can be looked at of the `count` bytes at `offset`. */
static inline struct span reading_span(const struct reading *reading, uint64_t offset, uint64_t count)
{
	struct span rest = span_after((struct span){(const char *)reading->bytes, reading->length}, offset);

	return (struct span){rest.text, count < rest.length ? count : rest.length};
}

/* Finds the whole line at `offset`, without its LF or CRLF, and moves `offset` past it. */
static inline bool reading_line(const struct reading *reading, uint64_t *offset, struct span *line)
{
	struct span rest = reading_span(reading, *offset, UINT64_MAX);
	const char *end = memchr(rest.text, '\n', rest.length);

	if (!end)
		return false;
	*offset += end - rest.text + 1;
	*line = (struct span){rest.text, end - rest.text - (end > rest.text && end[-1] == '\r')};
	return true;
}
