/* What the fuzz targets share. */
#pragma once

#include "formats/base/memory.h"

#include <stdint.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that must hold for every input. */
#define REQUIRE(condition)                                                                                             \
	do {                                                                                                           \
		if (!(condition)) {                                                                                    \
			fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);                  \
			abort();                                                                                       \
		}                                                                                                      \
	} while (0)

/* A file in memory, which the caller closes. */
struct memory_file {
	int fd;
	char path[32];
};

static inline struct memory_file memory_file(const uint8_t *data, size_t size)
{
	struct memory_file file = {.fd = memfd_create("input", MFD_CLOEXEC)};

	REQUIRE(write(file.fd, data, size) == (ssize_t)size);
	snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
	return file;
}
