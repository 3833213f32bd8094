/* Looks for the stores by their bytes. */
#include "collectors/probes/go_arguments.h"

#include <string.h>

#define OPENING_BYTES 256
#define LONGEST_STORE 8

/* The displacement, if `bytes` are mov [rsp + displacement], of the register that x86 numbers `source`; else -1. */
static int32_t stored_at(const unsigned char *bytes, unsigned source)
{
	int32_t wide;

	if (bytes[0] != 0x48 || bytes[1] != 0x89 || (bytes[2] & 0x3f) != (source << 3 | 4) || bytes[3] != 0x24)
		return -1;
	memcpy(&wide, bytes + 4, sizeof wide);
	return bytes[2] >> 6 == 1 ? bytes[4] : bytes[2] >> 6 == 2 ? wide : -1;
}

static bool is_above_frame(const struct code *code, uint64_t address, int32_t displacement)
{
	struct frame_rule *rule = displacement > 0 ? frame_rules_find(code->rules, address) : NULL;
	const bool is_above = rule && rule->count && rule->values[0].offset == displacement;

	frame_rule_free(rule);
	return is_above;
}

bool go_keeps_arguments(const struct code *code, uint64_t address)
{
	static const unsigned sources[] = {0, 3, 1}; /* rax, rbx and rcx */
	unsigned char bytes[OPENING_BYTES];
	const size_t size = image_read(code->image, address, bytes, sizeof bytes);
	unsigned kept = 0;

	for (size_t at = 0; at + LONGEST_STORE <= size; at++) {
		for (unsigned i = 0; i < ARRAY_SIZE(sources); i++) {
			const int32_t displacement = stored_at(bytes + at, sources[i]);

			if (displacement >= 0 && is_above_frame(code, address + at, displacement - 8 * (int32_t)i))
				kept |= 1U << i;
		}
	}
	return kept == (1U << ARRAY_SIZE(sources)) - 1;
}
