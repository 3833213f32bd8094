/* What the parts of the reader of MySQL's and MariaDB's protocol share. */
#pragma once

#include "collectors/protocols/sql.h"

#define MYSQL_HEADER 4		   /* a length in three bytes, and a sequence number that each command starts at 0 */
#define MYSQL_COMPRESSED_HEADER 7  /* the same, and the length before compression, or 0 if it is not compressed */
#define MYSQL_FRAMING_BYTES 9	   /* tell one header from the other */
#define MYSQL_FULL_PACKET 0xffffff /* the next packet goes on from one of this length */
#define MYSQL_LOGIN_BYTES 32	   /* the fixed part of the client's first packet, and all of a request for TLS */

enum mysql_command {
	COM_QUIT = 0x01,
	COM_QUERY = 0x03,
	COM_PING = 0x0e,
	COM_CHANGE_USER = 0x11,
	COM_STMT_PREPARE = 0x16,
	COM_STMT_EXECUTE = 0x17,
	COM_STMT_SEND_LONG_DATA = 0x18,
	COM_STMT_CLOSE = 0x19,
	COM_STMT_FETCH = 0x1c,
	COM_RESET_CONNECTION = 0x1f,
	COM_SEMI_SYNC_ACK = 0xef,
	COM_STMT_BULK_EXECUTE = 0xfa,
};

/* A command's tag is the form of its reply, and above that the serial number of a preparation. */
enum mysql_reply {
	MYSQL_RESULTS,
	MYSQL_RESULTS_TO_LEARN, /* of the statement in `learning` */
	MYSQL_PREPARED,
	MYSQL_ROWS,
	MYSQL_ONE_PACKET,
	MYSQL_LOGIN,
	MYSQL_STREAM,
	MYSQL_NO_REPLY,
};

#define MYSQL_REPLY_BITS 3

struct mysql_command_form {
	const char *action;  /* NULL if its statement names it */
	uint8_t least, most; /* bytes, with the command's own; `most` is 0 if there is no limit */
	uint8_t reply;
};

enum mysql_step {
	MYSQL_AT_HEADER,
	MYSQL_AT_BODY,
	MYSQL_IN_BODY,
	MYSQL_ADRIFT
};

struct mysql_packet {
	uint64_t owed;
	uint32_t length;
	uint8_t step, sequence;
	bool goes_on; /* from a full packet */
};

struct mysql_learning {
	struct sql_label label;
	char number[4];
};

struct mysql {
	struct mysql_packet command, reply;
	struct prepared statements;	       /* by their numbers' four bytes, or by five until they have one */
	struct mysql_learning *learning;       /* NULL, or a statement that was prepared unseen and is being run */
	struct mysql_compression *compression; /* NULL if the packets are not known to be compressed */
	uint32_t replies_owed, preparations, definitions_owed;
	unsigned connection;
	uint8_t backslash, part_of_reply;
	uint8_t opening_length;
	char opening[MYSQL_FRAMING_BYTES]; /* of the first command, which shows whether there is compression */
	bool uncompressed;
	bool in_command, one_way, reply_ends;
	bool logging_in, just_prepared;
	bool uploading; /* the client sends a file for LOAD DATA LOCAL */
	bool streaming; /* replication: neither side answers the other */
};

/* mysql_opening.c */

enum recognition mysql_recognise(const struct opening *opening);

/* NULL unless there is such a command, of that length. */
const struct mysql_command_form *mysql_form(uint8_t command, uint32_t length);

/* These take the first bytes of a packet, which are at least MYSQL_FRAMING_BYTES, and of a packet's body. */
bool mysql_is_compressed(struct span packet);
bool mysql_is_login(struct span body);

/* The text of a query, after any attributes. `body` follows the command's byte. */
struct span mysql_query_text(struct span body);

/* Takes an integer of one to nine bytes, or a string after one, off `bytes`. */
uint64_t mysql_take_integer(struct span *bytes);
struct span mysql_take_string(struct span *bytes);

/* mysql_commands.c and mysql_replies.c, whose input is packets that are not compressed. */

/* The bytes being taken are of a command, which begins with them if none is under way. */
void mysql_note_command(struct conversation *conversation, struct mysql *mysql);

bool mysql_take_command(struct conversation *conversation, struct mysql *mysql, struct input *input);
bool mysql_take_reply(struct conversation *conversation, struct mysql *mysql, struct input *input);

/* A command has been read, so a reply whose end was not found is over. */
void mysql_end_adrift(struct conversation *conversation, struct mysql *mysql);

/* mysql_compression.c */

struct mysql_shared {
	struct prepared_store store; /* first, as sql.h expects */
	struct mysql_inflaters *inflaters;
};

struct mysql_compression *mysql_compression_new(size_t *room);
bool mysql_take_compressed(struct conversation *conversation, struct mysql *mysql, struct input *input);

/* Both take NULL. */
void mysql_compression_free(struct mysql_compression *compression);
void mysql_inflaters_free(struct mysql_inflaters *inflaters);

static inline uint32_t mysql_number(struct span bytes, size_t at, unsigned count)
{
	return at + count <= bytes.length ? little_endian((const uint8_t *)bytes.text + at, count) : 0;
}

static inline void mysql_read_header(struct mysql_packet *packet, struct span header)
{
	packet->goes_on = packet->length == MYSQL_FULL_PACKET;
	packet->owed = packet->length = mysql_number(header, 0, 3);
	packet->sequence = header.text[3];
	packet->step = packet->goes_on ? MYSQL_IN_BODY : MYSQL_AT_BODY;
}

/* Where a prepared statement is kept until the reply gives its number. */
struct mysql_unnumbered {
	char name[5];
};

static inline struct mysql_unnumbered mysql_unnumbered(uint32_t tag)
{
	struct mysql_unnumbered unnumbered = {""};

	memcpy(unnumbered.name, &tag, sizeof tag);
	return unnumbered;
}
