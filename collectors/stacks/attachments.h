/* Ties processes to their language runtimes, and keeps the kernel side's map of them up to date. */
#pragma once

#include "collectors/runtimes/runtime.h"
#include "collectors/stacks/module.h"

/* Zero it, and set `map`. */
struct attachments {
	int map;	   /* the kernel side's `runtimes` */
	struct map by_key; /* struct attachment *: whose settings are in that */
	VEC(struct attachment *) waiting;
	struct script_frames frames;
};

/* One process's. Its space owns it. */
struct attachment {
	struct attachments *all;
	struct module *module; /* held: the file that was recognised */
	struct target target;
	void *state;
	enum attach_result result;
	uint32_t key; /* the process's in the kernel side's maps, or 0 */
	uint64_t began, next_try;
	uint64_t noted_era; /* one more than the tape's era when the target's note was written */
};

/* Makes the first try at attaching to `pid`, which has mapped `module` with that bias. */
struct attachment *attachment_new(struct attachments *all, struct module *module, uint32_t pid, uint64_t bias);

/* Says which process has `key` now, so that no earlier one's settings stay under it. `attachment` may be NULL. */
void attachments_assign_key(struct attachments *all, uint32_t key, struct attachment *attachment);

/* Tries again for the runtimes that were not ready, if it is time. */
void attachments_retry(struct attachments *all, uint64_t now);

/* Passes on the settings that the runtime has given since the last call. */
void attachment_publish(struct attachment *attachment);

void attachment_free(struct attachment *attachment);

/* Once every attachment is freed. */
void attachments_clear(struct attachments *all);
