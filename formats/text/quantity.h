/* Parses numbers, durations and sizes as people type them. `option` names the option in a usage error. */
#pragma once

#include "formats/base/error.h"

#include <stdint.h>

/* A whole decimal number from `least` to `most`. */
int parse_count(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *out, struct error *err);

/* Nanoseconds from "30" (seconds), "3.5s", "10ms", "2m", "1h30m". Zero is allowed. */
int parse_duration(const char *option, const char *text, uint64_t *out, struct error *err);

/* Bytes from "4096", "0x1000", "64K", "64M", "64MB", "64MiB", "1.5G": powers of 1024 in every spelling. */
int parse_size(const char *option, const char *text, uint64_t *out, struct error *err);

/* A fraction from "2%" or "2", above 0. */
int parse_percent(const char *option, const char *text, double *out, struct error *err);

/* Short forms for people: "21 ms", "3.4 MiB". They are returned by value, to be used as `format_size(n).text`. */
struct short_text {
	char text[24];
};

struct short_text format_duration(uint64_t ns);
struct short_text format_size(uint64_t bytes);
