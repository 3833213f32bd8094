/* One process that runs V8, and the objects in its heap. They may move while they are read, so types are checked. */
#pragma once

#include "bpf/abi/node.h"
#include "collectors/runtimes/generated.h"
#include "collectors/runtimes/node/layout.h"

#define V8_ARRAY_ITEMS 16

struct node {
	const struct v8_facts *facts;
	const struct v8_layout *layout;
	struct target *target;
	struct map scripts, functions, codes, places;
	size_t cached_bytes;
	uint64_t return_address; /* the latest that was checked */

	/* Of the stack that is being unwound. */
	uint64_t time;
	uint32_t thread;
	const struct node_call *call, *last_call; /* those that no frame has passed yet */
};

/* Empty when zeroed. Its owner frees `items`. */
struct bytes {
	unsigned char *items;
	size_t count;
};

/* The same. */
struct characters {
	uint16_t *items;
	size_t count;
};

/* These give 0, or -1 for the type, when `object` is none or cannot be read. */
uint64_t heap_field(struct node *node, uint64_t object, uint64_t offset);
int32_t heap_integer(struct node *node, uint64_t object, uint64_t offset);
int heap_type(struct node *node, uint64_t object);

/* An item of a FixedArray or its like, as a strong reference; 0 beyond its length. */
uint64_t heap_item(struct node *node, uint64_t array, uint64_t index);

/* The contents of a ByteArray or its like, which begin `start` bytes into it. */
struct bytes heap_bytes(struct node *node, uint64_t array, uint64_t start);

/* A whole string, in UTF-16. */
struct characters heap_characters(struct node *node, uint64_t string);

/* A string as UTF-8, cut to fit. It is empty if `string` is none. */
void heap_text(struct node *node, uint64_t string, char text[SCRIPT_NAME_BYTES]);

/* Takes a number that is packed seven bits to a byte, lowest first. `at` advances, at most to the end. */
uint64_t bytes_number(const struct bytes *bytes, size_t *at);
