/* The registers that unwinding follows, by x86-64's DWARF numbers. 32-bit code is translated to the same. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	REGISTER_RESULT = 0, /* rax */
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_IP = 16,
	REGISTER_COUNT,
	REGISTER_CFA = REGISTER_COUNT, /* not a register: the caller's stack pointer at the call */
	REGISTER_NONE,
};

static inline unsigned register_from_dwarf(uint64_t number, bool is_32bit)
{
	static const uint8_t from_i386[] = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5, REGISTER_IP};

	if (is_32bit)
		return number < sizeof from_i386 ? from_i386[number] : REGISTER_NONE;
	return number < REGISTER_COUNT ? (unsigned)number : REGISTER_NONE;
}
