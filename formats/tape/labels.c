/* Makes and recognises the labels, which are 80 characters of EBCDIC in fixed columns. */
#include "formats/tape/labels.h"

#include <stdio.h>
#include <string.h>

#define CHUNK_WHOLE_BLOCK 0xa0
#define CHUNK_MARK 0x40

/* Where fields begin in HDR1, EOV1 and EOF1. */
#define AT_VOLUME 27
#define AT_DATE 41
#define AT_BLOCKS_LOW 54
#define AT_VERSION 68
#define AT_BLOCKS_HIGH 76

/* Labels use only capitals, digits, space, dot and slash. */
static uint8_t ebcdic(char c)
{
	if (c >= '0' && c <= '9')
		return 0xf0 + (c - '0');
	if (c >= 'A' && c <= 'I')
		return 0xc1 + (c - 'A');
	if (c >= 'J' && c <= 'R')
		return 0xd1 + (c - 'J');
	if (c >= 'S' && c <= 'Z')
		return 0xe2 + (c - 'S');
	return c == '.' ? 0x4b : c == '/' ? 0x61 : 0x40;
}

static bool label_begins(const uint8_t *label, const char *text)
{
	while (*text)
		if (*label++ != ebcdic(*text++))
			return false;
	return true;
}

/* Anything but a digit counts as 0: the comparison with the labels as they should be finds the damage. */
static uint32_t label_number(const uint8_t *digits, size_t count)
{
	uint32_t number = 0;

	for (size_t i = 0; i < count; i++)
		number = 10 * number + (digits[i] >= 0xf0 && digits[i] <= 0xf9 ? digits[i] - 0xf0 : 0);
	return number;
}

uint32_t label_date(time_t time)
{
	struct tm day;

	if (!gmtime_r(&time, &day) || day.tm_year < 100)
		return 0;
	return (uint32_t)(day.tm_year - 100) % 1000 * 1000 + day.tm_yday + 1;
}

void chunk_header(uint8_t out[CHUNK_HEADER_SIZE], size_t length, size_t previous)
{
	out[0] = length & 0xff;
	out[1] = length >> 8;
	out[2] = previous & 0xff;
	out[3] = previous >> 8;
	out[4] = length ? CHUNK_WHOLE_BLOCK : CHUNK_MARK;
	out[5] = 0;
}

static uint8_t *put_mark(uint8_t *out, size_t previous)
{
	chunk_header(out, 0, previous);
	return out + CHUNK_HEADER_SIZE;
}

static uint8_t *put_label(uint8_t *out, const char *text, size_t previous)
{
	chunk_header(out, LABEL_SIZE, previous);
	for (size_t i = 0; i < LABEL_SIZE; i++)
		out[CHUNK_HEADER_SIZE + i] = ebcdic(*text ? *text++ : ' ');
	return out + LABEL_CHUNK_SIZE;
}

/* The pair of data set labels whose names begin with `name`, and the mark after them. */
static uint8_t *put_pair(uint8_t *out, const char *name, const struct labels *labels, uint64_t blocks, size_t previous)
{
	char text[2 * LABEL_SIZE];

	snprintf(text, sizeof text, "%s1TXPROF.R%08X T00001%04u0001      %06u0000000%06uTXPROF V%04u    %04u", name,
		 labels->volume.tag, labels->volume.number % 10000, labels->date, (unsigned)(blocks % 1000000),
		 labels->version, (unsigned)(blocks / 1000000));
	out = put_label(out, text, previous);
	snprintf(text, sizeof text, "%s2U00000000000%dTXPROF  /COLLECT %36s%010d", name, labels->volume.number > 1, "",
		 BLOCK_MAX);
	return put_mark(put_label(out, text, LABEL_SIZE), LABEL_SIZE);
}

void labels_head(uint8_t out[HEAD_SIZE], const struct labels *labels)
{
	char text[LABEL_SIZE];

	snprintf(text, sizeof text, "VOL1T%05u%31sTXPROF", labels->volume.number % 100000, "");
	put_pair(put_label(out, text, 0), "HDR", labels, 0, LABEL_SIZE);
}

void labels_trailer(uint8_t out[TRAILER_SIZE], const struct labels *labels, enum tape_ending ending, uint64_t blocks,
		    size_t previous)
{
	put_mark(put_pair(put_mark(out, previous), ending == TAPE_EOV ? "EOV" : "EOF", labels, blocks, 0), 0);
}

bool labels_read_head(const uint8_t head[HEAD_SIZE], struct labels *labels)
{
	const uint8_t *first = head + LABEL_CHUNK_SIZE + CHUNK_HEADER_SIZE;

	labels->date = label_number(first + AT_DATE, 6);
	if (!label_begins(first, "HDR1TXPROF.R"))
		return false;
	labels->volume.number = label_number(first + AT_VOLUME, 4);
	labels->version = label_number(first + AT_VERSION, 4);
	return true;
}

enum tape_ending labels_read_trailer(const uint8_t trailer[TRAILER_SIZE], uint64_t *blocks)
{
	const uint8_t *first = trailer + 2 * CHUNK_HEADER_SIZE, *second = first + LABEL_CHUNK_SIZE;

	*blocks = label_number(first + AT_BLOCKS_HIGH, 4) * UINT64_C(1000000) + label_number(first + AT_BLOCKS_LOW, 6);
	if (label_begins(first, "EOV1TXPROF") || label_begins(second, "EOV2U00000"))
		return TAPE_EOV;
	if (label_begins(first, "EOF1TXPROF") || label_begins(second, "EOF2U00000"))
		return TAPE_EOF;
	return TAPE_UNFINISHED;
}
