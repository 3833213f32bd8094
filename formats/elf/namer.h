/* Says what is at an address of an image: function, compilation unit, line, inlined calls and instruction. */
#pragma once

#include "formats/elf/image.h"

struct inlined_call {
	char *function, *file; /* may be NULL */
	unsigned line;
};

/* The fields mean what record_name's do. What is unknown is NULL or 0. It owns its texts. */
struct code_name {
	char *function, *object, *file, *instruction;
	unsigned line;
	bool has_start, runtime;
	uint64_t start, displacement;
	VEC(struct inlined_call) inlined; /* innermost first */
};

void code_name_clear(struct code_name *name);

struct namer;

/* Takes over `image` and its `debug` file, which may be NULL. */
struct namer *namer_new(struct image *image, struct image *debug);

/* Fills `name`, which the caller clears. With `returned_to`, it names the call before `displacement`. */
void namer_name(struct namer *namer, uint64_t displacement, bool returned_to, struct code_name *name);

void namer_free(struct namer *namer);
