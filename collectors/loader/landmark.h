/* Shows the kernel side how to read page tables. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

/* Runs a program whose context is a struct landmark, and returns whether it found what it looked for. */
bool landmark_show(const struct bpf_program *program);
