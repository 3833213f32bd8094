/* What a file's symbols and unwind table say about its code. */
#pragma once

#include "formats/elf/extents.h"
#include "formats/elf/frame_rules.h"
#include "formats/elf/symbols.h"

struct code {
	struct image *image;
	const struct symbols *symbols;
	struct frame_rules *rules;
	struct extents unwound; /* the functions that the unwind table covers */
	bool has_landing_pads, is_go;
};

/* `image` and `symbols` must outlive the result. */
struct code code_open(struct image *image, const struct symbols *symbols);
void code_close(struct code *code);

enum frame {
	FRAME_UNKNOWN,
	FRAME_BARE, /* the return address is on top of the stack */
	FRAME_BUILT,
};

enum frame code_frame_at(const struct code *code, uint64_t address);

/* The symbol around `address`, or else the entry of the unwind table. False if there is none of a credible size. */
bool code_extent_at(const struct code *code, uint64_t address, struct extent *extent);

/* Whether a symbol is the part of a function that the compiler moved out of the way. */
bool is_cold_part(const char *name);
