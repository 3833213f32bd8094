/* Takes a turn's bytes apart without reading past them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
	const char *text;
	size_t length;
};

static inline struct span span_after(struct span span, size_t count)
{
	return count < span.length ? (struct span){span.text + count, span.length - count} : (struct span){"", 0};
}

static inline bool span_begins(struct span span, const char *prefix)
{
	return span.length >= strlen(prefix) && !memcmp(span.text, prefix, strlen(prefix));
}

static inline bool span_is(struct span span, const char *text)
{
	return span.length == strlen(text) && span_begins(span, text);
}

/* Without the spaces and tabs at its ends. */
static inline struct span span_trimmed(struct span span)
{
	while (span.length && (*span.text == ' ' || *span.text == '\t'))
		span = span_after(span, 1);
	while (span.length && (span.text[span.length - 1] == ' ' || span.text[span.length - 1] == '\t'))
		span.length--;
	return span;
}

/* Whether `span` begins with the `length` bytes of `prefix`, or is too short to show that it does not. */
static inline bool span_may_begin(struct span span, const char *prefix, size_t length)
{
	return !memcmp(span.text, prefix, span.length < length ? span.length : length);
}

/* Takes the text before the first `separator`, or all of it, off `rest`. */
static inline struct span span_take(struct span *rest, char separator)
{
	const char *end = memchr(rest->text, separator, rest->length);
	struct span taken = {rest->text, end ? (size_t)(end - rest->text) : rest->length};

	*rest = span_after(*rest, taken.length + 1);
	return taken;
}

/* Reads a span of 1 to 18 decimal digits. */
static inline bool span_number(struct span span, uint64_t *out)
{
	*out = 0;
	for (size_t i = 0; i < span.length; i++) {
		if (span.text[i] < '0' || span.text[i] > '9')
			return false;
		*out = *out * 10 + (span.text[i] - '0');
	}
	return span.length >= 1 && span.length <= 18;
}

static inline uint32_t big_endian(const uint8_t *bytes, unsigned count)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < count; i++)
		value = value << 8 | bytes[i];
	return value;
}

static inline uint32_t little_endian(const uint8_t *bytes, unsigned count)
{
	uint32_t value = 0;

	while (count--)
		value = value << 8 | bytes[count];
	return value;
}
