/* The blobs of the code cache: compiled methods and stubs. HotSpot frees them, and gives their addresses to others. */
#pragma once

#include "collectors/runtimes/hotspot/vm.h"

enum blob_kind {
	BLOB_STUB,
	BLOB_ADAPTER, /* between the interpreter's way of calling and compiled code's */
	BLOB_UPCALL,  /* called by any native code */
	BLOB_METHOD,
};

/* What tells a blob from an earlier one at its address. */
struct blob_identity {
	uint64_t name;
	uint32_t size, compile_id;
};

struct blob {
	uint64_t address;
	struct blob_identity identity;
	enum blob_kind kind;
	struct extent code;
	uint32_t frame_bytes; /* with the return address; 0 if it has no frame of one size */

	/* Of a compiled method. */
	uint64_t method, metadata, scopes;
	struct extent points; /* its PcDescs */
	uint64_t deopt_handlers[2];
	int32_t original_pc; /* where a deoptimised frame keeps its return address, counted from its stack pointer */

	uint32_t turn; /* counts the blobs that have had this address */
	bool is_freed;
	uint64_t known_from, checked_at;
	uint32_t compilations, collections; /* at the stack for which it was checked */
};

/* The blob that held `address` when the current stack was taken; NULL if none did, or it has gone since. */
struct blob *blob_find(struct hotspot *vm, uint64_t address);

/* Whether the blob existed when the current stack was taken. It may find another in its place, with a new `turn`. */
bool blob_was_there(struct hotspot *vm, struct blob *blob);

/* Whether it exists now, so that what was just read from it is its own. */
bool blob_remains(struct hotspot *vm, const struct blob *blob);
