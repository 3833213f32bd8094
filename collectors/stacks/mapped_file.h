/* Opens the very file that a process mapped, and never another that has taken its place. */
#pragma once

#include "collectors/stacks/spaces.h"
#include "formats/elf/image.h"

/* Returns a descriptor, or -1 if the file is gone, replaced, overwritten or out of reach. */
int mapped_file_open(const struct spaces *spaces, const struct space *space, const struct mapping *mapping);

/* Whether `fd`, which was opened for the same device and inode, still holds what was mapped. */
bool mapped_file_matches(int fd, const struct mapped *what);

/* Finds what to add to an address in `image` to have the address in a process that has this mapping of its code. */
bool mapping_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias);
