/* Sorted ranges, and the walk over .eh_frame. libdw gives the range of a row of CFI, but not that of its FDE. */
#include "formats/elf/extents.h"

#include <dwarf.h>
#include <string.h>

#define MAX_UNSECTIONED_BYTES (32 << 20)

void extents_add(struct extents *extents, uint64_t start, uint64_t end, uint64_t value)
{
	if (start && start < end)
		*vec_add(extents) = (struct extent){start, end, value};
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

void extents_sort(struct extents *extents)
{
	sort_items(extents->items, extents->count, sizeof *extents->items, compare_starts);
}

static int compare_address(const void *key, const void *item)
{
	const struct extent *extent = item;
	uint64_t address = *(const uint64_t *)key;

	return address < extent->start ? -1 : address >= extent->end;
}

const struct extent *extents_find(const struct extents *extents, uint64_t address)
{
	return extents->count
		       ? bsearch(&address, extents->items, extents->count, sizeof *extents->items, compare_address)
		       : NULL;
}

/* Takes the encoding that all x86 compilers use, 32 bits relative to the field; any other points outside the image. */
static void read_entries(struct extents *extents, const struct image *image, struct image_section frames)
{
	struct {
		uint32_t length, common_entry;
		int32_t start;
		uint32_t size;
	} entry;
	uint64_t offset;

	for (uint64_t at = 0; at + sizeof entry <= frames.size; at += sizeof entry.length + entry.length) {
		memcpy(&entry, frames.bytes + at, sizeof entry);
		if (!entry.length)
			break;
		uint64_t start = frames.address + at + 8 + (uint64_t)(int64_t)entry.start;
		if (entry.common_entry && image_offset_of(image, start, &offset))
			extents_add(extents, start, start + entry.size, 0);
	}
}

void extents_read_functions(struct extents *extents, struct image *image)
{
	const struct image_segment *index = image_find_segment(image, PT_GNU_EH_FRAME);
	struct image_section frames = image_section(image, ".eh_frame");
	AUTO_FREE unsigned char *bytes = NULL;
	struct {
		uint8_t version, encoding, others[2];
		int32_t frames;
	} header;

	if (!frames.bytes && index && image_read(image, index->address, &header, sizeof header) == sizeof header &&
	    header.encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
		frames.address = index->address + 4 + (uint64_t)(int64_t)header.frames;
		frames.bytes = bytes = xrealloc(NULL, MAX_UNSECTIONED_BYTES, 1);
		frames.size = image_read(image, frames.address, bytes, MAX_UNSECTIONED_BYTES);
	}
	if (frames.bytes)
		read_entries(extents, image, frames);
	extents_sort(extents);
}
