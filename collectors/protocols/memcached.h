/* What memcached's text and binary protocols share. */
#pragma once

#include "collectors/protocols/protocol.h"

#define MEMCACHED_REQUEST_MAGIC 0x80

/* A command's tag. */
enum memcached_reply {
	MEMCACHED_LINES,
	MEMCACHED_VALUES,
	MEMCACHED_MARK,	    /* "mn", which ends a run of quiet commands */
	MEMCACHED_ONLY_HIT, /* a quiet read */
	MEMCACHED_NO_REPLY,
	MEMCACHED_BINARY, /* plus the opcode, which its reply repeats */
};

enum memcached_step {
	MEMCACHED_AT_START,
	MEMCACHED_AT_HEAD,
	MEMCACHED_IN_LINE,
	MEMCACHED_IN_DATA
};

struct memcached_message {
	uint64_t owed; /* bytes of its data */
	uint16_t tag;
	uint8_t step;
	bool counts, ends; /* it is part of a reply, and the last part */
};

struct memcached {
	struct memcached_message command, reply;
	bool binary;
};

void memcached_count(struct conversation *conversation, const char *name);

/* `input` is what follows the command. */
void memcached_end_command(struct conversation *conversation, uint32_t tag, const struct input *input);

void memcached_fail(struct conversation *conversation, const char *status);

enum recognition memcached_recognise_binary(struct span bytes);
bool memcached_take_binary(struct conversation *conversation, struct memcached_message *message, struct input *input);
