/* memcached's binary protocol. */
#include "collectors/protocols/memcached.h"

#include "formats/base/memory.h"

#define HEADER 24
#define REPLY_MAGIC 0x81
#define LONGEST_KEY 250
#define LONGEST_BODY (1U << 30)
#define STATS 0x10

#define QUIET(name)                                                                                                    \
	{                                                                                                              \
		name, MEMCACHED_NO_REPLY                                                                               \
	}
#define QUIET_READ(name)                                                                                               \
	{                                                                                                              \
		name, MEMCACHED_ONLY_HIT                                                                               \
	}
#define PLAIN(name)                                                                                                    \
	{                                                                                                              \
		name, MEMCACHED_BINARY                                                                                 \
	}

/* By opcode. A quiet command has the name of its plain form. */
static const struct {
	const char *name;
	enum memcached_reply reply;
} commands[] = {
	[0x00] = PLAIN("GET"),	     [0x01] = PLAIN("SET"),	  [0x02] = PLAIN("ADD"),
	[0x03] = PLAIN("REPLACE"),   [0x04] = PLAIN("DELETE"),	  [0x05] = PLAIN("INCR"),
	[0x06] = PLAIN("DECR"),	     [0x07] = PLAIN("QUIT"),	  [0x08] = PLAIN("FLUSH_ALL"),
	[0x09] = QUIET_READ("GET"),  [0x0a] = PLAIN("NOOP"),	  [0x0b] = PLAIN("VERSION"),
	[0x0c] = PLAIN("GET"),	     [0x0d] = QUIET_READ("GET"),  [0x0e] = PLAIN("APPEND"),
	[0x0f] = PLAIN("PREPEND"),   [STATS] = PLAIN("STATS"),	  [0x11] = QUIET("SET"),
	[0x12] = QUIET("ADD"),	     [0x13] = QUIET("REPLACE"),	  [0x14] = QUIET("DELETE"),
	[0x15] = QUIET("INCR"),	     [0x16] = QUIET("DECR"),	  [0x17] = QUIET("QUIT"),
	[0x18] = QUIET("FLUSH_ALL"), [0x19] = QUIET("APPEND"),	  [0x1a] = QUIET("PREPEND"),
	[0x1b] = PLAIN("VERBOSITY"), [0x1c] = PLAIN("TOUCH"),	  [0x1d] = PLAIN("GAT"),
	[0x1e] = QUIET_READ("GAT"),  [0x20] = PLAIN("SASL_LIST"), [0x21] = PLAIN("SASL_AUTH"),
	[0x22] = PLAIN("SASL_STEP"), [0x23] = PLAIN("GAT"),	  [0x24] = QUIET_READ("GAT"),
};

struct header {
	uint8_t magic, opcode;
	uint32_t key, status, body;
};

static bool read_header(struct span bytes, uint8_t magic, struct header *header)
{
	const uint8_t *at = (const uint8_t *)bytes.text;

	*header = (struct header){at[0], at[1], big_endian(at + 2, 2), big_endian(at + 6, 2), big_endian(at + 8, 4)};
	return header->magic == magic && header->opcode < ARRAY_SIZE(commands) && commands[header->opcode].name &&
	       !at[5] && header->key <= LONGEST_KEY && header->key + at[4] <= header->body &&
	       header->body <= LONGEST_BODY;
}

enum recognition memcached_recognise_binary(struct span bytes)
{
	struct header header;

	if (bytes.length < HEADER)
		return RECOGNISED_NOT_YET;
	return read_header(bytes, MEMCACHED_REQUEST_MAGIC, &header) ? RECOGNISED_SURELY : RECOGNISED_NOT;
}

/* The text protocol's word for a status, or NULL if it is no failure. */
static const char *error_of(uint32_t status)
{
	switch (status) {
	case 0x00:
	case 0x01: /* not found */
	case 0x02: /* exists */
	case 0x05: /* not stored */
	case 0x21: /* authentication goes on */
		return NULL;
	case 0x04: /* invalid arguments */
	case 0x06: /* not a number */
	case 0x20: /* authentication failed */
		return "CLIENT_ERROR";
	case 0x81: /* unknown command */
		return "ERROR";
	default:
		return "SERVER_ERROR";
	}
}

static void read_reply(struct conversation *conversation, struct memcached_message *message, struct header header)
{
	uint32_t tag;

	if (!message->counts || !batch_oldest(conversation, &tag))
		return;
	if (error_of(header.status))
		memcached_fail(conversation, error_of(header.status));
	message->ends = tag == MEMCACHED_ONLY_HIT ||
			(tag - MEMCACHED_BINARY == header.opcode && (header.opcode != STATS || !header.key));
}

bool memcached_take_binary(struct conversation *conversation, struct memcached_message *message, struct input *input)
{
	if (message->step == MEMCACHED_AT_HEAD) {
		struct header header;
		struct span bytes;
		enum gathered gathered = input_bytes(input, HEADER, &bytes);

		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART;
		if (!read_header(bytes, input->sent ? REPLY_MAGIC : MEMCACHED_REQUEST_MAGIC, &header))
			return false;
		enum memcached_reply reply = commands[header.opcode].reply;

		if (input->sent)
			read_reply(conversation, message, header);
		else
			memcached_count(conversation, commands[header.opcode].name);
		message->tag = reply == MEMCACHED_BINARY ? reply + header.opcode : reply;
		message->owed = header.body;
		message->step = MEMCACHED_IN_DATA;
	}
	if (!input_skip_owed(input, &message->owed))
		return true;
	message->step = MEMCACHED_AT_START;
	if (!input->sent)
		memcached_end_command(conversation, message->tag, input);
	else if (message->ends)
		batch_answered(conversation);
	return true;
}
