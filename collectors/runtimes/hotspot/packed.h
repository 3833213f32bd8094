/* Reads the numbers that HotSpot packs into line tables and into the scopes of compiled code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PACKED_MOST_BYTES 5
#define PACKED_LAST_BELOW 192
#define PACKED_BITS 6
#define PACKED_AVOIDS_ZERO_SINCE 20 /* the version from which every byte is one more than its value */

struct packed {
	const unsigned char *at, *end;
	uint32_t version;
	bool overrun;
};

static inline unsigned packed_byte(struct packed *packed)
{
	packed->overrun |= packed->at == packed->end;
	return packed->overrun ? 0 : *packed->at++;
}

static inline uint32_t packed_unsigned(struct packed *packed)
{
	uint32_t sum = 0;

	for (unsigned i = 0; i < PACKED_MOST_BYTES; i++) {
		const uint32_t byte = packed_byte(packed);

		sum += (byte - (packed->version >= PACKED_AVOIDS_ZERO_SINCE)) << (PACKED_BITS * i);
		if (byte < PACKED_LAST_BELOW)
			break;
	}
	return sum;
}

/* The sign is the lowest bit. The result is to be added, modulo 2^32. */
static inline uint32_t packed_difference(struct packed *packed)
{
	const uint32_t number = packed_unsigned(packed);

	return number >> 1 ^ -(number & 1);
}
