/* What the readers of PostgreSQL's two directions share. */
#pragma once

#include "collectors/protocols/sql.h"

#define POSTGRESQL_HEADER 5 /* a type, and a length that counts itself */
#define POSTGRESQL_STARTUP_HEADER 8
#define POSTGRESQL_LONGEST_MESSAGE (1U << 30)

/* A command's tag says which message answers it. */
enum postgresql_wait {
	POSTGRESQL_PARSE = 1,
	POSTGRESQL_BIND,
	POSTGRESQL_DESCRIBE,
	POSTGRESQL_EXECUTE,
	POSTGRESQL_CLOSE,
	POSTGRESQL_ENCRYPTION, /* one byte says yes or no */
	POSTGRESQL_LOGIN,
	POSTGRESQL_QUERY, /* ReadyForQuery answers this and the next */
	POSTGRESQL_SYNC,
	POSTGRESQL_LEARN = 16, /* a flag: its reply tells of the statement in `learning` */
};

enum postgresql_step {
	POSTGRESQL_AT_START,
	POSTGRESQL_AT_HEADER,
	POSTGRESQL_AT_BODY,
	POSTGRESQL_IN_BODY,
	POSTGRESQL_ADRIFT
};

struct postgresql_message {
	uint64_t owed;	 /* bytes of its body */
	uint8_t step;	 /* it is adrift when a header went unseen */
	char type;	 /* 0 for a start-up packet */
	bool counts;	 /* it is part of an exchange */
	bool one_way;	 /* a command that gets no reply */
	bool ends_reply; /* a fatal error, or a request for a password */
};

struct postgresql_learning {
	struct sql_label label;
	char statement[PREPARED_NAME_BYTES + 1], portal[PREPARED_NAME_BYTES + 1];
	bool sent; /* no later command is about it */
};

struct postgresql {
	struct postgresql_message command, reply;
	struct prepared statements, portals;
	struct postgresql_learning *learning; /* NULL, or a statement that was prepared unseen and is being run */
	unsigned readies_owed, connection;
	uint8_t backslash;
	uint8_t copy_wait; /* what ends the data of the COPY that is under way, or 0 */
	bool copy_begun;   /* that data has its exchange */
	bool copy_failed;  /* the server drops the rest of it */
	bool skipping;	   /* after an error, the server drops all until a Sync */
	bool closed;	   /* a Close has been read, whose reply waits for a Flush */
	bool streaming;	   /* replication: neither side answers the other */
	bool recalled;	   /* the statements that the server holds have been asked for */
	uint8_t last_length;
	char last[64]; /* of the reply, while it is adrift */
};

enum recognition postgresql_recognise(const struct opening *opening);

/* Whether a CopyData message is a standby's report of its progress. `length` is that of its whole body. */
bool postgresql_is_feedback(struct span body, uint64_t length);

/* As prepared_find. The first that is missing has the connection's statements recalled from the server. */
const struct statement *postgresql_find_statement(struct conversation *conversation, struct postgresql *postgresql,
						  struct span name);

bool postgresql_take_reply(struct conversation *conversation, struct postgresql *postgresql, struct input *input);

static inline uint32_t postgresql_number(struct span bytes, size_t at)
{
	return big_endian((const uint8_t *)bytes.text + at, 4);
}

/* The codes of start-up packets other than the protocol's version. */
#define POSTGRESQL_CANCEL_REQUEST 80877102
#define POSTGRESQL_SSL_REQUEST 80877103
#define POSTGRESQL_GSS_REQUEST 80877104

static inline bool postgresql_is_startup(struct span header)
{
	uint32_t length = postgresql_number(header, 0), code = postgresql_number(header, 4);

	if (code == POSTGRESQL_SSL_REQUEST || code == POSTGRESQL_GSS_REQUEST)
		return length == POSTGRESQL_STARTUP_HEADER;
	return (code == POSTGRESQL_CANCEL_REQUEST || code >> 8 == 0x300) && length > POSTGRESQL_STARTUP_HEADER &&
	       length <= 10000;
}

static inline bool postgresql_is_command(char type)
{
	return type && strchr("BCDEFHPQSXcdfp", type);
}
