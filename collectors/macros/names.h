/* Names of system calls, by the numbers that bpf/abi/settings.h gives macros, and of their errors. All are static. */
#pragma once

#include "bpf/abi/settings.h"

#include <stdbool.h>
#include <stdint.h>

/* Such as "openat", "ia32:open", "syscall_500" for a number with no known name, or "syscall_other". */
const char *macro_name(uint32_t macro);

/* The call's number in the x86-64 table, or with `compat` in the i386 one (without MACRO_COMPAT); -1 if it has none. */
int macro_number(const char *name, bool compat);

/* Such as "ENOENT" or "ERESTARTSYS" for a positive `code`; NULL if it has no name. */
const char *errno_name(int code);
