/* Says what code a process had at an address, at a time. It feeds the spaces from events and from /proc. */
#pragma once

#include "collectors/stacks/attachments.h"
#include "collectors/stacks/modules.h"

struct locator {
	struct mapping_events *events;
	struct spaces spaces;
	struct modules modules;
	struct attachments attachments;
	uint64_t polled_at, lost;
};

/* `locator` is zeroed, and is cleared even if this fails. */
int locator_open(struct locator *locator, struct naming *naming, int runtimes_map, struct error *err);

/* Applies the events up to now. */
void locator_poll(struct locator *locator);

/* The space that a selected process had at `time`, with its files open. Valid until locator_settle. */
struct space *locator_space(struct locator *locator, uint32_t pid, uint64_t time);

/* Opens the files of a process that has been selected, and attaches to its runtime. */
void locator_adopt(struct locator *locator, uint32_t pid, uint32_t key);

/* NULL if nothing is known to have been mapped there. */
struct site *locator_site(struct locator *locator, struct space *space, uint64_t time, uint64_t address,
			  bool returned_to);

/* Reads /proc for a space that seems to lack a mapping, unless that was done lately. mremap makes no event. */
void locator_recheck(struct locator *locator, struct space *space);

void locator_settle(struct locator *locator, uint64_t time);
void locator_clear(struct locator *locator);
