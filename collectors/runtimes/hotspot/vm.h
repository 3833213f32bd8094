/* What is known of one HotSpot library, and of one process that runs it. */
#pragma once

#include "bpf/abi/hotspot.h"
#include "collectors/runtimes/generated.h"
#include "collectors/runtimes/hotspot/layout.h"

#include <string.h>

#define HOTSPOT_CODE_HEAPS 8

/* Addresses are the file's. All but the first two come from .symtab, and are 0 or empty without it. */
struct hotspot_facts {
	struct hotspot_tables tables;
	struct extent code;
	uint64_t compilations, operation, return_barrier, stub_list;
	struct extents work;	    /* functions, each with its enum activity */
	struct extents collections; /* the vtables of the operations that collect garbage */
	struct extents requests;    /* functions that wait for an operation */
};

struct code_heap {
	uint64_t low, high, segment_map;
	uint32_t segment_bits;
};

struct hotspot {
	const struct hotspot_facts *facts;
	struct target *target;
	struct hotspot_layout layout;
	struct hotspot_settings settings;
	uint32_t version;

	struct code_heap heaps[HOTSPOT_CODE_HEAPS];
	size_t heap_count;
	struct extent code, interpreter;
	struct extents method_entries; /* of the interpreter; the value is the first address with rbp set, or 0 */
	struct extents stubs;	       /* the value is the address of the name */
	uint64_t newest_stub, call_stub_return, return_barrier;

	struct map methods, blobs, places;
	struct place *last_place;
	uint32_t safepoints, collections; /* the greatest counts so far */
	uint32_t collecting_safepoint;	  /* the latest that is known to have been for a collection */

	/* Of the stack that is being unwound. */
	struct hotspot_moment moment;
	uint64_t time;
	bool reached_java;
};

/* A little-endian number of up to 8 bytes; 0 if it cannot be read. */
static inline uint64_t hotspot_number(struct hotspot *vm, uint64_t address, size_t size)
{
	uint64_t number = 0;

	target_read(vm->target, address, &number, size);
	return number;
}

/* The start of one of HotSpot's structs, copied in one read. */
struct struct_copy {
	unsigned char bytes[512];
	size_t size;
};

static inline bool struct_read(struct hotspot *vm, uint64_t address, size_t size, struct struct_copy *copy)
{
	copy->size = size < sizeof copy->bytes ? size : sizeof copy->bytes;
	return target_read(vm->target, address, copy->bytes, copy->size);
}

/* 0 if it lies outside the copy. */
static inline uint64_t struct_field(const struct struct_copy *copy, uint64_t offset, size_t size)
{
	uint64_t number = 0;

	if (offset < copy->size && size <= copy->size - offset)
		memcpy(&number, copy->bytes + offset, size);
	return number;
}
