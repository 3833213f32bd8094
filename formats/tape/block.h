/* A block's header and checksum. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BLOCK_MAGIC "TXPB"
#define BLOCK_MAGIC_SIZE 4
#define BLOCK_HEADER_SIZE 29
#define BLOCK_MAX 65535

enum block_kind {
	BLOCK_DEFINITIONS = 1,
	BLOCK_EVENTS = 2,
};

/* Tells one volume from all others. */
struct volume_id {
	uint32_t tag;	 /* the low bits of the run's random number */
	uint32_t number; /* from 1 */
};

struct block_header {
	unsigned version;
	size_t length; /* with the header */
	unsigned kind;
	struct volume_id volume;
	uint32_t sequence; /* from 1 in each volume */
	uint32_t original; /* the sequence number of the block that this one repeats, or 0 */
};

static inline bool same_volume(struct volume_id a, struct volume_id b)
{
	return a.tag == b.tag && a.number == b.number;
}

/* Fills in the header of a block whose packed records are already in place behind it. */
void block_seal(uint8_t *block, const struct block_header *header);

/* Reads a header from `available` bytes, if they begin with one. Nothing in it is proven until block_is_intact. */
bool block_parse(const uint8_t *block, size_t available, struct block_header *header);

/* Checks the CRC, which every version of the format computes alike. */
bool block_is_intact(const uint8_t *block, size_t length);
