/* Says what is at an address of an image: function, compilation unit, line, inlined calls and instruction. */
#pragma once

#include "formats/elf/code_name.h"
#include "formats/elf/image.h"

struct namer;

/* Takes over `image`, its `debug` file and the file `shared` by that (see debug_file.h). The last two may be NULL. */
struct namer *namer_new(struct image *image, struct image *debug, struct image *shared);

/*
 * Fills `name`, which the caller clears. With `returned_to`, it names the call before `displacement`.
 * Once the image's file has been overwritten, only what was read before is used.
 */
void namer_name(struct namer *namer, uint64_t displacement, bool returned_to, struct code_name *name);

void namer_free(struct namer *namer);
DEFINE_AUTO(namer)
