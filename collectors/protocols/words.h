/* The commands of each protocol. Only these become actions, so no key, value or password can. */
#pragma once

#include "collectors/protocols/span.h"
#include "formats/base/map.h"

enum word_list {
	WORDS_MEMCACHED,
	WORDS_MEMCACHED_STORAGE, /* the fifth word of the line is the length of the data after it */
	WORDS_RESP,
	WORDS_RESP_ERRORS,
	WORDS_RESP_MODULES, /* what comes before the dot in a command such as JSON.GET */
	WORDS_SQL,
};

struct words {
	struct map lists_by_word;
};

void words_load(struct words *words);

/* The word in capitals, valid until words_clear, if the list has it in either case; else NULL. */
const char *words_find(const struct words *words, enum word_list list, struct span word);

void words_clear(struct words *words);
