/* Reads /etc/ld.so.cache in the format that glibc has written since 2.32. */
#include "collectors/probes/loader_cache.h"

#include "formats/base/file.h"
#include "formats/base/memory.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "glibc-ld.so.cache1.1"
#define X86_64_LIBRARY 0x0303

struct cache_header {
	char magic[sizeof MAGIC - 1];
	uint32_t count;
	uint32_t unused[6];
};

struct cache_entry {
	uint32_t flags;
	uint32_t name, path; /* offsets in the file */
	uint32_t unused;
	uint64_t needed_hardware;
};

static void read_cache(struct loader_cache *cache)
{
	AUTO_CLOSE int file = open_regular(AT_FDCWD, "/etc/ld.so.cache");
	struct stat status;
	size_t size = file >= 0 && fstat(file, &status) == 0 ? (size_t)status.st_size : 0;

	cache->bytes = xcalloc(size + 1, 1);
	if (size >= sizeof(struct cache_header) && read(file, cache->bytes, size) == (ssize_t)size &&
	    !strncmp(cache->bytes, MAGIC, strlen(MAGIC)))
		cache->size = size;
}

const char *loader_cache_find(struct loader_cache *cache, const char *name)
{
	struct cache_header header;
	struct cache_entry entry;

	if (!cache->bytes)
		read_cache(cache);
	if (!cache->size)
		return NULL;
	memcpy(&header, cache->bytes, sizeof header);
	for (size_t i = 0; i < header.count && sizeof header + (i + 1) * sizeof entry <= cache->size; i++) {
		memcpy(&entry, cache->bytes + sizeof header + i * sizeof entry, sizeof entry);
		if (entry.flags == X86_64_LIBRARY && !entry.needed_hardware && entry.name < cache->size &&
		    entry.path < cache->size && !strcmp(cache->bytes + entry.name, name))
			return cache->bytes + entry.path;
	}
	return NULL;
}

void loader_cache_clear(struct loader_cache *cache)
{
	free(cache->bytes);
	*cache = (struct loader_cache){0};
}
