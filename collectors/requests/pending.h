/* Holds copies of samples, waits and steps until it is known whose they are, and then delivers them. */
#pragma once

#include "collectors/requests/state.h"

/* What is known of an event apart from its owner. */
struct circumstances {
	struct claim claim;    /* its last four fields */
	struct work_ref other; /* unclaimed work, whose request is the claim's `other_entry` if it gets one in time */
	bool only_in_entries;  /* between requests it is of no use */
};

/* Adds a copy of the event. `circumstances` may be NULL. */
void pending_add(struct assembly *assembly, struct pending_list *list, const struct event *event,
		 const struct circumstances *circumstances);

/* Hands the events from before `until` to `owner`: delivers them or, if that is unclaimed work, holds them there. */
void pending_release(struct assembly *assembly, struct pending_list *list, struct owner owner, uint64_t until);

/* The same for an event that is in no list. */
void pending_pass(struct assembly *assembly, const struct event *event, struct owner owner,
		  const struct circumstances *circumstances);

/* Delivers what has waited too long, or takes too much memory: a thread's to its present owner, and others to nobody.
 */
void pending_expire(struct assembly *assembly, uint64_t now);
