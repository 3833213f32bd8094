/* Splits SQL into tokens, as far as it takes to tell literals and comments from the rest. */
#pragma once

#include "collectors/protocols/sql_text.h"

enum sql_token_kind {
	SQL_SPACE, /* or a comment */
	SQL_WORD,
	SQL_QUOTED_NAME,
	SQL_STRING,
	SQL_NUMBER, /* or a parameter */
	SQL_SIGN,   /* one character of punctuation */
	SQL_END,
	SQL_UNCLOSED,
	SQL_MISQUOTED, /* a word touches its closing quote, which suggests one that was not escaped, as in 'O'Brien' */
	SQL_DOUBTFUL,  /* servers, settings or character sets differ on where it ends */
};

struct sql_token {
	enum sql_token_kind kind;
	struct span text;
};

struct sql_tokens {
	struct sql_source rest;
	bool after_escape_string; /* PostgreSQL may join the next string to it, and then reads both alike */
};

/* Nothing after SQL_END, or a later kind, means anything. */
struct sql_token sql_tokens_next(struct sql_tokens *tokens);
