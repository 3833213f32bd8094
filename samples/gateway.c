/* A tier in front of the reservation server: it passes each request on, and the reply back. It prints its port. */
#include "common.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static const char usage[] = "usage: reservations-gateway SERVER_PORT\n"
			    "It listens on a free port of 127.0.0.1, and prints that.\n"
			    "example: reservations-gateway 8080\n";

static long server_port;

/* Passes on one message, which ends with `ending`. Returns false if either side has gone. */
static bool pass_on(int from, int to, const char *ending)
{
	char message[1024] = "";
	ssize_t filled = 0;

	while (!strstr(message, ending)) {
		ssize_t count = recv(from, message + filled, sizeof message - 1 - filled, 0);

		if (count <= 0)
			return false;
		filled += count;
	}
	return send(to, message, filled, MSG_NOSIGNAL) == filled;
}

/* A reply's body is one line of JSON. */
static bool await_reservations(int server, int client)
{
	return pass_on(server, client, "}\n");
}

static void *serve_client(void *socket)
{
	int client = (int)(intptr_t)socket, server = connect_to(server_port);

	while (pass_on(client, server, "\r\n\r\n") && await_reservations(server, client))
		;
	close(server);
	close(client);
	return NULL;
}

int main(int argc, char **argv)
{
	bool help = argc == 2 && !strcmp(argv[1], "--help");

	if (argc != 2 || help) {
		fputs(usage, help ? stdout : stderr);
		return help ? 0 : 2;
	}
	server_port = number_option("SERVER_PORT", argv[1], 1, UINT16_MAX);
	for (int listener = listen_on(0);;) {
		intptr_t client = accept(listener, NULL, NULL);
		pthread_t thread;

		if (client < 0 || pthread_create(&thread, NULL, serve_client, (void *)client))
			err(1, "cannot serve a connection");
		pthread_detach(thread);
	}
}
