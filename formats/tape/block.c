/* Lays out and checks block headers. */
#include "formats/tape/block.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>

struct __attribute__((packed)) stored_header {
	char magic[BLOCK_MAGIC_SIZE];
	uint32_t crc; /* of all that follows it */
	uint16_t version, length;
	uint8_t kind;
	uint32_t tag, volume, sequence, original;
};
_Static_assert(sizeof(struct stored_header) == BLOCK_HEADER_SIZE, "the header's size is part of the format");

static uint32_t checksum(const uint8_t *block, size_t length)
{
	size_t start = offsetof(struct stored_header, version);

	return libdeflate_crc32(0, block + start, length - start);
}

void block_seal(uint8_t *block, const struct block_header *header)
{
	struct stored_header *stored = (struct stored_header *)block;

	*stored = (struct stored_header){
		.magic = BLOCK_MAGIC,
		.version = htole16(header->version),
		.length = htole16(header->length),
		.kind = header->kind,
		.tag = htole32(header->volume.tag),
		.volume = htole32(header->volume.number),
		.sequence = htole32(header->sequence),
		.original = htole32(header->original),
	};
	stored->crc = htole32(checksum(block, header->length));
}

bool block_parse(const uint8_t *block, size_t available, struct block_header *header)
{
	const struct stored_header *stored = (const struct stored_header *)block;

	if (available < BLOCK_HEADER_SIZE || memcmp(block, BLOCK_MAGIC, BLOCK_MAGIC_SIZE) != 0)
		return false;
	*header = (struct block_header){
		.version = le16toh(stored->version),
		.length = le16toh(stored->length),
		.kind = stored->kind,
		.volume = {le32toh(stored->tag), le32toh(stored->volume)},
		.sequence = le32toh(stored->sequence),
		.original = le32toh(stored->original),
	};
	return header->length >= BLOCK_HEADER_SIZE;
}

bool block_is_intact(const uint8_t *block, size_t length)
{
	return le32toh(((const struct stored_header *)block)->crc) == checksum(block, length);
}
