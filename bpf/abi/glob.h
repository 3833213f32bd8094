/*
 * Globs, as one automaton with a bit for each place in a pattern. A byte moves each set bit up one place, where
 * `accepts` allows that, and leaves it set where a star `stays`.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define GLOB_WORDS 8

struct glob_automaton {
	__u64 first[GLOB_WORDS], stays[GLOB_WORDS], last[GLOB_WORDS];
	__u64 accepts[256][GLOB_WORDS];
};

/* `places` begins as a copy of `first`. */
static inline void glob_advance(const volatile struct glob_automaton *automaton, __u64 *places, __u8 byte)
{
	__u64 carry = 0;

	for (int word = 0; word < GLOB_WORDS; word++) {
		__u64 before = places[word];

		places[word] =
			((before << 1 | carry) & automaton->accepts[byte][word]) | (before & automaton->stays[word]);
		carry = before >> 63;
	}
}

static inline bool glob_has_matched(const volatile struct glob_automaton *automaton, const __u64 *places)
{
	__u64 reached = 0;

	for (int word = 0; word < GLOB_WORDS; word++)
		reached |= places[word] & automaton->last[word];
	return reached;
}
