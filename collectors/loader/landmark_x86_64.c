/* Makes a landmark on this thread's stack. */
#include "collectors/loader/landmark.h"

#include "bpf/abi/landmark.h"
#include "collectors/loader/programs.h"

#include <cpuid.h>
#include <stdint.h>
#include <stdlib.h>

/* AMD's memory encryption takes one of the bits. */
static uint64_t physical_mask(void)
{
	uint64_t mask = UINT64_C(0x000ffffffffff000);
	unsigned features, encryption, unused;

	if (__get_cpuid(0x8000001f, &features, &encryption, &unused, &unused) && features & 3 && encryption % 64 >= 32)
		mask &= ~(UINT64_C(1) << encryption % 64);
	return mask;
}

bool landmark_show(const struct bpf_program *program)
{
	struct landmark landmark = {(uintptr_t)&landmark.value, .physical_mask = physical_mask()};

	arc4random_buf(&landmark.value, sizeof landmark.value);
	return program_run(program, &landmark, sizeof landmark) == 1;
}
