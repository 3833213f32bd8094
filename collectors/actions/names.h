/* Gives requests, markers and functions their actions, and puts those and the statements on the tape. */
#pragma once

#include "collectors/options/options.h"
#include "formats/tape/writer.h"

struct action_names;

struct action_name {
	uint64_t key;	  /* never 0. Within an era of the tape's writer, equal keys are one action with one text */
	const char *text; /* what --action is matched against; valid until the next call */
};

/* Both outlive it. */
struct action_names *action_names_new(const struct run_options *options, struct tape_writer *tape);

/* For a word of a protocol, whose address stands for it. */
static inline struct action_name action_name_of_verb(const char *verb)
{
	return (struct action_name){(uintptr_t)verb, verb};
}

/* For any other text: a port's name, a marker's or a function's. */
struct action_name action_names_of_text(struct action_names *names, const char *text);

/*
 * For a method and a path as it was sent. A request may be asked about many times, for its samples and waits, and
 * `ended` is true in just one of those. `server` tells the tiers apart, so that a request that is passed on counts
 * once.
 */
struct action_name action_names_of_path(struct action_names *names, const char *method, const char *path,
					uint64_t server, bool ended);

/* The string that a context has for the action that was last returned. Only what is selected is defined. */
uint32_t action_names_define(struct action_names *names, struct action_name name);

/* The string for a statement. */
uint32_t action_names_statement(struct action_names *names, const char *statement);

/*
 * About once a second, and with `last` before the writer forgets its ids or closes the volume: writes what it has held
 * back. Calls `note` with a sentence for each limit that it has met since the last time.
 */
void action_names_flush(struct action_names *names, bool last,
			void (*note)(void *context, const char *text, uint64_t count), void *context);

void action_names_free(struct action_names *names);
