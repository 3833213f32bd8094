/* Reads a process's memory, within bounds. */
#include "collectors/runtimes/target.h"

#include "formats/base/memory.h"

#include <assert.h>
#include <string.h>

#define MOST_READS 50000
#define MOST_BYTES (32 << 20)

void target_allow_reads(struct target *target)
{
	target->reads_left = MOST_READS;
	target->bytes_left = MOST_BYTES;
}

bool target_read(struct target *target, uint64_t address, void *bytes, size_t size)
{
	if (address >= TARGET_PAGE_BYTES && address <= INT64_MAX && target->reads_left && size <= target->bytes_left) {
		target->reads_left--;
		target->bytes_left -= size;
		if (pread(target->memory, bytes, size, (off_t)address) == (ssize_t)size)
			return true;
	}
	memset(bytes, 0, size);
	return false;
}

bool target_read_near(struct target *target, struct target_page *page, uint64_t address, void *bytes, size_t size)
{
	const uint64_t offset = address % TARGET_PAGE_BYTES, start = address - offset;

	if (!start || size > TARGET_PAGE_BYTES - offset)
		return target_read(target, address, bytes, size);
	if (page->start != start)
		page->start = target_read(target, start, page->bytes, sizeof page->bytes) ? start : 0;
	memcpy(bytes, page->bytes + offset, size);
	return page->start;
}

uint64_t target_word(struct target *target, uint64_t address)
{
	uint64_t word;

	target_read(target, address, &word, sizeof word);
	return word;
}

bool target_text(struct target *target, uint64_t address, char *text, size_t room)
{
	/* The page after the text's last may not exist. */
	for (size_t at = 0, size; at < room - 1; at += size) {
		size = TARGET_PAGE_BYTES - (address + at) % TARGET_PAGE_BYTES;
		size = size < room - 1 - at ? size : room - 1 - at;
		if (!target_read(target, address + at, text + at, size)) {
			text[0] = '\0';
			return false;
		}
		if (memchr(text + at, '\0', size))
			return true;
	}
	text[room - 1] = '\0';
	return true;
}

void target_configure(struct target *target, const void *settings, size_t size)
{
	assert(size <= sizeof target->settings.own);
	memcpy(target->settings.own, settings, size);
	target->settings_changed = true;
}

void target_note(struct target *target, const char *format, ...)
{
	va_list arguments;

	free(target->note);
	va_start(arguments, format);
	target->note = xvformat(format, arguments);
	va_end(arguments);
}
