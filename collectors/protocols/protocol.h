/*
 * What a protocol implements, and what it may call. A conversation starts out following turns, and offers the first
 * bytes of each turn to `recognise`. From then on `take` gets every byte in both directions, until the protocol loses
 * its place or an event is lost. The open exchanges then go on by turns, and each new turn is offered again.
 */
#pragma once

#include "collectors/protocols/conversation.h"
#include "collectors/protocols/input.h"
#include "collectors/protocols/words.h"

#define ACTION_LOGIN "login"
#define ACTION_LOGOUT "logout"

#define LONGEST_OPENING 1024 /* a turn that is still undecided after this many bytes is of no protocol */

/* The first bytes that the server has read in a turn. */
struct opening {
	struct span bytes; /* at least one */
	uint64_t size;	   /* of all that it has read, seen or not */
	bool first;	   /* they are known to be the connection's first, but for a PROXY header */
	bool expected;	   /* the connection has spoken this protocol, so less proof will do */
	const struct words *words;
};

enum recognition {
	RECOGNISED_NOT,
	RECOGNISED_NOT_YET, /* more bytes could prove it. They are held, and offered again with the next */
	RECOGNISED_PERHAPS, /* another protocol could look like this, so later turns are offered to all again */
	RECOGNISED_SURELY,
};

struct protocol {
	size_t state_size;  /* for each connection. It starts zeroed, and outlasts a lost place */
	size_t shared_size; /* for all connections. It starts zeroed */
	bool takes_over;    /* a connection may change to it from another */
	bool gives_way;	    /* any other may follow it */
	bool needs_all_bytes;

	enum recognition (*recognise)(const struct opening *opening);

	/*
	 * Consumes some of the input, which is not empty; it is called again while any is left. Returns false if it has
	 * lost its place, or if another protocol follows. What it leaves then belongs to the open turn, if there is
	 * one.
	 */
	bool (*take)(struct conversation *conversation, void *state, struct input *input);

	/* The rest may be NULL. */

	/* An event was lost. Returns whether `take` will find its place again, rather than go by turns. */
	bool (*survive_loss)(struct conversation *conversation, void *state);

	/* The connection has been silent for long. Only exchanges that are in no batch need this. */
	void (*expire)(struct conversation *conversation, void *state);

	/* It has lost its place: the next bytes that it takes will be ones that it has recognised. */
	void (*forget_place)(struct conversation *conversation, void *state);

	/* Frees what the state owns. */
	void (*clear)(struct conversation *conversation, void *state);
	void (*clear_shared)(void *shared);
};

extern const struct protocol protocol_fastcgi, protocol_http, protocol_http2, protocol_memcached, protocol_mysql,
	protocol_postgresql, protocol_proxy, protocol_resp, protocol_tls, protocol_tunnel, protocol_websocket;

/* The conversation. */

const struct words *conversation_words(const struct conversation *conversation);
void *conversation_shared(const struct conversation *conversation);

/* How many more bytes all conversations may hold. A protocol takes from it what it holds, and gives that back. */
size_t *conversation_room(const struct conversation *conversation);

/* Counts the payloads. */
uint32_t conversation_payload(const struct conversation *conversation);

/* As the listener's `recall`. */
bool conversation_recall(const struct conversation *conversation, const struct statement_visitor *visitor);

/* What the protocol has taken proves it, as RECOGNISED_SURELY would. */
void conversation_confirm(struct conversation *conversation);

/*
 * The next bytes are of another protocol, whose state it returns. It ends the open batches and frees the caller's
 * state, so `take` must return true at once.
 */
void *conversation_switch(struct conversation *conversation, const struct protocol *protocol);

/* Texts. Each verb and status comes from one of these two, so that one text has one address. */

/* For a literal, or a word from words_find. It is quick, and passes NULL on. */
const char *conversation_text(struct conversation *conversation, const char *constant);

enum text_kind {
	TEXT_VERB,
	TEXT_STATUS,
	TEXT_KINDS,
};

/* For a text from the traffic, which the caller has checked. NULL once there are too many of its kind. */
const char *conversation_intern(struct conversation *conversation, enum text_kind kind, struct span text);

/*
 * Batches, for a protocol that replies in order. All the commands that are read before a reply to them begins are one
 * exchange, which ends with the last of their replies. These calls tell the listener, once for each payload. Keep no
 * pointer to an exchange between payloads, as silence or a lost event may end it.
 */

/* A command begins in the bytes being taken, and is owed one reply. The caller counts it in `commands`. */
struct exchange *batch_command(struct conversation *conversation);

/* These bytes are more of the newest command. NULL if its exchange has ended. */
struct exchange *batch_more(struct conversation *conversation);

/* Notes what the protocol will need to know of the newest command to read its reply. It starts as 0. */
void batch_tag(struct conversation *conversation, uint32_t tag);

/* The newest command gets no reply. A batch that is owed none ends once this payload has been taken. */
void batch_no_reply(struct conversation *conversation);

/* The exchange of the oldest command that is owed a reply, or NULL, and that command's tag. `tag` may be NULL. */
struct exchange *batch_oldest(const struct conversation *conversation, uint32_t *tag);

/* The exchange of the newest command, or NULL. */
struct exchange *batch_newest(const struct conversation *conversation);

/* These bytes are of the reply to the oldest command. NULL if none is owed. */
struct exchange *batch_reply(struct conversation *conversation);

/* That reply is complete. If it was the batch's last, the exchange ends. */
void batch_answered(struct conversation *conversation);

/* Both of those, for a whole reply to a command with no tag. Returns false, and does nothing, if none such is owed. */
bool batch_answer_untagged(struct conversation *conversation);

/* Takes the oldest exchange out of its batch, and leaves it open. NULL if there is none. */
struct exchange *batch_release(struct conversation *conversation);

/* Ends the oldest exchange, if there is one, whatever it is owed. */
void batch_end(struct conversation *conversation, enum exchange_ending ending);

/* Exchanges that are in no batch, for a protocol that replies in any order. It ends them in forget_place and clear. */

struct exchange *conversation_begin(struct conversation *conversation);
void conversation_part(struct conversation *conversation, struct exchange *exchange);
void conversation_end(struct conversation *conversation, struct exchange *exchange, enum exchange_ending ending);
