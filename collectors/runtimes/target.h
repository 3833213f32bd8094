/* One program in one process, as a runtime sees it. */
#pragma once

#include "bpf/abi/runtimes.h"
#include "collectors/runtimes/frames.h"

struct target {
	uint32_t pid;		      /* in the collector's namespace */
	uint64_t bias;		      /* an address in the recognised file, plus this, is the address in the process */
	struct script_frames *frames; /* for script_frame */

	/* The rest is for the functions below, and for whoever made the target. */
	int memory; /* /proc/PID/mem, which reads nothing after an exec or an exit, whoever has the pid then */
	size_t reads_left, bytes_left;
	struct runtime_settings settings;
	bool settings_changed;
	char *note;
};

/* Renews the allowance of reading, which bounds the work for one stack, or for one try at attaching. */
void target_allow_reads(struct target *target);

/* Reads all `size` bytes; or zeroes them and fails, as it does once the allowance is spent. It costs a system call. */
bool target_read(struct target *target, uint64_t address, void *bytes, size_t size);

/* 0 if it cannot be read. */
uint64_t target_word(struct target *target, uint64_t address);

/* Reads a text that ends in a NUL, cut to fit `room`. On failure it is empty. */
bool target_text(struct target *target, uint64_t address, char *text, size_t room);

/* Gives the kernel side a struct of at most RUNTIME_SETTINGS_WORDS, as soon as the runtime's hook returns. */
void target_configure(struct target *target, const void *settings, size_t size);

/* Sets what the report says of the process, if any stack of it is taken: a whole sentence. */
__attribute__((format(printf, 2, 3))) void target_note(struct target *target, const char *format, ...);

#define TARGET_PAGE_BYTES 4096

/* A read costs microseconds whatever its size, so a walk through a table keeps the page that it last read. */
struct target_page {
	uint64_t start; /* set it to 0 at first */
	unsigned char bytes[TARGET_PAGE_BYTES];
};

/* As target_read, but the bytes may be as old as `page`. */
bool target_read_near(struct target *target, struct target_page *page, uint64_t address, void *bytes, size_t size);
