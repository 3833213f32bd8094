/*
 * Names of system calls and of their errors. A macro is a call's x86-64 number, or its i386 number with MACRO_COMPAT
 * added. Every other number (512 or more, negative, or x32) is MACRO_OTHER. All names are static.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifndef MACRO_COMPAT
#define MACRO_COMPAT 0x200
#define MACRO_OTHER 0x400
#endif

/* What a 32-bit call's name begins with. */
#define MACRO_COMPAT_PREFIX "ia32:"

/* Such as "openat", "ia32:open", "syscall_500" for a number with no known name, or "syscall_other". */
const char *macro_name(uint32_t macro);

/* The call's number in the x86-64 table, or with `compat` in the i386 one (without MACRO_COMPAT); -1 if it has none. */
int macro_number(const char *name, bool compat);

/* Such as "ENOENT" or "ERESTARTSYS" for a positive `code`; NULL if it has no name. */
const char *errno_name(int code);

/* Whether `code` is one by which the kernel says that a signal interrupted a call, which it may then restart. */
bool errno_is_restart(int code);
