/* Loads the reservation server with a fixed mix of requests, and prints the latencies that its clients saw. */
#include "common.h"

#include <getopt.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_CLIENTS 1000

static const char usage[] = "usage: reservations-driver [--clients N] [--requests N] [--pause MICROSECONDS] PORT\n"
			    "  --clients N    connections, each with one request at a time (4)\n"
			    "  --requests N   from all of them together (5000); SIGINT or SIGTERM ends it sooner\n"
			    "  --pause US     between a reply and that client's next request (1000)\n"
			    "example: reservations-driver --clients 8 --requests 20000 8080\n";

static const struct kind {
	const char *action, *format;
	unsigned ids, percent;
} mix[] = {
	{"GET /flights/:id", "GET /flights/%u?agency=%s", FLIGHTS, 40},
	{"GET /fares/:id", "GET /fares/%u?agency=%s", FLIGHTS, 20},
	{"GET /bookings/:id", "GET /bookings/%u?agency=%s", BOOKINGS, 14},
	{"POST /book", "POST /book?flight=%u&agency=%s", FLIGHTS, 25},
	{"GET /report", "GET /report?from=%u&agency=%s", FLIGHTS, 1},
};

static const char *const agencies[] = {"northwind", "sunways"};

struct result {
	const struct kind *kind;
	uint64_t microseconds;
};

static long port, requests = 5000, pause_us = 1000;
static struct result *results;
static atomic_long next_request;
static atomic_bool stopping;

static void stop(int signal_number)
{
	(void)signal_number;
	stopping = true;
}

/* Every hundred requests hold the whole mix, shuffled by a step that is coprime to 100. */
static const struct kind *kind_of(long request)
{
	const struct kind *kind = mix;

	for (unsigned place = request * 37 % 100; place >= kind->percent; kind++)
		place -= kind->percent;
	return kind;
}

static void send_request(int server, const struct kind *kind, long request)
{
	char text[256];
	int length = snprintf(text, sizeof text, kind->format, (unsigned)(request * 7919 % kind->ids),
			      agencies[request / 100 % 2]);

	length += snprintf(text + length, sizeof text - length, " HTTP/1.1\r\nHost: localhost\r\n\r\n");
	if (send(server, text, length, MSG_NOSIGNAL) != length)
		err(1, "cannot send a request");
}

/* A reply's body is one line of JSON. */
static void await_reply(int server)
{
	char reply[1024] = "";

	for (size_t filled = 0; !strstr(reply, "}\n");) {
		ssize_t count = recv(server, reply + filled, sizeof reply - 1 - filled, 0);

		if (count <= 0)
			errx(1, "the server closed a connection");
		filled += count;
	}
	if (!strstr(reply, " 200 OK\r\n"))
		errx(1, "the server answered %.*s", (int)strcspn(reply, "\r"), reply);
}

static void *run_client(void *unused)
{
	int server = connect_to(port);

	for (long request; !stopping && (request = next_request++) < requests;) {
		const struct kind *kind = kind_of(request);
		uint64_t start = microseconds_on(CLOCK_MONOTONIC);

		send_request(server, kind, request);
		await_reply(server);
		results[request] = (struct result){kind, microseconds_on(CLOCK_MONOTONIC) - start};
		if (pause_us)
			usleep(pause_us);
	}
	close(server);
	return unused;
}

static int by_kind_and_time(const void *left, const void *right)
{
	const struct result *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->microseconds > b->microseconds) - (a->microseconds < b->microseconds);
}

static void print_latencies(long sent)
{
	qsort(results, sent, sizeof *results, by_kind_and_time);
	printf("%-20s %10s %10s %10s\n", "action", "requests", "median_us", "p99_us");
	for (long first = 0, count; first < sent; first += count) {
		const struct result *run = &results[first];

		for (count = 1; first + count < sent && run[count].kind == run->kind;)
			count++;
		printf("%-20s %10ld %10lu %10lu\n", run->kind->action, count, run[count / 2].microseconds,
		       run[count * 99 / 100].microseconds);
	}
}

/* Returns the number of clients. */
static long read_options(int argc, char **argv)
{
	static const struct option options[] = {
		{"clients", required_argument, NULL, 'c'},
		{"requests", required_argument, NULL, 'r'},
		{"pause", required_argument, NULL, 'p'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	long clients = 4;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1 && option != 'h' && option != '?') {
		if (option == 'c')
			clients = number_option("--clients", optarg, 1, MOST_CLIENTS);
		else if (option == 'r')
			requests = number_option("--requests", optarg, 1, INT_MAX);
		else
			pause_us = number_option("--pause", optarg, 0, 1000000);
	}
	if (option != -1 || optind != argc - 1) {
		fputs(usage, option == 'h' ? stdout : stderr);
		exit(option == 'h' ? 0 : 2);
	}
	port = number_option("PORT", argv[optind], 1, UINT16_MAX);
	return clients;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_CLIENTS];
	long clients = read_options(argc, argv);

	results = calloc(requests, sizeof *results);
	if (!results)
		err(1, "cannot keep %ld results", requests);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	for (long i = 0; i < clients; i++)
		if (pthread_create(&threads[i], NULL, run_client, NULL))
			errx(1, "cannot start %ld clients", clients);
	for (long i = 0; i < clients; i++)
		pthread_join(threads[i], NULL);
	print_latencies(next_request < requests ? next_request : requests);
	return 0;
}
