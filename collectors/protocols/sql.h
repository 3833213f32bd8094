/* How PostgreSQL and MySQL name an exchange after a statement, seen or not, and mark it as failed. */
#pragma once

#include "collectors/protocols/prepared.h"
#include "collectors/protocols/protocol.h"
#include "collectors/protocols/sql_text.h"

#define ACTION_PREPARE "PREPARE"
#define ACTION_EXECUTE "EXECUTE"
#define ACTION_EMPTY "empty query"

#define SQL_BYTES_READ 4096 /* of a message that has a statement */
#define SQL_LONGEST_CLUES 160

/* A statement whose preparation was not seen, and what its reply shows of it. */
struct sql_label {
	char name[PREPARED_NAME_BYTES + 1];
	char clues[SQL_LONGEST_CLUES]; /* the names of columns or tables */
	bool full;
	unsigned connection;
};

/* The verb that the text begins with, or NULL. */
const char *sql_verb(const struct words *words, const struct sql_source *source);

/* The statement's text, if it has one, is written to `text`. */
struct statement sql_read(struct conversation *conversation, const struct sql_source *source,
			  char text[SQL_TEXT_LONGEST]);

/* Takes NULL, as the next two do. The exchange gets a copy of the text. */
void sql_name(struct exchange *exchange, struct statement statement);

/* Names an exchange that has no name yet, for a message that runs no statement. */
void sql_name_plainly(struct conversation *conversation, struct exchange *exchange, const char *action);

/* `sqlstate` may be empty. `misread` says that the server could not parse the text, or took a value for a name. */
void sql_fail(struct conversation *conversation, struct exchange *exchange, struct span sqlstate, bool misread);

/* `*connection` is the connection's number in labels, which it gets here if it is 0. */
struct sql_label sql_label_new(struct conversation *conversation, struct span name, unsigned *connection);

void sql_label_add_clue(struct sql_label *label, struct span name);

/* `verb` is NULL if it is unknown. `clues_are` is the word before them. The label is written to `text`. */
struct statement sql_label_statement(struct conversation *conversation, const struct sql_label *label, const char *verb,
				     const char *clues_are, char text[SQL_TEXT_LONGEST]);
