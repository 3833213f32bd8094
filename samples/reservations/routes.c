/* Leads each request to its handler. */
#include "reservations.h"

#include <string.h>

static const struct route {
	const char *prefix, *name;
	unsigned ids; /* the number after the prefix is below this */
	void (*handle)(unsigned id, struct reply *reply);
} routes[] = {
	{"GET /flights/", "flight", FLIGHTS, show_flight},	{"GET /fares/", "fare", FLIGHTS, quote_fare},
	{"GET /bookings/", "booking", BOOKINGS, show_booking},	{"POST /book?flight=", "book", FLIGHTS, book_seat},
	{"GET /report?from=", "report", FLIGHTS, report_sales}, {"", "unknown", 0, NULL},
};

static const struct route *route_of(const struct request *request)
{
	const struct route *route = routes;

	while (strncmp(request->line, route->prefix, strlen(route->prefix)) != 0)
		route++;
	return route;
}

const char *route_name(const struct request *request)
{
	return route_of(request)->name;
}

void serve_request(const struct connection *connection, const struct request *request)
{
	const struct route *route = route_of(request);
	unsigned long id = strtoul(request->line + strlen(route->prefix), NULL, 10);
	struct reply reply = {"{}"};

	if (id < route->ids)
		route->handle(id, &reply);
	connection_reply(connection, id < route->ids ? "200 OK" : "404 Not Found", &reply);
}
