/* What the sample server and its load driver share. */
#pragma once

#include <err.h>
#include <stdint.h>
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
