/* Fills a connection's table of statements with those that the server holds, and whose Parse was not seen. */
#include "collectors/protocols/postgresql.h"

struct recalling {
	struct conversation *conversation;
	struct postgresql *postgresql;
};

static void add_statement(void *context, const char *name, const char *text, bool cut)
{
	const struct recalling *recalling = context;
	struct postgresql *postgresql = recalling->postgresql;
	const struct sql_source source = {{text, strlen(text)}, SQL_POSTGRESQL, SQL_BACKSLASH_UNKNOWN, cut};
	const struct span key = {name, strlen(name)};
	const struct statement *known = prepared_find(&postgresql->statements, key);
	char normalised[SQL_TEXT_LONGEST];

	if (known && !known->unseen)
		return;
	struct statement statement = sql_read(recalling->conversation, &source, normalised);

	statement.recalled = true;
	prepared_add(conversation_shared(recalling->conversation), &postgresql->statements, key, statement);
}

const struct statement *postgresql_find_statement(struct conversation *conversation, struct postgresql *postgresql,
						  struct span name)
{
	const struct statement *known = prepared_find(&postgresql->statements, name);

	/* The unnamed statement is replaced too often for a later look to be trusted. */
	if ((known && !known->unseen) || postgresql->recalled || !name.length)
		return known;
	postgresql->recalled = conversation_recall(
		conversation,
		&(struct statement_visitor){&(struct recalling){conversation, postgresql}, add_statement});
	return prepared_find(&postgresql->statements, name);
}
