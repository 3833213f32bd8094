/*
 * The few of the kernel's types that one BPF object's relocations name. For each of them libbpf searches all that it is
 * given, and the kernel has 140,000: that took longer than the verifier.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct kernel_types {
	int fd;
	char *path; /* for btf_custom_path; NULL if there is no such file, which only makes loading slower */
};

/*
 * `object` is the ELF file in a skeleton; keep the result until that is loaded.
 * A cast takes the kernel's own id for a type, and keeping those means padding, which libbpf searches too. So unless
 * `casts` is set, the programs are told that the kernel has none.
 */
struct kernel_types kernel_types_open(const void *object, size_t size, bool casts);

void kernel_types_clear(struct kernel_types *types);
