/* Takes the literals and comments out of an SQL statement. Where it cannot be sure what is one, it stops. */
#pragma once

#include "collectors/protocols/span.h"

#define SQL_TEXT_LONGEST 2048 /* of a result, with its NUL */

enum sql_dialect {
	SQL_POSTGRESQL,
	SQL_MYSQL
};

/* What a backslash does in an ordinary string. That is a setting of the connection, which only replies show. */
enum sql_backslash {
	SQL_BACKSLASH_UNKNOWN,
	SQL_BACKSLASH_ESCAPES,
	SQL_BACKSLASH_PLAIN
};

struct sql_source {
	struct span text;
	enum sql_dialect dialect;
	enum sql_backslash backslash;
	bool cut; /* the statement goes on after `text` */
};

/* The text from its first word on, after any comments and parentheses. It is empty if there is nothing else. */
struct span sql_skip_to_verb(const struct sql_source *source);

/*
 * Writes the statement with `?` for each literal and each list of them, no comments, and single spaces. It ends in
 * "..." if the rest was not seen, did not fit, or could be read in two ways. Returns its length.
 */
size_t sql_normalise(const struct sql_source *source, char out[SQL_TEXT_LONGEST]);
