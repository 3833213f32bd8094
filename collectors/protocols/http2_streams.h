/* The open streams of an HTTP/2 connection, each of which is an exchange, and what their headers say. */
#pragma once

#include "collectors/protocols/hpack.h"
#include "collectors/protocols/protocol.h"

/* What all connections share. */
struct http2_shared {
	struct hpack_decoder decoder;
	unsigned unseen_paths; /* that have been given a number */
};

struct stream {
	struct exchange *exchange;
	uint32_t id;
	uint32_t payload; /* the last that was part of it */
	bool replying;
};

struct streams {
	struct stream *open; /* by id */
	struct unseen_paths *unseen_paths;
	uint32_t count, room;
	uint32_t highest; /* id that the client has used */
	bool missed;	  /* some of the client's frames, since the last stream began */
};

/* NULL if it is not open. A stream moves when another begins or ends. */
struct stream *streams_find(const struct streams *streams, uint32_t id);

/* `id` is above all earlier ones. `exchange` is NULL, unless it began before an upgrade. */
struct stream *streams_begin(struct conversation *conversation, struct streams *streams, uint32_t id,
			     struct exchange *exchange);

/* The bytes being taken are part of it. */
void stream_part(struct conversation *conversation, struct stream *stream);

void streams_end(struct conversation *conversation, struct streams *streams, struct stream *stream,
		 enum exchange_ending ending);

/* Frames went unseen, in the bytes being taken if `now`. Any open stream may have had its end in them. */
void streams_miss_replies(struct conversation *conversation, struct streams *streams, bool now);

/* Ends those that may have ended unseen. With `all`, it ends the others as unanswered, and frees everything. */
void streams_end_open(struct conversation *conversation, struct streams *streams, bool all);

/* The numbers of unseen paths lose their meaning when the table of the client's headers is cleared. */
void streams_forget_unseen_paths(struct streams *streams);

/* Each of these reads a whole block, for a stream or for NULL. It returns false if that is malformed or cut short. */
bool stream_read_request(struct conversation *conversation, struct streams *streams, struct stream *stream,
			 struct hpack_reader *block);
bool stream_read_reply(struct conversation *conversation, struct stream *stream, struct hpack_reader *block, bool last);

/* RST_STREAM, from the server if `sent`. */
void streams_reset(struct conversation *conversation, struct streams *streams, struct stream *stream, uint32_t error,
		   bool sent);
