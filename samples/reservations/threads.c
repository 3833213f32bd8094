/* A thread for each connection. */
#include "reservations.h"

void start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument))
		errx(1, "cannot start a thread");
	pthread_detach(thread);
}

static void *serve_connection(void *connection)
{
	struct request request;

	while (connection_receive(connection))
		while (connection_take(connection, &request))
			serve_request(connection, &request);
	return NULL;
}

void serve_with_threads(int listener)
{
	for (;;)
		start_thread(serve_connection, connection_accept(listener));
}
