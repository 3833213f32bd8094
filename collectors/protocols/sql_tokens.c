/* The lexical rules of PostgreSQL and MySQL. */
#include "collectors/protocols/sql_tokens.h"

/* The byte at `at`, or 0 past the end. */
static uint8_t peek(struct span text, size_t at)
{
	return at < text.length ? (uint8_t)text.text[at] : 0;
}

static bool is_digit(uint8_t c)
{
	return c >= '0' && c <= '9';
}

static bool is_letter(uint8_t c)
{
	return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c >= 0x80;
}

static bool is_in_word(uint8_t c)
{
	return is_letter(c) || is_digit(c) || c == '$';
}

static bool is_space(uint8_t c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static struct sql_token token(enum sql_token_kind kind, struct span text, size_t length)
{
	return (struct sql_token){kind, {text.text, length}};
}

/* In GBK and Shift JIS a character may end in the byte of a backslash or a backquote, so names must be UTF-8. */
static struct sql_token name(enum sql_token_kind kind, struct span text, size_t length)
{
	unsigned owed = 0;

	for (size_t at = 0; at < length; at++) {
		uint8_t c = peek(text, at);

		if (c < ' ' || c == 0x7f || c > 0xf4 || ((c & 0xc0) == 0x80) != (owed > 0))
			return token(SQL_DOUBTFUL, text, 0);
		owed = owed ? owed - 1 : (unsigned)(c >= 0xc0) + (c >= 0xe0) + (c >= 0xf0);
	}
	return token(owed ? SQL_DOUBTFUL : kind, text, length);
}

static struct sql_token quoted_name(struct span text)
{
	for (size_t at = 1; at < text.length; at++)
		if (text.text[at] == *text.text && peek(text, ++at) != (uint8_t)*text.text)
			return name(SQL_QUOTED_NAME, text, at);
	return token(SQL_UNCLOSED, text, 0);
}

/* `open` is where its first quote is. */
static struct sql_token string(struct span text, size_t open, enum sql_backslash backslash)
{
	for (size_t at = open + 1; at < text.length; at++) {
		if (text.text[at] != text.text[open])
			continue;
		size_t slashes = 0;
		while (text.text[at - slashes - 1] == '\\')
			slashes++;
		if (slashes && backslash != SQL_BACKSLASH_PLAIN) {
			bool may_end_a_character = peek(text, at - slashes - 1) >= 0x80;

			if (may_end_a_character || (slashes % 2 && backslash == SQL_BACKSLASH_UNKNOWN))
				return token(SQL_DOUBTFUL, text, 0);
			if (slashes % 2)
				continue;
		}
		if (peek(text, ++at) != (uint8_t)text.text[open])
			return token(is_in_word(peek(text, at)) ? SQL_MISQUOTED : SQL_STRING, text, at);
	}
	return token(SQL_UNCLOSED, text, 0);
}

static struct sql_token number(struct span text)
{
	size_t at = 1;

	while (is_letter(peek(text, at)) || is_digit(peek(text, at)) || peek(text, at) == '.' ||
	       ((peek(text, at) == '-' || peek(text, at) == '+') && (peek(text, at - 1) | 0x20) == 'e' &&
		is_digit(peek(text, at + 1))))
		at++;
	return token(SQL_NUMBER, text, at);
}

static struct sql_token dollar(const struct sql_source *source)
{
	struct span text = source->text;
	size_t tag = 1;

	if (is_digit(peek(text, 1)))
		return number(text);
	while (is_letter(peek(text, tag)) || is_digit(peek(text, tag)))
		tag++;
	/* Only some versions of MySQL have dollar quotes. */
	if (peek(text, tag++) != '$' || source->dialect == SQL_MYSQL)
		return token(SQL_DOUBTFUL, text, 0);
	const char *end = memmem(text.text + tag, text.length - tag, text.text, tag);
	return end ? token(SQL_STRING, text, (size_t)(end - text.text) + tag) : token(SQL_UNCLOSED, text, 0);
}

static struct sql_token line_comment(const struct sql_source *source)
{
	struct span text = source->text;
	size_t at = 1;

	while (at < text.length && text.text[at] != '\n' && (text.text[at] != '\r' || source->dialect == SQL_MYSQL))
		at++;
	return token(SQL_SPACE, text, at);
}

static struct sql_token block_comment(const struct sql_source *source)
{
	struct span text = source->text;
	bool mysql = source->dialect == SQL_MYSQL, quotes = false;
	/* MySQL may read what is in these as code, and then a string or a comment could hide the end. */
	bool code = mysql && (span_begins(text, "/*!") || span_begins(text, "/*M!") || span_begins(text, "/*+"));
	unsigned depth = 1;

	for (size_t at = 2; at < text.length; at++) {
		char c = text.text[at];

		if (c == '*' && peek(text, at + 1) == '/') {
			at++;
			if (!--depth)
				return token(code && quotes ? SQL_DOUBTFUL : SQL_SPACE, text, at + 1);
		} else if (c == '/' && peek(text, at + 1) == '*') {
			if (mysql)
				return token(SQL_DOUBTFUL, text, 0);
			at++;
			depth++;
		}
		quotes |= c == '\'' || c == '"' || c == '`' || c == '#' || (c == '-' && peek(text, at + 1) == '-');
	}
	return token(SQL_UNCLOSED, text, 0);
}

/* A word, or a string with a prefix such as E, X, U& or _utf8. */
static struct sql_token word(struct sql_tokens *tokens)
{
	struct span text = tokens->rest.text;
	uint8_t first = peek(text, 0) | 0x20;
	bool mysql = tokens->rest.dialect == SQL_MYSQL;
	size_t at = 1;

	while (is_in_word(peek(text, at)))
		at++;
	if (!mysql && first == 'u' && at == 1 && peek(text, 1) == '&' && peek(text, 2) == '\'')
		return string(text, 2, SQL_BACKSLASH_PLAIN);
	if (peek(text, at) != '\'')
		return name(SQL_WORD, text, at);
	if (!mysql && first == 'e' && at == 1) {
		tokens->after_escape_string = true;
		return string(text, at, SQL_BACKSLASH_ESCAPES);
	}
	if (at == 1 && (first == 'b' || first == 'x'))
		return string(text, at, SQL_BACKSLASH_UNKNOWN);
	if ((at == 1 && first == 'n') || (mysql && *text.text == '_'))
		return string(text, at, tokens->rest.backslash);
	return name(SQL_WORD, text, at);
}

static struct sql_token first_token(struct sql_tokens *tokens)
{
	const struct sql_source *source = &tokens->rest;
	struct span text = source->text;
	bool mysql = source->dialect == SQL_MYSQL;
	uint8_t c = peek(text, 0), next = peek(text, 1);

	if (!text.length)
		return token(SQL_END, text, 0);
	if (is_space(c))
		return token(SQL_SPACE, text, 1);
	if (is_letter(c))
		return word(tokens);
	if (is_digit(c) || (c == '.' && is_digit(next)))
		return number(text);
	switch (c) {
	case '\'':
		return string(text, 0, tokens->after_escape_string ? SQL_BACKSLASH_UNKNOWN : source->backslash);
	case '"': /* MySQL's ANSI_QUOTES makes it a name, in which a backslash is plain */
		return mysql ? string(text, 0, SQL_BACKSLASH_UNKNOWN) : quoted_name(text);
	case '`':
		return mysql ? quoted_name(text) : token(SQL_DOUBTFUL, text, 0);
	case '$':
		return dollar(source);
	case '?':
		return token(mysql ? SQL_NUMBER : SQL_SIGN, text, 1);
	case '#':
		return mysql ? line_comment(source) : token(SQL_SIGN, text, 1);
	case '/':
		return next == '*' ? block_comment(source) : token(SQL_SIGN, text, 1);
	case '-':
		if (next != '-' || (mysql && is_digit(peek(text, 2))))
			return token(SQL_SIGN, text, 1);
		/* Without a space after it MySQL sees no comment, though its author may have meant one. */
		return mysql && peek(text, 2) > ' ' ? token(SQL_DOUBTFUL, text, 0) : line_comment(source);
	case '\\':
		return mysql && next == 'N' ? token(SQL_NUMBER, text, 2) : token(SQL_DOUBTFUL, text, 0);
	default:
		return token(c > ' ' && c < 0x7f ? SQL_SIGN : SQL_DOUBTFUL, text, 1);
	}
}

struct sql_token sql_tokens_next(struct sql_tokens *tokens)
{
	struct sql_token found = first_token(tokens);

	tokens->rest.text = span_after(tokens->rest.text, found.text.length);
	if (found.kind != SQL_SPACE && found.kind != SQL_STRING)
		tokens->after_escape_string = false;
	/* The statement that has just ended may have changed the setting. */
	if (found.kind == SQL_SIGN && *found.text.text == ';')
		tokens->rest.backslash = SQL_BACKSLASH_UNKNOWN;
	return found;
}
