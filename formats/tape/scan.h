/* Finds the good blocks of a volume, and accounts for every byte that is not part of one. */
#pragma once

#include "formats/base/memory.h"
#include "formats/tape/block.h"
#include "formats/tape/reader.h"

struct block_place {
	uint64_t offset;
	uint32_t sequence; /* for a repeated block, that of its original */
	uint16_t length;
	uint8_t kind;
	uint8_t state; /* 0, for the reader's use */
};

struct volume_index {
	VEC(struct block_place) blocks; /* by `sequence`, so that a repeat follows its original; the owner frees it */
	struct tape_condition condition;
};

/* Scans between two offsets. Fails for a file that is no tape, or of a newer format. `path` is for messages. */
int volume_scan(int fd, uint64_t from, uint64_t to, const char *path, struct volume_index *index, struct error *err);

/* Reads `size` bytes, or fewer at the file's end. Returns how many, or a negative errno. */
ssize_t read_fully(int fd, void *buffer, size_t size, uint64_t offset);
