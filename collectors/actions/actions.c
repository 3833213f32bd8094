/* Follows connections from turn to turn, and offers each turn to the readers of the protocols. */
#include "collectors/actions/protocol.h"

#include <stdio.h>

/* No close is seen. A connection is forgotten once a whole generation has passed without a turn of it. */
#define GENERATION_CONNECTIONS 16384
#define GENERATION_STATEMENTS 32768

/* A protocol that was recognised in the middle of a message is a mistake, which must not last. */
#define MISSES_BEFORE_DOUBT 8

#define LONGEST_NAME 256

#define OTHER "other"
#define LIMIT_OTHER "there were too many distinct actions, so the later ones are counted as \"" OTHER "\""
#define LIMIT_PIPELINE "a pipelined batch is one request, named after its first command; rc.entries counts its commands"
#define LIMIT_MID_MESSAGE                                                                                              \
	"a turn that does not begin with a message of its connection's protocol (the rest of a long message, or an "   \
	"upgraded connection such as a WebSocket) is named after its port"

/* memcached is before RESP, whose inline commands would take the line of "set" and miss its data. */
static const struct protocol *const protocols[] = {
	&http_protocol,	 &memcached_protocol, &resp_protocol,  &postgresql_protocol,
	&mysql_protocol, &tls_protocol,	      &http2_protocol,
};

struct connection {
	const struct protocol *protocol;
	uint64_t entry;
	uint32_t number;
	unsigned generation, misses;
	bool missed; /* in the latest turn */
	struct sequel before, after;
	struct statements statements;
};

struct actions {
	struct words words;
	struct map names, connections;
	unsigned generation;
	size_t connections_kept, statements_kept; /* when the generation began */
	size_t statements;
	uint16_t last_port;
	const char *last_port_name;
};

static const char other[] = OTHER;

struct actions *actions_new(void)
{
	struct actions *actions = xcalloc(1, sizeof *actions);

	words_load(&actions->words);
	return actions;
}

const char *actions_admit(struct actions *actions, const char *name)
{
	size_t length = strnlen(name, LONGEST_NAME);
	const void *known = map_find(&actions->names, name, length);

	if (!known && map_count(&actions->names) >= ACTIONS_LIMIT)
		return other;
	return map_key(known ?: map_get(&actions->names, name, length, 0, NULL));
}

static const char *port_name(struct actions *actions, uint16_t port)
{
	char name[sizeof "port 65535"];

	if (!port)
		return "unix socket";
	if (port != actions->last_port) {
		snprintf(name, sizeof name, "port %u", port);
		actions->last_port = port;
		actions->last_port_name = actions_admit(actions, name);
	}
	return actions->last_port_name;
}

static void next_generation(struct actions *actions)
{
	map_for_each (struct connection, connection, &actions->connections) {
		if (connection->generation != actions->generation) {
			statements_clear(&connection->statements);
			map_remove(&actions->connections, connection);
		}
	}
	actions->generation++;
	actions->connections_kept = map_count(&actions->connections);
	actions->statements_kept = actions->statements;
}

static struct connection *connection_at(struct actions *actions, const struct turn *turn)
{
	bool added;

	if (map_count(&actions->connections) >= actions->connections_kept + GENERATION_CONNECTIONS ||
	    actions->statements >= actions->statements_kept + GENERATION_STATEMENTS)
		next_generation(actions);
	struct connection *connection =
		map_get(&actions->connections, &turn->connection, sizeof turn->connection, sizeof *connection, &added);

	connection->generation = actions->generation;
	connection->statements.count = &actions->statements;
	if (added || connection->entry != turn->entry) {
		bool follows = !turn->number || turn->number == connection->number + 1;

		connection->before = follows ? connection->after : (struct sequel){0};
		connection->entry = turn->entry;
		connection->number = turn->number;
		connection->misses = connection->missed ? connection->misses + 1 : 0;
		statements_next_turn(&connection->statements, follows);
	}
	return connection;
}

static bool offer(const struct protocol *protocol, struct connection *connection, struct reading *reading)
{
	reading->expected = protocol == connection->protocol;
	if (protocol->read(reading)) {
		if (!reading->unsure)
			connection->protocol = protocol;
		return true;
	}
	reading->action = (struct action){0};
	reading->end = 0;
	reading->unsure = false;
	reading->after = (struct sequel){0};
	return false;
}

static bool recognise(struct connection *connection, struct reading *reading)
{
	const struct protocol *known = connection->protocol;
	bool open = !known || known->gives_way || connection->misses >= MISSES_BEFORE_DOUBT;

	if (known && offer(known, connection, reading))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (protocols[i] != known && (open || protocols[i]->takes_over) &&
		    offer(protocols[i], connection, reading))
			return true;
	return false;
}

/* Reads the turn from `start` on. */
static void read_messages(struct connection *connection, struct reading *reading, size_t start)
{
	reading->bytes += start;
	reading->length -= start;
	reading->total -= start;
	connection->missed = !recognise(connection, reading);
	if (connection->missed)
		return;
	reading->action.more_commands |= reading->action.commands && reading->end < reading->total;
	reading->after.owed = reading->end > reading->total ? reading->end - reading->total : 0;
}

struct action actions_label(struct actions *actions, const struct turn *turn)
{
	struct connection *connection = connection_at(actions, turn);
	struct sequel before = connection->before;
	struct reading reading = {
		.bytes = turn->bytes,
		.length = turn->length,
		.total = turn->total > turn->length ? turn->total : turn->length,
		.before = before,
		.words = &actions->words,
		.actions = actions,
		.statements = &connection->statements,
	};
	uint64_t start = before.owed ?: proxy_header_length(turn->bytes, turn->length);
	bool readable = start < turn->length && !before.continued;

	if (readable)
		read_messages(connection, &reading, start);
	else if (before.owed > reading.total)
		reading.after.owed = before.owed - reading.total;
	connection->after = reading.after;
	if (!turn->ended)
		connection->after.owed = 0;

	struct action action = reading.action;
	if (before.continued)
		action = (struct action){.name = before.continued, .commands = 1};
	else if (connection->protocol && turn->length && (!readable || connection->missed))
		action.limit = LIMIT_MID_MESSAGE;
	if (action.commands > 1 && !action.limit)
		action.limit = LIMIT_PIPELINE;
	if (!action.name)
		action.name = port_name(actions, turn->port);
	if (action.name == other)
		action.limit = LIMIT_OTHER;
	return action;
}

void actions_free(struct actions *actions)
{
	if (!actions)
		return;
	map_for_each (struct connection, connection, &actions->connections)
		statements_clear(&connection->statements);
	map_clear(&actions->connections);
	map_clear(&actions->names);
	words_clear(&actions->words);
	free(actions);
}
