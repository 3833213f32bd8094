/* Writes a statement's tokens out again, less what varies from one run of it to the next. */
#include "collectors/protocols/sql_text.h"

#include "collectors/protocols/sql_tokens.h"

#include <ctype.h>
#include <strings.h>

#define ELLIPSIS " ..."
#define DEEPEST 32 /* lists in deeper brackets are not folded */

struct bracket {
	size_t open, item, last_item; /* offsets in the text; `last_item` is 0 within the first */
};

struct writer {
	char *text;
	size_t length;
	size_t first_quote; /* the length before the first quoted token, or 0 */
	struct sql_token last;
	bool spaced;  /* a space or a comment came after `last` */
	bool setting; /* the statement is a SET, whose values need no quotes */
	unsigned depth;
	struct bracket brackets[DEEPEST];
};

static bool is_word(struct sql_token token, const char *word)
{
	return token.kind == SQL_WORD && token.text.length == strlen(word) &&
	       !strncasecmp(token.text.text, word, token.text.length);
}

static bool is_sign(struct sql_token token, const char *signs)
{
	return token.kind == SQL_SIGN && strchr(signs, *token.text.text);
}

struct span sql_skip_to_verb(const struct sql_source *source)
{
	struct sql_tokens tokens = {.rest = *source};

	for (;;) {
		struct span rest = tokens.rest.text;

		if (rest.length && isalpha((unsigned char)*rest.text))
			return rest;
		/* MySQL runs what is in a comment that begins with '!', after an optional version. */
		if (source->dialect == SQL_MYSQL && (span_begins(rest, "/*!") || span_begins(rest, "/*M!"))) {
			span_take(&rest, '!');
			while (rest.length && isdigit((unsigned char)*rest.text))
				rest = span_after(rest, 1);
			tokens.rest.text = rest;
			continue;
		}
		struct sql_token token = sql_tokens_next(&tokens);
		if (token.kind != SQL_SPACE && !is_sign(token, "(;"))
			return rest;
	}
}

static bool is_value(const struct writer *writer, struct sql_token token, struct span rest)
{
	if (token.kind == SQL_STRING || token.kind == SQL_NUMBER)
		return true;
	if (token.kind == SQL_SIGN)
		return false;
	if (is_word(token, "null") || is_word(token, "true") || is_word(token, "false"))
		return !is_word(writer->last, "is") && !is_word(writer->last, "not");
	/* Frameworks make up a new name for each savepoint. */
	if (is_word(writer->last, "savepoint"))
		return true;
	return writer->setting && !span_begins(rest, "(") &&
	       (is_sign(writer->last, "=") || is_word(writer->last, "to") ||
		(is_sign(writer->last, ",") && !memchr(rest.text, '=', rest.length)));
}

/* Takes back a sign that belongs to the number after it, so that -1 and 1 read alike. */
static void drop_sign(struct writer *writer)
{
	size_t before = writer->length - 1;

	while (before && writer->text[before - 1] == ' ')
		before--;
	if (before && strchr("(,[=<>*/+-", writer->text[before - 1])) {
		writer->length--;
		writer->spaced = false;
	}
}

/* Drops the text from `start` on, if it has a value and repeats what is before the comma that precedes it. */
static bool drop_repeat(struct writer *writer, size_t start)
{
	size_t length = writer->length - start;
	const char *item = writer->text + start;

	if (start < length + 2 || memcmp(item - 2, ", ", 2) != 0 || memcmp(item - 2 - length, item, length) != 0 ||
	    !memchr(item, '?', length))
		return false;
	writer->length = start - 2;
	return true;
}

static struct bracket *innermost(struct writer *writer)
{
	return writer->depth && writer->depth <= DEEPEST ? &writer->brackets[writer->depth - 1] : NULL;
}

static void end_item(struct writer *writer)
{
	struct bracket *bracket = innermost(writer);

	if (!bracket || bracket->item > writer->length)
		return;
	bool same_length = bracket->item - bracket->last_item == writer->length - bracket->item + 2;
	if (!bracket->last_item || !same_length || !drop_repeat(writer, bracket->item))
		bracket->last_item = bracket->item;
	bracket->item = writer->length + 2;
}

static void follow_brackets(struct writer *writer, struct sql_token token)
{
	if (is_sign(token, "([")) {
		if (writer->depth++ < DEEPEST)
			*innermost(writer) = (struct bracket){.open = writer->length - 1, .item = writer->length};
	} else if (is_sign(token, ")]") && writer->depth) {
		const struct bracket *bracket = innermost(writer);

		/* Outside all brackets the only lists are of rows, as after VALUES. */
		if (!--writer->depth)
			drop_repeat(writer, bracket->open);
	}
}

/* Returns false if there is no room for it. */
static bool write_token(struct writer *writer, struct sql_token token, struct span rest)
{
	struct span text = is_value(writer, token, rest) ? (struct span){"?", 1} : token.text;
	bool ends_item = is_sign(token, ",)]");

	if (writer->length + 1 + text.length + sizeof ELLIPSIS > SQL_TEXT_LONGEST)
		return false;
	if (!writer->length || is_sign(writer->last, ";"))
		writer->setting = is_word(token, "set");
	if (!writer->first_quote && (token.kind == SQL_STRING || token.kind == SQL_QUOTED_NAME))
		writer->first_quote = writer->length ?: 1;
	if (token.kind == SQL_NUMBER && is_sign(writer->last, "-+"))
		drop_sign(writer);
	if (ends_item)
		end_item(writer);
	else if (is_sign(writer->last, ",") || (writer->spaced && writer->length && !is_sign(writer->last, "([")))
		writer->text[writer->length++] = ' ';
	memcpy(writer->text + writer->length, text.text, text.length);
	writer->length += text.length;
	follow_brackets(writer, token);
	writer->last = token;
	writer->spaced = false;
	return true;
}

static void trim(struct writer *writer, const char *characters)
{
	while (writer->length && strchr(characters, writer->text[writer->length - 1]))
		writer->length--;
}

/* Leaves out a row or a list that was begun, so that the text does not depend on where in it the cut fell. */
static void end_early(struct writer *writer)
{
	size_t row = writer->depth ? writer->brackets[0].open : 0;

	if (row >= 3 && row < writer->length && !memcmp(writer->text + row - 3, "), ", 3))
		writer->length = row;
	trim(writer, " ,([?-");
	const char *ellipsis = writer->length ? ELLIPSIS : &ELLIPSIS[1];
	writer->length = (size_t)(stpcpy(writer->text + writer->length, ellipsis) - writer->text);
}

size_t sql_normalise(const struct sql_source *source, char out[SQL_TEXT_LONGEST])
{
	struct sql_tokens tokens = {.rest = *source};
	struct writer writer = {.text = out};
	bool full = false;
	struct sql_token token;

	/* It reads on when the text is full, to learn whether the quotes pair up. */
	while ((token = sql_tokens_next(&tokens)).kind < SQL_END) {
		if (source->cut && !tokens.rest.text.length)
			break; /* it may be the start of another token */
		if (token.kind == SQL_SPACE)
			writer.spaced = true;
		else
			full = full || !write_token(&writer, token, tokens.rest.text);
	}
	/* A quote is missing, and any string may be the one that lacks it. */
	bool odd = token.kind == SQL_MISQUOTED || (token.kind == SQL_UNCLOSED && !source->cut);
	if (odd && writer.first_quote && writer.first_quote < writer.length)
		writer.length = writer.first_quote;
	if (full || source->cut || token.kind != SQL_END)
		end_early(&writer);
	else
		trim(&writer, "; ");
	out[writer.length] = '\0';
	return writer.length;
}
