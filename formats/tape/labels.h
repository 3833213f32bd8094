/* The AWS tape image around the blocks: chunk headers, tape marks and IBM standard labels. */
#pragma once

#include "formats/tape/block.h"
#include "formats/tape/reader.h"

#include <time.h>

#define CHUNK_HEADER_SIZE 6
#define LABEL_SIZE 80
#define LABEL_CHUNK_SIZE (CHUNK_HEADER_SIZE + LABEL_SIZE)
#define HEAD_SIZE (3 * LABEL_CHUNK_SIZE + CHUNK_HEADER_SIZE)	    /* VOL1 HDR1 HDR2, a mark */
#define TRAILER_SIZE (2 * LABEL_CHUNK_SIZE + 3 * CHUNK_HEADER_SIZE) /* a mark, EOF1 EOF2, two marks */

/* All that a volume's labels say. A reader checks labels by making them again from this. */
struct labels {
	struct volume_id volume;
	unsigned version;
	uint32_t date; /* cyyddd as a number: centuries from 2000, year, and day of the year */
};

uint32_t label_date(time_t time);

/* The header of a chunk of `length` bytes, or of a mark if that is 0. `previous` is the length of the chunk before. */
void chunk_header(uint8_t out[CHUNK_HEADER_SIZE], size_t length, size_t previous);

void labels_head(uint8_t out[HEAD_SIZE], const struct labels *labels);

/* `previous` is the length of the last of the `blocks`. */
void labels_trailer(uint8_t out[TRAILER_SIZE], const struct labels *labels, enum tape_ending ending, uint64_t blocks,
		    size_t previous);

/* Whether the head is recognisably this program's. If so, `labels` gets its version, volume number and date. */
bool labels_read_head(const uint8_t head[HEAD_SIZE], struct labels *labels);

/* The ending that either label of a trailer names, with the block count in it; TAPE_UNFINISHED if it is no trailer. */
enum tape_ending labels_read_trailer(const uint8_t trailer[TRAILER_SIZE], uint64_t *blocks);
