/* A thread's registers and stack as they cross the ring. Stack bytes go no further than the unwinder. */
#pragma once

#include <linux/types.h>

#define SNAPSHOT_REGISTERS 17 /* x86-64's, by DWARF number: rax rdx rcx rbx rsi rdi rbp rsp r8..r15 rip */
#define SNAPSHOT_SP 7
#define SNAPSHOT_IP 16
#define SNAPSHOT_PAGE 4096
#define SNAPSHOT_MAX_BYTES (256 * 1024)
#define SNAPSHOT_MAX_WORDS 3840

enum snapshot_flags {
	SNAPSHOT_USER = 1 << 0, /* the registers are valid; a kernel thread, or one deep in exit, has none */
	SNAPSHOT_32BIT = 1 << 1,
	SNAPSHOT_IN_MACRO = 1 << 2, /* rip follows a system-call instruction */
};

/*
 * Followed by `kernel_frames` addresses, innermost first; `stack_bytes` of the stack from `stack_start` up;
 * and `second_bytes`: a copy from `second_start` up, and last the `words` that the process's runtime appended.
 */
struct snapshot {
	__u64 registers[SNAPSHOT_REGISTERS];
	__u64 stack_start;
	__u64 missing[2];   /* bit n: the n-th page, counted from the one that holds stack_start, could not be read */
	__u64 second_start; /* on an alternate signal stack: a copy of the interrupted stack follows the first */
	__u64 parked_sp, parked_ip; /* or, unless these are 0, of the goroutine that the thread left there */
	__u32 second_bytes, words;
	__u32 stack_bytes;
	__u16 kernel_frames;
	__u16 flags;
};

/* With all that follows it. */
static inline __u32 snapshot_bytes(const struct snapshot *snapshot)
{
	return sizeof *snapshot + snapshot->kernel_frames * sizeof(__u64) + snapshot->stack_bytes +
	       snapshot->second_bytes;
}
