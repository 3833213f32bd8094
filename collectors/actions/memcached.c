/* memcached's text, meta and binary protocols. */
#include "collectors/actions/protocol.h"

#include <ctype.h>

#define BINARY_MAGIC 0x80
#define BINARY_HEADER 24

/* By opcode. A quiet command has the name of its plain form. */
static const char *const binary_commands[] = {
	[0x00] = "GET",	    [0x01] = "SET",	  [0x02] = "ADD",	[0x03] = "REPLACE",   [0x04] = "DELETE",
	[0x05] = "INCR",    [0x06] = "DECR",	  [0x07] = "QUIT",	[0x08] = "FLUSH_ALL", [0x09] = "GET",
	[0x0a] = "NOOP",    [0x0b] = "VERSION",	  [0x0c] = "GET",	[0x0d] = "GET",	      [0x0e] = "APPEND",
	[0x0f] = "PREPEND", [0x10] = "STATS",	  [0x11] = "SET",	[0x12] = "ADD",	      [0x13] = "REPLACE",
	[0x14] = "DELETE",  [0x15] = "INCR",	  [0x16] = "DECR",	[0x17] = "QUIT",      [0x18] = "FLUSH_ALL",
	[0x19] = "APPEND",  [0x1a] = "PREPEND",	  [0x1b] = "VERBOSITY", [0x1c] = "TOUCH",     [0x1d] = "GAT",
	[0x1e] = "GAT",	    [0x20] = "SASL_LIST", [0x21] = "SASL_AUTH", [0x22] = "SASL_STEP", [0x23] = "GAT",
	[0x24] = "GAT",
};

static bool read_binary(struct reading *reading)
{
	while (reading_shows(reading, reading->end, BINARY_HEADER)) {
		const uint8_t *header = reading->bytes + reading->end;
		uint32_t key = big_endian(header + 2, 2), extras = header[4], body = big_endian(header + 8, 4);

		if (header[0] != BINARY_MAGIC || header[1] >= ARRAY_SIZE(binary_commands) ||
		    !binary_commands[header[1]] || header[5] || key > 250 || key + extras > body || body > 1U << 30)
			break;
		reading_count(reading, binary_commands[header[1]]);
		reading->end += BINARY_HEADER + body;
	}
	return reading->action.commands;
}

/* Finds the length of a command's data, which follows `skipped` other arguments. */
static bool data_length(struct span arguments, unsigned skipped, uint64_t *length)
{
	while (skipped--)
		span_take(&arguments, ' ');
	return span_number(span_take(&arguments, ' '), length) && *length <= 1U << 30;
}

static bool read_text_command(struct reading *reading, struct span line, uint64_t line_end)
{
	struct span word = span_take(&line, ' ');
	const char *storing = words_find(reading->words, WORDS_MEMCACHED_STORAGE, word);
	const char *name = storing ?: words_find(reading->words, WORDS_MEMCACHED, word);
	uint64_t length;

	if (!name || !islower((unsigned char)*word.text))
		return false;
	if (storing || !strcmp(name, "MS")) {
		if (!data_length(line, storing ? 3 : 1, &length))
			return false;
		line_end += length + 2;
		reading->unsure = false;
	}
	reading_count(reading, name);
	reading->end = line_end;
	return true;
}

static bool read_text(struct reading *reading)
{
	struct span line;

	reading->unsure = true;
	for (uint64_t offset = 0; reading_line(reading, &offset, &line); offset = reading->end) {
		bool crlf = line.text[line.length] == '\r';

		if (!(crlf || reading->expected) || !read_text_command(reading, line, offset))
			return reading->action.commands && (reading->expected || !reading->unsure);
	}

	/* A "get" of many keys has a line longer than what is seen. */
	line = reading_span(reading, 0, UINT64_MAX);
	if (!reading->action.commands && reading->length < reading->total &&
	    (span_begins(line, "get ") || span_begins(line, "gets ")))
		read_text_command(reading, line, reading->length);
	return reading->action.commands;
}

static bool read_memcached(struct reading *reading)
{
	return reading->bytes[0] == BINARY_MAGIC ? read_binary(reading) : read_text(reading);
}

const struct protocol memcached_protocol = {.read = read_memcached};
