/* As much of HTTP/1.1 as the server needs. */
#include "reservations.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct connection *connection_accept(int listener)
{
	struct connection *connection = calloc(1, sizeof *connection);

	if (!connection || (connection->socket = accept(listener, NULL, NULL)) < 0)
		err(1, "cannot accept a connection");
	return connection;
}

bool connection_receive(struct connection *connection)
{
	ssize_t count = read(connection->socket, connection->received + connection->filled,
			     sizeof connection->received - connection->filled);

	if (count <= 0) {
		close(connection->socket);
		free(connection);
		return false;
	}
	connection->filled += count;
	return true;
}

bool connection_take(struct connection *connection, struct request *request)
{
	char *end = memmem(connection->received, connection->filled, "\r\n\r\n", 4);

	if (!end)
		return false;
	*end = '\0';
	*request = (struct request){.agency = "direct"};
	sscanf(connection->received, "%255[^\r]", request->line);
	const char *agency = strstr(request->line, "agency=");
	if (agency)
		sscanf(agency, "agency=%31[a-z]", request->agency);
	connection->filled -= end + 4 - connection->received;
	memmove(connection->received, end + 4, connection->filled);
	return true;
}

void connection_reply(const struct connection *connection, const char *status, const struct reply *reply)
{
	char text[256];
	int length = snprintf(text, sizeof text, "HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s\n", status,
			      strlen(reply->body) + 1, reply->body);

	/* If the client has gone, the next read says so. */
	send(connection->socket, text, length, MSG_NOSIGNAL);
}
