/* The thread that names frames, so that reading symbols and debug files never holds up the ring. */
#pragma once

#include "collectors/stacks/name_source.h"
#include "formats/base/error.h"

struct name_request {
	struct name_source *source;
	uint64_t era, displacement;
	uint32_t frame;
	bool returned_to;
};

struct name_answer {
	uint64_t era;
	uint32_t frame;
	struct code_name name;
};

struct name_answers {
	struct name_answer *items;
	size_t count, room;
};

struct naming;

int naming_start(struct naming **out, struct error *err);

/* Queues a request, which goes to the thread at the next exchange. Each gets one answer. */
void naming_ask(struct naming *naming, const struct name_request *request);

/* Takes over `source`, which may be NULL, and frees it once its requests are answered. */
void naming_retire(struct naming *naming, struct name_source *source);

/* Hands the queue over, and returns the answers that are ready: with `wait`, all of them. The caller clears them. */
struct name_answers naming_exchange(struct naming *naming, bool wait);

void name_answers_clear(struct name_answers *answers);

/* Unanswered requests are dropped. */
void naming_free(struct naming *naming);
