/* The table that Go 1.18 and later keep even in stripped programs (.gopclntab): functions, lines and frame sizes. */
#pragma once

#include "formats/elf/image.h"

struct go_table;

struct go_function {
	uint64_t address, size;
	const char *name; /* the image's */
	bool outermost;	  /* nothing called it */
	bool moves_stack; /* it switches stacks, so its frame size does not lead to its caller */
	uint64_t record;  /* where the table describes it */
};

struct go_place {
	const char *function, *file; /* the image's; NULL if unknown */
	unsigned line;
};

bool image_is_go(const struct image *image);

/* NULL if `image` has no table. The image must outlive it. */
struct go_table *go_table_open(struct image *image);

size_t go_table_count(const struct go_table *table);
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
bool go_table_function_at(const struct go_table *table, uint64_t address, struct go_function *function);

/* By its whole name. It reads all of the table, and zeroes `function` if there is none. */
bool go_table_find(const struct go_table *table, const char *name, struct go_function *function);

/* How far the stack pointer lies below the return address, at `address` in `function`; negative if unknown. */
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address);

/* Fills in the inlined calls at `address`, innermost first, and then `function` itself. Returns how many in all. */
size_t go_table_places(const struct go_table *table, const struct go_function *function, uint64_t address,
		       struct go_place *places, size_t room);

void go_table_free(struct go_table *table);
DEFINE_AUTO(go_table)
