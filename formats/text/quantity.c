/* Numbers, durations and sizes, to and from text. The arithmetic is in integers, so no locale or rounding enters. */
#include "formats/text/quantity.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef unsigned __int128 wide;

#define TOO_LARGE ((wide)UINT64_MAX + 1)
#define FINEST_FRACTION UINT64_C(1000000000000000000)

struct unit {
	const char *name;
	uint64_t size;
};

/* whole + fraction / scale; `whole` stops at TOO_LARGE. */
struct number {
	wide whole;
	uint64_t fraction, scale;
};

static size_t read_digits(const char **text, unsigned base, wide *out)
{
	size_t count = 0;

	for (*out = 0;; count++, (*text)++) {
		int character = tolower((unsigned char)**text);

		if (!(base == 16 ? isxdigit(character) : isdigit(character)))
			return count;
		*out = *out * base + (isdigit(character) ? character - '0' : character - 'a' + 10);
		if (*out > TOO_LARGE)
			*out = TOO_LARGE;
	}
}

static bool read_number(const char **text, struct number *out)
{
	*out = (struct number){.scale = 1};
	size_t digits = read_digits(text, 10, &out->whole);

	if (**text != '.')
		return digits > 0;
	for ((*text)++; isdigit((unsigned char)**text); (*text)++, digits++) {
		if (out->scale < FINEST_FRACTION) {
			out->fraction = out->fraction * 10 + (**text - '0');
			out->scale *= 10;
		}
	}
	return digits > 0;
}

static wide times(struct number number, uint64_t unit)
{
	return number.whole * unit + ((wide)number.fraction * unit + number.scale / 2) / number.scale;
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

int parse_count(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *out, struct error *err)
{
	const char *rest = text;
	wide value;

	if (read_digits(&rest, 10, &value) && !*rest && value >= least && value <= most) {
		*out = value;
		return 0;
	}
	int result = error_usage(err, "%s cannot be '%s'", option, text);
	if (most == UINT64_MAX && value < TOO_LARGE)
		return error_remedy(err, result, "give a whole number, %" PRIu64 " or more", least);
	return error_remedy(err, result, "give a whole number from %" PRIu64 " to %" PRIu64, least, most);
}

#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)

/* The size of the unit that `text` begins with, which it steps over; 0 if there is none. */
static uint64_t read_time_unit(const char **text)
{
	static const struct unit units[] = {
		{"ns", 1},
		{"us", NS_PER_US},
		{"\xc2\xb5s", NS_PER_US},
		{"ms", NS_PER_MS},
		{"s", NS_PER_SECOND},
		{"sec", NS_PER_SECOND},
		{"second", NS_PER_SECOND},
		{"m", NS_PER_MINUTE},
		{"min", NS_PER_MINUTE},
		{"minute", NS_PER_MINUTE},
		{"h", NS_PER_HOUR},
		{"hr", NS_PER_HOUR},
		{"hour", NS_PER_HOUR},
		{"d", 24 * NS_PER_HOUR},
		{"day", 24 * NS_PER_HOUR},
	};
	const char *word = *text;
	size_t length = strcspn(word, "0123456789. ");

	*text += length;
	if (length > 3 && tolower((unsigned char)word[length - 1]) == 's')
		length--;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strlen(units[i].name) == length && !strncasecmp(word, units[i].name, length))
			return units[i].size;
	return 0;
}

/* Units must fall from left to right, and only a number that stands alone may have none. */
static bool read_duration(const char *text, wide *out)
{
	uint64_t previous = UINT64_MAX;

	*out = 0;
	do {
		struct number number;

		if (!read_number(&text, &number))
			return false;
		text = skip_spaces(text);
		uint64_t unit = !*text && previous == UINT64_MAX ? NS_PER_SECOND : read_time_unit(&text);
		if (!unit || unit >= previous)
			return false;
		*out += times(number, unit);
		previous = unit;
		text = skip_spaces(text);
	} while (*text);
	return true;
}

int parse_duration(const char *option, const char *text, uint64_t *out, struct error *err)
{
	wide ns;

	if (!read_duration(text, &ns))
		return error_remedy(err, error_usage(err, "%s: '%s' is not a duration", option, text),
				    "write seconds, or a number and a unit: 30, 3.5s, 10ms, 2m, 1h30m");
	/* Half the range, so that a duration can be added to the time now. */
	if (ns > INT64_MAX)
		return error_remedy(err, error_usage(err, "%s: '%s' is too long", option, text),
				    "give less than 292 years");
	*out = ns;
	return 0;
}

static bool read_size(const char *text, wide *out)
{
	static const char prefixes[] = "kmgtp";
	struct number number;
	uint64_t unit = 1;

	if (!strncasecmp(text, "0x", 2)) {
		text += 2;
		return read_digits(&text, 16, out) && !*text;
	}
	if (!read_number(&text, &number))
		return false;
	text = skip_spaces(text);
	const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
	if (prefix) {
		unit <<= 10 * (prefix - prefixes + 1);
		text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
	}
	*out = times(number, unit);
	return (!*text || !strcasecmp(text, "b")) && (prefix || !number.fraction);
}

int parse_size(const char *option, const char *text, uint64_t *out, struct error *err)
{
	wide bytes;

	if (!read_size(text, &bytes))
		return error_remedy(err, error_usage(err, "%s: '%s' is not a size", option, text),
				    "write bytes, or a number and a unit: 4096, 0x1000, 64K, 64MiB, 1.5G");
	if (bytes >= TOO_LARGE)
		return error_remedy(err, error_usage(err, "%s: '%s' is too large", option, text),
				    "give less than 2^64 bytes");
	*out = bytes;
	return 0;
}

int parse_percent(const char *option, const char *text, double *out, struct error *err)
{
	const char *rest = text;
	struct number number;

	if (!read_number(&rest, &number) || (*rest && strcmp(skip_spaces(rest), "%") != 0) ||
	    (!number.whole && !number.fraction) || number.whole == TOO_LARGE)
		return error_remedy(err, error_usage(err, "%s cannot be '%s'", option, text),
				    "give a percentage above 0, such as 2%% or 0.5%%");
	*out = ((double)number.whole + (double)number.fraction / (double)number.scale) / 100;
	return 0;
}

/* In the first unit that keeps the number under the next unit, with a decimal below 10. */
static struct short_text format_in(uint64_t value, const struct unit *units, size_t count)
{
	struct short_text out;
	const struct unit *unit = units;

	while (unit + 1 < units + count && (wide)value + unit->size / 2 >= unit[1].size)
		unit++;
	wide tenths = ((wide)value * 10 + unit->size / 2) / unit->size;
	if (unit > units && tenths < 100)
		snprintf(out.text, sizeof out.text, "%u.%u %s", (unsigned)tenths / 10, (unsigned)tenths % 10,
			 unit->name);
	else
		snprintf(out.text, sizeof out.text, "%u %s", (unsigned)(((wide)value + unit->size / 2) / unit->size),
			 unit->name);
	return out;
}

struct short_text format_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{"ns", 1},	    {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_SECOND}, {"min", NS_PER_MINUTE},
		{"h", NS_PER_HOUR},
	};

	return format_in(ns, units, ARRAY_SIZE(units));
}

struct short_text format_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", UINT64_C(1) << 40},
	};

	return format_in(bytes, units, ARRAY_SIZE(units));
}
