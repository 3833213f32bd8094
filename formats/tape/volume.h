/* Appends labels and blocks to one volume's file. Functions return a negative errno, and leave no partial chunk. */
#pragma once

#include "formats/tape/labels.h"

#include <errno.h>

/* What somebody else did to the file, as errnos that no write gives. */
#define VOLUME_DELETED EIDRM
#define VOLUME_TRUNCATED ENODATA

struct volume;

/* Takes over `fd`, which is of an empty file in `folder`. That descriptor must outlive the volume. */
struct volume *volume_new(int fd, int folder);

int volume_begin(struct volume *volume, const struct labels *labels);

/* Packs a block's bytes and appends them. A block of definitions is appended again further on. */
int volume_append(struct volume *volume, enum block_kind kind, const uint8_t *unpacked, size_t size);

/* Appends the repeats that are still due and the trailer. A thread then syncs the file and closes it. */
int volume_end(struct volume *volume, enum tape_ending ending);

/* Whether volume_await_sync would return at once. */
bool volume_is_synced(const struct volume *volume);

/* Waits for that thread, and returns its result. */
int volume_await_sync(struct volume *volume);

/* The file's length. */
uint64_t volume_size(const struct volume *volume);

/* What volume_end would add to it. */
uint64_t volume_closing_size(const struct volume *volume);

void volume_free(struct volume *volume);
