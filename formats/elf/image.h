/*
 * An ELF file, which is not trusted. It is read and never mapped, so a file that shrinks cannot fault the reader.
 * Addresses are the file's own, as objdump shows them. One thread at a time uses an image and what is made from it.
 */
#pragma once

#include "formats/base/error.h"
#include "formats/base/memory.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#define BUILD_ID_MAX_BYTES 64
#define IMAGE_MAX_SECTION_BYTES (UINT64_C(1) << 30) /* a larger section reads as absent */

struct image;

struct image_segment {
	uint64_t address, memory_size, offset, file_size;
	uint32_t type, flags; /* PT_ and PF_ values */
};

struct image_section {
	uint64_t address, size;
	const unsigned char *bytes; /* the image's; NULL if there is no such section, or it cannot be read */
};

int image_open(const char *path, struct image **out, struct error *err);

/* Reads from a duplicate of `fd`. `name` is for messages. */
int image_from_fd(int fd, const char *name, struct image **out, struct error *err);

/* Reads from a copy of `bytes`. */
int image_from_memory(const void *bytes, size_t size, const char *name, struct image **out, struct error *err);

/* In hexadecimal; empty if there is none. */
const char *image_build_id(const struct image *image);

/* Writes 2 * `size` digits and a NUL. */
void build_id_format(const unsigned char *bytes, size_t size, char *text);

bool image_is_32bit(const struct image *image);
uint64_t image_entry(const struct image *image);

/* Whether the file was written to since it was opened. What is read from then on may belong to another program. */
bool image_changed(const struct image *image);

/* The program headers, in the file's order. */
const struct image_segment *image_segments(const struct image *image, size_t *count);

/* The first one of a PT_ type, or NULL. */
const struct image_segment *image_find_segment(const struct image *image, uint32_t type);

/* Between addresses and file offsets. False for what no loaded segment holds, such as .bss. */
bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset);
bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address);

/* Copies up to `size` bytes from `address`, as far as its segment goes in the file, and returns how many. */
size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t size);

/* The first section called `name`, uncompressed. */
struct image_section image_section(struct image *image, const char *name);

/* The same section unread, with its header; NULL if there is none, or it has no contents. */
Elf_Scn *image_find_section(const struct image *image, const char *name, GElf_Shdr *header);

/* libdw reads and uncompresses every debug section that it sees, so this first hides for good those not wanted. */
Dwarf *image_open_dwarf(struct image *image, bool (*is_wanted)(const char *section));

/* Makes a section absent, for libdw as well. */
void image_hide_section(Elf_Scn *section);

bool image_has_section(const struct image *image, const char *name);
bool image_has_dwarf(const struct image *image);

/* libelf's handle and the descriptor, which stay the image's. */
Elf *image_elf(const struct image *image);
int image_fd(const struct image *image);

void image_free(struct image *image);
DEFINE_AUTO(image)
