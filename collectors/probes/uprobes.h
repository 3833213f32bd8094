/* Puts a BPF program on many instructions of a file at once, in one process or in all. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/memory.h"

#include <stdint.h>

#define EVERY_PROCESS 0

struct uprobes;

/* The instructions of one file. All of it stays the caller's, and must outlast the descriptors of uprobes_attach. */
struct uprobe_places {
	int file;
	uint64_t cookie; /* unique to these places; each probe's offset is added where the kernel has room for it */
	const uint64_t *offsets, *semaphore_offsets;
	size_t count;
	/* For the use of uprobes_attach, and zero at first. */
	uint64_t event;
	int anchor;
};

/* Finds out what the kernel offers. */
struct uprobes *uprobes_new(void);

/* The attach type to load the program with. */
unsigned uprobes_attach_type(const struct uprobes *uprobes);

/* Returns a descriptor that keeps the probes in process `pid`, across exec, until it is closed. -ESRCH: it is gone. */
int uprobes_attach(struct uprobes *uprobes, int program, struct uprobe_places *places, uint32_t pid, struct error *err);

/* Closes such a descriptor on another thread, because the kernel takes tens of milliseconds over it. */
void uprobes_detach(struct uprobes *uprobes, int descriptor);

/* Call it when `places` will not be attached again. */
void uprobes_retire(struct uprobes *uprobes, struct uprobe_places *places);

/* Waits until all that was detached has left the kernel. */
void uprobes_free(struct uprobes *uprobes);
DEFINE_AUTO(uprobes)
