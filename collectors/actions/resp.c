/* RESP, which redis and its kin speak: arrays of strings, and inline commands. */
#include "collectors/actions/protocol.h"

#include <ctype.h>

#define LONGEST_MODULE_COMMAND 32

/* Reads a line such as "$3\r\n" at `offset`, and moves past it. */
static bool read_count(const struct reading *reading, uint64_t *offset, uint8_t sign, uint64_t *count)
{
	uint64_t at = *offset;

	if (!reading_shows(reading, at, 4) || reading->bytes[at++] != sign)
		return false;
	for (*count = 0; at < reading->length && at - *offset <= 10 && isdigit(reading->bytes[at]); at++)
		*count = *count * 10 + (reading->bytes[at] - '0');
	if (at == *offset + 1 || !reading_shows(reading, at, 2) || memcmp(reading->bytes + at, "\r\n", 2) != 0)
		return false;
	*offset = at + 2;
	return true;
}

static const char *module_command(const struct reading *reading, struct span word)
{
	char name[LONGEST_MODULE_COMMAND + 1] = "";
	struct span rest = word;

	if (word.length > LONGEST_MODULE_COMMAND ||
	    !words_find(reading->words, WORDS_RESP_MODULES, span_take(&rest, '.')))
		return NULL;
	for (size_t i = 0; i < word.length; i++) {
		name[i] = (char)toupper((unsigned char)word.text[i]);
		if (!isupper((unsigned char)name[i]) && name[i] != '.' && name[i] != '_')
			return NULL;
	}
	return actions_admit(reading->actions, name);
}

/* Reads an array's head and its first string, which is the command. */
static bool read_head(const struct reading *reading, uint64_t *offset, uint64_t *strings, struct span *word)
{
	uint64_t length;

	if (!read_count(reading, offset, '*', strings) || !*strings || !read_count(reading, offset, '$', &length) ||
	    !reading_shows(reading, *offset, length))
		return false;
	*word = reading_span(reading, *offset, length);
	*offset += length + 2;
	return true;
}

static bool read_array(struct reading *reading)
{
	uint64_t offset = reading->end, strings, length;
	struct span word;

	if (!read_head(reading, &offset, &strings, &word))
		return false;
	if (!reading->action.commands++)
		reading->action.name =
			words_find(reading->words, WORDS_RESP, word) ?: module_command(reading, word) ?: "unknown command";
	while (--strings && read_count(reading, &offset, '$', &length))
		offset += length + 2;
	/* With strings to come the command's end is unknown, so the next turn must find its own way in. */
	reading->end = strings && offset > reading->total ? reading->total : offset;
	return !strings;
}

static bool read_inline(struct reading *reading)
{
	uint64_t offset = reading->end;
	struct span line;

	if (!reading_line(reading, &offset, &line))
		return false;
	if (line.length) {
		bool crlf = line.text[line.length] == '\r';
		struct span word = span_take(&line, ' ');
		const char *name = words_find(reading->words, WORDS_RESP, word);

		/* Other protocols of lines have these words too, above all a greeting. */
		if (!name ||
		    (!reading->expected && (!strcmp(name, "HELLO") || (!crlf && !isupper((unsigned char)*word.text)))))
			return false;
		reading_count(reading, name);
	}
	reading->end = offset;
	return true;
}

static bool read_commands(struct reading *reading)
{
	while (reading->end < reading->length)
		if (!(reading->bytes[reading->end] == '*' ? read_array(reading) : read_inline(reading)))
			break;
	return reading->action.commands;
}

/* A server that reads a long pipeline piece by piece begins turns within a command. This finds the next one. */
static bool find_command(struct reading *reading)
{
	struct span line, word;

	for (uint64_t start = 0; reading_line(reading, &start, &line);) {
		uint64_t offset = start, strings;

		if (read_head(reading, &offset, &strings, &word) && words_find(reading->words, WORDS_RESP, word)) {
			reading->end = start;
			return true;
		}
	}
	return false;
}

static bool read_resp(struct reading *reading)
{
	reading->unsure = reading->bytes[0] != '*';
	return read_commands(reading) || (reading->expected && find_command(reading) && read_commands(reading));
}

const struct protocol resp_protocol = {.read = read_resp};
