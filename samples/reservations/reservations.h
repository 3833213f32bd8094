/* The parts of the reservation server. An error that a sample cannot mend ends it with a message. */
#pragma once

#include "../common.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* http.c: requests have no body, and replies are a line of JSON. */

struct connection {
	int socket;
	size_t filled;
	char received[4096];
};

struct request {
	char line[256]; /* such as "GET /flights/7?agency=sunways" */
	char agency[32];
};

struct reply {
	char body[128];
};

struct connection *connection_accept(int listener);

/* Reads once. At the end of the connection, frees it and returns false. */
bool connection_receive(struct connection *connection);

/* Takes the next whole request from what was received, if there is one. */
bool connection_take(struct connection *connection, struct request *request);

void connection_reply(const struct connection *connection, const char *status, const struct reply *reply);

/* routes.c */

/* The kind of a request, in a word. */
const char *route_name(const struct request *request);

void serve_request(const struct connection *connection, const struct request *request);

/* The three ways to serve: threads.c, loop.c and pool.c. None returns. */

void serve_with_threads(int listener);
void serve_with_loop(int listener);
void serve_with_pool(int listener);

void start_thread(void *(*run)(void *), void *argument);

/* Runs the event loop. `readable` gets a connection that has received bytes, and must have it watched again. */
void run_loop(int listener, void (*readable)(struct connection *connection));
void loop_watch_again(struct connection *connection);

/* flights.c: the global tables, and the requests that only read them. */

struct flight {
	unsigned origin, destination, departure;
	_Atomic unsigned seats_sold;
};

extern struct flight flights[FLIGHTS];

void load_tables(void);
void show_flight(unsigned flight, struct reply *reply);
void quote_fare(unsigned flight, struct reply *reply);
void report_sales(unsigned first_flight, struct reply *reply);

/* bookings.c: the record file and its log. */

void open_bookings(const char *folder);
void show_booking(unsigned number, struct reply *reply);
void book_seat(unsigned flight, struct reply *reply);

/* faults.c: the faults that --plant can add, for the tail report to find. */

enum fault {
	FAULT_NONE,
	FAULT_SLEEP,
	FAULT_CONVOY,
	FAULT_CPU,
	FAULT_NEIGHBOUR,
};

void plant_fault(enum fault fault, unsigned milliseconds);

/* Whether `fault` is planted, and this call is one of every `period`. */
bool fault_strikes(enum fault fault, unsigned period);

void refresh_schedule(void);
void rebuild_fare_cache(void);
void recount_all_sales(void);

/* Has another thread hold `lock` for a while. */
void request_audit(pthread_mutex_t *lock);
