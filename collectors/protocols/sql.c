/* Actions, statements and statuses of SQL. The protocol's shared state is a prepared_store. */
#include "collectors/protocols/sql.h"

#include "formats/base/memory.h"

#include <ctype.h>
#include <zlib.h>

#define LIMIT_UNSEEN                                                                                                   \
	"a statement whose preparation was not seen is known only by its name and its replies, and is EXECUTE if "     \
	"they "                                                                                                        \
	"show no verb; it gets its text on a connection made during a run that records every request"

#define LIMIT_RECALLED                                                                                                 \
	"the text of a statement whose preparation was not seen is read from the server's memory, a moment after its " \
	"connection first runs such a one"

#define SHORTEST_HASH 24 /* a name this long is taken to be made from the statement's text */

const char *sql_verb(const struct words *words, const struct sql_source *source)
{
	struct span rest = sql_skip_to_verb(source), word = {rest.text, 0};

	while (word.length < rest.length &&
	       (isalnum((unsigned char)rest.text[word.length]) || rest.text[word.length] == '_'))
		word.length++;
	return source->cut && word.length == rest.length ? NULL : words_find(words, WORDS_SQL, word);
}

struct statement sql_read(struct conversation *conversation, const struct sql_source *source,
			  char text[SQL_TEXT_LONGEST])
{
	const char *verb = sql_verb(conversation_words(conversation), source);

	/* Text with no verb may be anything, so none of it is kept. */
	if (!verb) {
		bool empty = !source->cut && !sql_skip_to_verb(source).length;

		return (struct statement){
			.verb = conversation_text(conversation, empty ? ACTION_EMPTY : "unknown statement")};
	}
	/* All of it may be in one of MySQL's comments that are run. */
	if (!sql_normalise(source, text) || *text == '.')
		snprintf(text, SQL_TEXT_LONGEST, "%s ...", verb);
	return (struct statement){.verb = conversation_text(conversation, verb), .text = text};
}

void sql_name(struct exchange *exchange, struct statement statement)
{
	if (!exchange)
		return;
	exchange->verb = statement.verb;
	exchange->limit = statement.unseen ? LIMIT_UNSEEN : statement.recalled ? LIMIT_RECALLED : NULL;
	if (exchange->statement && statement.text && !strcmp(exchange->statement, statement.text))
		return;
	free(exchange->statement);
	exchange->statement = statement.text ? xstrdup(statement.text) : NULL;
}

void sql_name_plainly(struct conversation *conversation, struct exchange *exchange, const char *action)
{
	if (exchange && !exchange->verb)
		exchange->verb = conversation_text(conversation, action);
}

static bool is_sqlstate(struct span code)
{
	for (size_t i = 0; i < code.length; i++)
		if (!isdigit((unsigned char)code.text[i]) && !isupper((unsigned char)code.text[i]))
			return false;
	return code.length == 5;
}

void sql_fail(struct conversation *conversation, struct exchange *exchange, struct span sqlstate, bool misread)
{
	if (!exchange)
		return;
	exchange->failed = true;
	if (!exchange->status && is_sqlstate(sqlstate))
		exchange->status = conversation_intern(conversation, TEXT_STATUS, sqlstate);
	/* Its quoting may be wrong, and then what passed for a name is a value. */
	if (misread && exchange->statement) {
		free(exchange->statement);
		exchange->statement = xasprintf("%s ... (not understood by the server)", exchange->verb);
	}
}

static bool is_plain(struct span name)
{
	for (size_t i = 0; i < name.length; i++)
		if (!isalnum((unsigned char)name.text[i]) && (!name.text[i] || !strchr("_-.", name.text[i])))
			return false;
	return true;
}

struct sql_label sql_label_new(struct conversation *conversation, struct span name, unsigned *connection)
{
	struct prepared_store *store = conversation_shared(conversation);

	if (!*connection)
		*connection = ++store->labelled_connections;
	struct sql_label label = {.connection = *connection};

	if (name.length > PREPARED_NAME_BYTES)
		name.length = PREPARED_NAME_BYTES;
	/* Some applications use a statement's text as its name. */
	if (is_plain(name))
		memcpy(label.name, name.text, name.length);
	else
		snprintf(label.name, sizeof label.name, "a name with checksum %08lx",
			 crc32(0, (const uint8_t *)name.text, name.length));
	return label;
}

void sql_label_add_clue(struct sql_label *label, struct span name)
{
	size_t length = strlen(label->clues);

	if (label->full || !name.length || !is_plain(name))
		return;
	for (struct span rest = {label->clues, length}; rest.length; rest = span_after(rest, 1)) {
		struct span known = span_take(&rest, ',');

		if (known.length == name.length && !memcmp(known.text, name.text, name.length))
			return;
	}
	label->full = length + name.length + sizeof ", " > sizeof label->clues;
	if (!label->full)
		snprintf(label->clues + length, sizeof label->clues - length, "%s%.*s", length ? ", " : "",
			 (int)name.length, name.text);
}

/* Drivers count statements off on each connection, so that S_1 on one need not be S_1 on another. */
static bool is_counted(const char *name)
{
	return !*name || (strlen(name) < SHORTEST_HASH && strpbrk(name, "0123456789"));
}

struct statement sql_label_statement(struct conversation *conversation, const struct sql_label *label, const char *verb,
				     const char *clues_are, char text[SQL_TEXT_LONGEST])
{
	char *end = text;

	verb = conversation_text(conversation, verb ?: ACTION_EXECUTE);
	end += sprintf(end, "%s (prepared earlier%s%s", verb, *label->name ? " as " : "", label->name);
	if (*label->clues)
		sprintf(end, ") %s %s%s", clues_are, label->clues, label->full ? " ..." : "");
	else if (is_counted(label->name))
		sprintf(end, " on connection %u)", label->connection);
	else
		sprintf(end, ")");
	return (struct statement){verb, text, .unseen = true};
}
