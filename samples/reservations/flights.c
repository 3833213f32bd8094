/* The global tables, and the requests that only read them. */
#include "reservations.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define AIRPORTS 256
#define AIRPORTS_SERVED 64
#define SEATS 180

/* A table with pages of its own gets a firm verdict from PR, which sees pages and not bytes. */
#define OWN_PAGES __attribute__((aligned(4096)))

OWN_PAGES struct flight flights[FLIGHTS];
OWN_PAGES unsigned leg_fares[AIRPORTS][AIRPORTS]; /* only the rows of the airports served are read */

/* These two are loaded at the start, and no request reads them. */
OWN_PAGES struct flight charter_flights[FLIGHTS];
OWN_PAGES unsigned char loyalty_tiers[256 * 1024];

void load_tables(void)
{
	for (unsigned i = 0; i < FLIGHTS; i++) {
		flights[i].origin = i % AIRPORTS_SERVED;
		flights[i].destination = (i + 1 + i / AIRPORTS_SERVED % (AIRPORTS_SERVED - 1)) % AIRPORTS_SERVED;
		flights[i].departure = i * 35 % (24 * 60);
		charter_flights[i].origin = i % AIRPORTS;
	}
	for (unsigned from = 0; from < AIRPORTS; from++)
		for (unsigned to = 0; to < AIRPORTS; to++)
			leg_fares[from][to] = from == to ? 0 : 40 + (from * 131 + to * 71) % 400;
	memset(loyalty_tiers, 1, sizeof loyalty_tiers);
}

void show_flight(unsigned flight, struct reply *reply)
{
	if (fault_strikes(FAULT_SLEEP, 50))
		refresh_schedule();
	snprintf(reply->body, sizeof reply->body, "{\"departs\": \"%02u:%02u\", \"free\": %u}",
		 flights[flight].departure / 60, flights[flight].departure % 60,
		 SEATS - flights[flight].seats_sold % SEATS);
}

/* Tries every route with up to two stops. */
static unsigned cheapest_route(unsigned origin, unsigned destination)
{
	unsigned best = UINT_MAX;

	for (unsigned first = 0; first < AIRPORTS_SERVED; first++) {
		for (unsigned second = 0; second < AIRPORTS_SERVED; second++) {
			unsigned fare =
				leg_fares[origin][first] + leg_fares[first][second] + leg_fares[second][destination];

			if (fare < best)
				best = fare;
		}
	}
	return best;
}

/* The average fare to the same destination, which a quote is shown beside. */
static unsigned typical_fare(unsigned destination)
{
	unsigned sum = 0;

	for (unsigned origin = 0; origin < AIRPORTS_SERVED; origin++)
		sum += cheapest_route(origin, destination);
	return sum / AIRPORTS_SERVED;
}

void quote_fare(unsigned flight, struct reply *reply)
{
	if (fault_strikes(FAULT_CPU, 50))
		rebuild_fare_cache();
	snprintf(reply->body, sizeof reply->body, "{\"fare\": %u, \"typical\": %u}",
		 cheapest_route(flights[flight].origin, flights[flight].destination),
		 typical_fare(flights[flight].destination));
}

void report_sales(unsigned first_flight, struct reply *reply)
{
	unsigned long sold = 0;

	if (fault_strikes(FAULT_NEIGHBOUR, 1))
		recount_all_sales();
	for (unsigned flight = first_flight; flight < FLIGHTS; flight++)
		sold += flights[flight].seats_sold;
	snprintf(reply->body, sizeof reply->body, "{\"sold\": %lu}", sold);
}
