/* Looks for debug files where gdb does, and takes only those that match. */
#include "formats/elf/debug_file.h"

#include "formats/base/file.h"
#include "formats/elf/debuginfod.h"

#include <fcntl.h>
#include <lzma.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_CHECKSUMMED_BYTES (INT64_C(4) << 30)
#define MAX_EMBEDDED_BYTES (256 << 20)

struct wanted {
	const char *build_id; /* if empty, the checksum decides */
	uint32_t checksum;
	int root; /* or -1 */
};

static bool checksum_matches(int fd, uint32_t expected)
{
	unsigned char bytes[65536];
	struct stat status;
	uLong checksum = 0;

	if (fstat(fd, &status) || status.st_size > MAX_CHECKSUMMED_BYTES)
		return false;
	for (off_t at = 0; at < status.st_size;) {
		ssize_t count = pread(fd, bytes, sizeof bytes, at);
		if (count <= 0)
			return false;
		checksum = crc32(checksum, bytes, (uInt)count);
		at += count;
	}
	return checksum == expected;
}

/* Takes over `opened`, which may be a negative errno. */
static struct image *accept_file(const struct wanted *wanted, int opened)
{
	AUTO_CLOSE int fd = opened;
	AUTO(image) image = NULL;
	struct error ignored;

	if (fd < 0 || image_from_fd(fd, "", &image, &ignored))
		return NULL;
	/* A link may name the stripped file itself. */
	if (!image_has_dwarf(image) && !image_has_section(image, ".symtab") && !image_has_section(image, ".debug_str"))
		return NULL;
	if (*wanted->build_id ? strcmp(wanted->build_id, image_build_id(image)) != 0
			      : !checksum_matches(fd, wanted->checksum))
		return NULL;
	return TAKE(image);
}

/* Takes over `made`. */
static struct image *try_path(const struct wanted *wanted, char *made)
{
	AUTO_FREE char *path = made;
	struct image *image = wanted->root < 0 ? NULL : accept_file(wanted, open_regular_in_root(wanted->root, path));

	return image ?: accept_file(wanted, open_regular(AT_FDCWD, path));
}

static struct image *try_build_id(const struct wanted *wanted)
{
	const char *id = wanted->build_id;

	return *id ? try_path(wanted, xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2)) : NULL;
}

static struct image *try_servers(const struct wanted *wanted, const struct debug_search *search)
{
	return search->download && *wanted->build_id ? accept_file(wanted, debuginfod_open(wanted->build_id)) : NULL;
}

static struct image *try_link(struct wanted *wanted, struct image *image, const char *path)
{
	struct image_section link = image_section(image, ".gnu_debuglink");
	const char *name = (const char *)link.bytes, *slash = path ? strrchr(path, '/') : NULL;

	if (!name || !path || link.size <= sizeof wanted->checksum || !memchr(name, 0, link.size) || strchr(name, '/'))
		return NULL;
	memcpy(&wanted->checksum, link.bytes + link.size - sizeof wanted->checksum, sizeof wanted->checksum);

	int length = slash ? (int)(slash + 1 - path) : 0;
	struct image *found = try_path(wanted, xasprintf("%.*s%s", length, path, name));
	found = found ?: try_path(wanted, xasprintf("%.*s.debug/%s", length, path, name));
	return found ?: try_path(wanted, xasprintf(DEBUG_ROOT "/%.*s%s", length, path, name));
}

static int open_root(const struct debug_search *search)
{
	return search->root ? open(search->root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

struct image *debug_file_find(struct image *image, const struct debug_search *search)
{
	if (image_has_dwarf(image))
		return NULL;

	AUTO_CLOSE int root = open_root(search);
	struct wanted wanted = {.build_id = image_build_id(image), .root = root};
	return try_build_id(&wanted) ?: try_link(&wanted, image, search->path) ?: try_servers(&wanted, search);
}

/* .gnu_debugaltlink holds a path, a NUL and a build-id. Returns the path. */
static const char *read_shared_link(struct image *debug, char *build_id)
{
	struct image_section link = image_section(debug, ".gnu_debugaltlink");
	const unsigned char *end = link.bytes ? memchr(link.bytes, 0, link.size) : NULL;
	size_t size = end ? link.size - (size_t)(end + 1 - link.bytes) : 0;

	if (!size || size > BUILD_ID_MAX_BYTES)
		return NULL;
	build_id_format(end + 1, size, build_id);
	return (const char *)link.bytes;
}

bool debug_file_shared_id(struct image *debug, char build_id[2 * BUILD_ID_MAX_BYTES + 1])
{
	return read_shared_link(debug, build_id);
}

struct image *debug_file_find_shared(struct image *debug, const struct debug_search *search)
{
	char build_id[2 * BUILD_ID_MAX_BYTES + 1];
	const char *path = read_shared_link(debug, build_id);

	if (!path)
		return NULL;

	AUTO_CLOSE int root = open_root(search);
	struct wanted wanted = {.build_id = build_id, .root = root};
	return try_build_id(&wanted) ?: try_path(&wanted, xstrdup(path)) ?: try_servers(&wanted, search);
}

struct image *debug_file_embedded(struct image *image)
{
	struct image_section packed = image_section(image, ".gnu_debugdata");
	AUTO_FREE unsigned char *bytes = NULL;
	struct image *embedded = NULL;
	struct error ignored;

	for (size_t room = 16 * packed.size; packed.bytes && room && room <= MAX_EMBEDDED_BYTES; room *= 4) {
		uint64_t memory_limit = MAX_EMBEDDED_BYTES;
		size_t taken = 0, size = 0;

		bytes = xrealloc(bytes, room, 1);
		lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &taken, packed.size,
							    bytes, &size, room);
		if (result == LZMA_OK)
			image_from_memory(bytes, size, "", &embedded, &ignored);
		if (result != LZMA_BUF_ERROR)
			break;
	}
	return embedded;
}
