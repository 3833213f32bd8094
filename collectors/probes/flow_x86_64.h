/* What one instruction does to the flow of control, and whether the kernel can probe it safely. */
#pragma once

#include "bpf/abi/probe_site.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOP_OPCODE 0x90

enum flow_kind {
	FLOW_NEXT,
	FLOW_PADDING,
	FLOW_CALL,   /* a system call too; either may never come back */
	FLOW_RETURN, /* `exit` describes these three */
	FLOW_JUMP,
	FLOW_INDIRECT,
	FLOW_SWITCH, /* an indirect jump that its prefix shows to stay in the function */
	FLOW_TRAP,
};

struct flow {
	enum flow_kind kind;
	unsigned length;
	uint64_t target;    /* of a direct jump or call; else 0 */
	uint64_t reference; /* the address of an operand that is relative to the instruction; else 0 */
	bool conditional;
	bool moves_stack;
	bool locked; /* it begins with a lock prefix, which some code jumps over */
	bool probeable;
	struct probe_exit exit;
};

/* False if `bytes`, which lie at `address`, do not begin with an instruction that an application could run. */
bool flow_decode(const uint8_t *bytes, size_t size, uint64_t address, struct flow *flow);
