/* Follows generated code from an instruction, to learn where its caller's registers are at that instruction. */
#pragma once

#include "collectors/runtimes/stack.h"
#include "collectors/runtimes/target.h"
#include "formats/elf/extents.h"

#define REGISTER_RBX 3
#define REGISTER_R13 13

/* A register's value at the first instruction plus an offset, or the word that was at that address. */
struct traced {
	int32_t offset;
	uint8_t base; /* REGISTER_NONE if the value is unknown */
	bool loaded;
};

enum way_end {
	WAY_LOST,
	WAY_RETURNS,
	WAY_JUMPS,	    /* out of the code, to what will return in its place */
	WAY_JUMPS_TO_VALUE, /* the same, to the address in a register */
	WAY_CALLS,	    /* while its frame is complete */
};

/* The registers as they would be at the return, or if it `WAY_CALLS`, once a frame of the given size was left. */
struct way_out {
	enum way_end end;
	struct traced sp, ip, fp;
	struct traced r13; /* in which the interpreter is given its caller's stack pointer */
	struct traced jump_target;
};

/* In place of a frame's size: rbp points at the frame. */
#define FRAME_ON_POINTER UINT32_MAX

/* Stays within `code`. With `frame_bytes`, it stops at the first call; with 0 it takes calls to return. */
struct way_out way_out_find(struct target *target, uint64_t address, const struct extent *code, uint32_t frame_bytes);

/* False if it needs a register that is lost, or bytes that the snapshot lacks. */
bool traced_value(struct traced traced, const struct registers *registers, const struct snapshot *snapshot,
		  uint64_t *value);
