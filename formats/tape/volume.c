/* Packs blocks into chunks, and keeps each block of definitions until it has been repeated. */
#include "formats/tape/volume.h"

#include "formats/base/memory.h"
#include "formats/base/thread.h"
#include "formats/tape/coding.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <zstd.h>

/* A repeat is written at least this far after its original, where it can be, so that one bad spot misses one. */
#define REPEAT_DISTANCE (64 << 10)

/* A longer block of events comes from a busy server, and is mostly packed numbers, in which zstd finds only repeats. */
#define LONGEST_QUIET_BLOCK (16 << 10)

_Static_assert(BLOCK_HEADER_SIZE + ZSTD_COMPRESSBOUND(BLOCK_UNPACKED_MAX) <= BLOCK_MAX, "any block must fit a chunk");

struct repeat {
	uint64_t due; /* at this size of the volume */
	struct block_header header;
	uint8_t *chunk;
};

struct volume {
	int fd, folder;
	bool had_name; /* some file systems count no links */
	pthread_t syncer;
	bool syncing, synced;
	int sync_result;
	struct labels labels;
	uint64_t size;
	uint32_t blocks;
	size_t previous_length;
	VEC(struct repeat) repeats;
	uint64_t repeats_size;
	ZSTD_CCtx *zstd;
	uint8_t chunk[CHUNK_HEADER_SIZE + BLOCK_MAX];
};

struct volume *volume_new(int fd, int folder)
{
	struct volume *volume = xcalloc(1, sizeof *volume);
	struct stat status;

	volume->fd = fd;
	volume->folder = folder;
	volume->had_name = fstat(fd, &status) == 0 && status.st_nlink;
	volume->zstd = ZSTD_createCCtx();
	if (!volume->zstd)
		out_of_memory();
	return volume;
}

/* Fails if what was written is no longer there. */
static int check_file(const struct volume *volume)
{
	struct stat status;

	if (fstat(volume->fd, &status) < 0)
		return -errno;
	if (volume->had_name && !status.st_nlink)
		return -VOLUME_DELETED;
	return (uint64_t)status.st_size < volume->size ? -VOLUME_TRUNCATED : 0;
}

static int append(struct volume *volume, const uint8_t *bytes, size_t size)
{
	int result = check_file(volume);

	if (result < 0)
		return result;
	for (size_t done = 0; done < size;) {
		ssize_t wrote = pwrite(volume->fd, bytes + done, size - done, (off_t)(volume->size + done));

		if (wrote > 0) {
			done += wrote;
		} else if (!wrote || errno != EINTR) {
			int code = wrote ? errno : ENOSPC;

			/* If this fails too, a reader steps over the partial chunk. */
			(void)!ftruncate(volume->fd, (off_t)volume->size);
			return -code;
		}
	}
	volume->size += size;
	return 0;
}

int volume_begin(struct volume *volume, const struct labels *labels)
{
	uint8_t head[HEAD_SIZE];

	volume->labels = *labels;
	labels_head(head, labels);
	return append(volume, head, sizeof head);
}

/* Numbers the block in `chunk`, and fills in both its headers. */
static int append_chunk(struct volume *volume, uint8_t *chunk, struct block_header *header)
{
	if (volume->blocks == UINT32_MAX)
		return -EFBIG;
	header->sequence = ++volume->blocks;
	chunk_header(chunk, header->length, volume->previous_length);
	block_seal(chunk + CHUNK_HEADER_SIZE, header);
	volume->previous_length = header->length;
	return append(volume, chunk, CHUNK_HEADER_SIZE + header->length);
}

static int append_repeats(struct volume *volume, uint64_t due)
{
	struct repeat *repeats = volume->repeats.items;
	size_t done = 0;
	int result = 0;

	for (; done < volume->repeats.count && repeats[done].due <= due && !result; done++) {
		repeats[done].header.original = repeats[done].header.sequence;
		result = append_chunk(volume, repeats[done].chunk, &repeats[done].header);
		volume->repeats_size -= CHUNK_HEADER_SIZE + repeats[done].header.length;
		free(repeats[done].chunk);
	}
	volume->repeats.count -= done;
	if (done)
		memmove(repeats, repeats + done, volume->repeats.count * sizeof *repeats);
	return result;
}

/* Events are many and on the collector's hot path; definitions are few, and stored twice. */
static int zstd_level(enum block_kind kind, size_t size)
{
	if (kind == BLOCK_DEFINITIONS)
		return 6;
	return size > LONGEST_QUIET_BLOCK ? -20 : 1;
}

int volume_append(struct volume *volume, enum block_kind kind, const uint8_t *unpacked, size_t size)
{
	size_t packed = ZSTD_compressCCtx(volume->zstd, volume->chunk + CHUNK_HEADER_SIZE + BLOCK_HEADER_SIZE,
					  BLOCK_MAX - BLOCK_HEADER_SIZE, unpacked, size, zstd_level(kind, size));

	if (ZSTD_isError(packed))
		return -ENOMEM; /* there is always room, so nothing else can go wrong */

	struct block_header header = {.version = volume->labels.version,
				      .length = BLOCK_HEADER_SIZE + packed,
				      .kind = kind,
				      .volume = volume->labels.volume};
	int result = append_chunk(volume, volume->chunk, &header);
	if (result < 0)
		return result;
	if (kind == BLOCK_DEFINITIONS) {
		size_t length = CHUNK_HEADER_SIZE + header.length;

		volume->repeats_size += length;
		*vec_add(&volume->repeats) = (struct repeat){volume->size + REPEAT_DISTANCE, header,
							     memcpy(xrealloc(NULL, length, 1), volume->chunk, length)};
	}
	return append_repeats(volume, volume->size);
}

/* A network file system may report a full disk only here. One that cannot sync says EINVAL. */
static void *sync_and_close(void *argument)
{
	struct volume *volume = argument;

	if (fdatasync(volume->fd) < 0 && errno != EINVAL)
		volume->sync_result = -errno;
	if (close(volume->fd) < 0 && !volume->sync_result)
		volume->sync_result = -errno;
	volume->fd = -1;

	/* The file's name is in its folder, which its owner may not be allowed to read. */
	AUTO_CLOSE int folder = openat(volume->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0)
		fsync(folder);
	__atomic_store_n(&volume->synced, true, __ATOMIC_RELEASE);
	return NULL;
}

int volume_end(struct volume *volume, enum tape_ending ending)
{
	uint8_t trailer[TRAILER_SIZE];
	int result = append_repeats(volume, UINT64_MAX);

	if (result < 0)
		return result;
	labels_trailer(trailer, &volume->labels, ending, volume->blocks, volume->previous_length);
	if ((result = append(volume, trailer, sizeof trailer)) < 0)
		return result;
	flock(volume->fd, LOCK_UN); /* it is no longer being written */
	volume->syncing = thread_start(&volume->syncer, sync_and_close, volume) == 0;
	if (!volume->syncing)
		sync_and_close(volume);
	return 0;
}

bool volume_is_synced(const struct volume *volume)
{
	return __atomic_load_n(&volume->synced, __ATOMIC_ACQUIRE);
}

int volume_await_sync(struct volume *volume)
{
	if (volume->syncing)
		pthread_join(volume->syncer, NULL);
	volume->syncing = false;
	return volume->sync_result;
}

uint64_t volume_size(const struct volume *volume)
{
	return volume->size;
}

uint64_t volume_closing_size(const struct volume *volume)
{
	return volume->repeats_size + TRAILER_SIZE;
}

void volume_free(struct volume *volume)
{
	if (!volume)
		return;
	volume_await_sync(volume);
	cleanup_close(&volume->fd);
	vec_for_each (repeat, &volume->repeats)
		free(repeat->chunk);
	free(volume->repeats.items);
	ZSTD_freeCCtx(volume->zstd);
	free(volume);
}
