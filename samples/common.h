/* What the sample server, its gateway and its load driver share. */
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FLIGHTS 4096
#define BOOKINGS 16384

/* An option's number. A wrong one ends the program. */
static inline long number_option(const char *option, const char *text, long least, long most)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < least || number > most)
		errx(2, "%s takes a number from %ld to %ld, not '%s'", option, least, most, text);
	return number;
}

static inline uint64_t microseconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000) + now.tv_nsec / 1000;
}

/* Prints the port, which is any free one for 0. */
static inline int listen_on(long port)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
	    bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &size) < 0)
		err(1, "cannot listen on port %ld", port);
	printf("%u\n", ntohs(address.sin_port));
	fflush(stdout);
	return listener;
}

static inline int connect_to(long port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int server = socket(AF_INET, SOCK_STREAM, 0);

	if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof address) < 0)
		err(1, "cannot connect to port %ld", port);
	return server;
}
