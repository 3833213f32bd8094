/* Walks a volume's index, unpacking the blocks of one kind. */
#include "formats/tape/reader.h"

#include "formats/tape/scan.h"
#include "formats/tape/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zstd.h>

enum block_state {
	NOT_YET_READ,
	READ_BEFORE,
	MALFORMED,
};

/* Held only during a pass, so that a report can keep many volumes open. */
struct workspace {
	ZSTD_DCtx *zstd;
	struct unpacker *unpacker;
	uint8_t packed[BLOCK_MAX], unpacked[BLOCK_UNPACKED_MAX + PACKING_SLACK];
};

struct tape_reader {
	char *path;
	int fd; /* -1 between passes if descriptors are scarce */
	struct stat status;
	struct volume_index index;
	enum block_kind kind;
	size_t next_block;
	uint32_t given; /* the sequence number of the last block whose records were given */
	struct workspace *workspace;
};

DEFINE_AUTO(tape_reader)

static struct workspace *workspace_new(void)
{
	struct workspace *workspace = xcalloc(1, sizeof *workspace);

	workspace->unpacker = unpacker_new();
	workspace->zstd = ZSTD_createDCtx();
	if (!workspace->zstd)
		out_of_memory();
	return workspace;
}

static void workspace_free(struct workspace *workspace)
{
	if (!workspace)
		return;
	ZSTD_freeDCtx(workspace->zstd);
	unpacker_free(workspace->unpacker);
	free(workspace);
}

static int open_file(struct tape_reader *reader, struct stat *status, struct error *err)
{
	reader->fd = open(reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (reader->fd >= 0 && fstat(reader->fd, status) == 0)
		return 0;

	const int code = errno;
	const char *remedy = "check the tape's name";

	if (code == EACCES)
		remedy = "a tape is private to the user who recorded it: ask for a copy";
	else if (code == EMFILE || code == ENFILE)
		remedy = "the tape is not at fault: raise the limit on open files, with ulimit -n";
	return error_remedy(err, error_system(err, code, "cannot open %s", reader->path), "%s", remedy);
}

/*
 * A volume stays open between passes, so that a flight recorder can delete it without changing the report. Once half
 * of the descriptors are in use, which a new descriptor's number shows, volumes are opened again for each pass.
 */
static void close_if_scarce(struct tape_reader *reader)
{
	struct rlimit limit;

	if (reader->fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)reader->fd >= limit.rlim_cur / 2) {
		close(reader->fd);
		reader->fd = -1;
	}
}

static int open_again(struct tape_reader *reader, struct error *err)
{
	struct stat status = {0};
	int result = open_file(reader, &status, err);

	if (result == 0 && (status.st_dev != reader->status.st_dev || status.st_ino != reader->status.st_ino))
		return error_set(err, ESTALE, "%s was replaced while it was being read", reader->path);
	return result;
}

int tape_reader_open_part(const char *path, uint64_t from, uint64_t to, struct tape_reader **out, struct error *err)
{
	AUTO(tape_reader) reader = xcalloc(1, sizeof *reader);

	reader->path = xstrdup(path);

	int result = open_file(reader, &reader->status, err);
	if (result < 0)
		return result;
	if (!S_ISREG(reader->status.st_mode))
		return error_remedy(err, error_set(err, EINVAL, "%s is not a regular file, so it is no tape", path),
				    "give the tape's own file: it is read more than once, so a pipe will not do");

	const uint64_t size = reader->status.st_size;

	result = volume_scan(reader->fd, from, size < to ? size : to, path, &reader->index, err);
	if (result < 0)
		return result;
	tape_reader_rewind(reader, TAPE_DEFINITIONS);
	*out = TAKE(reader);
	return 0;
}

int tape_reader_open(const char *path, struct tape_reader **out, struct error *err)
{
	return tape_reader_open_part(path, 0, UINT64_MAX, out, err);
}

void tape_reader_rewind(struct tape_reader *reader, enum tape_pass pass)
{
	reader->kind = pass == TAPE_DEFINITIONS ? BLOCK_DEFINITIONS : BLOCK_EVENTS;
	reader->next_block = 0;
	reader->given = 0;
	workspace_free(TAKE(reader->workspace));
	close_if_scarce(reader);
}

/* A block that passed its CRC and still does not decode is counted as lost, once. */
static int load_block(struct tape_reader *reader, struct block_place *place, struct error *err)
{
	struct tape_condition *condition = &reader->index.condition;
	struct workspace *workspace = reader->workspace;
	ssize_t got = read_fully(reader->fd, workspace->packed, place->length, place->offset);

	if (got < 0)
		return error_system(err, (int)-got, "cannot read %s", reader->path);
	if (got != place->length)
		return error_set(err, EIO, "%s was cut short while it was being read", reader->path);

	size_t size = ZSTD_decompressDCtx(workspace->zstd, workspace->unpacked, BLOCK_UNPACKED_MAX,
					  workspace->packed + BLOCK_HEADER_SIZE, place->length - BLOCK_HEADER_SIZE);
	long unknown = ZSTD_isError(size) ? -1 : unpacker_load(workspace->unpacker, workspace->unpacked, size);

	if (unknown < 0) {
		place->state = MALFORMED;
		condition->good_blocks--;
		condition->lost_blocks++;
		condition->damaged_bytes += place->length;
		return 0;
	}
	if (place->state == NOT_YET_READ)
		condition->unknown_records += unknown;
	place->state = READ_BEFORE;
	reader->given = place->sequence;
	return 0;
}

static int take_records(struct tape_reader *reader, size_t most, const struct record **records, struct error *err)
{
	if (!reader->workspace)
		reader->workspace = workspace_new();

	for (;;) {
		for (size_t count; (count = unpacker_next(reader->workspace->unpacker, most, records));)
			if (record_is_event((*records)->type) == (reader->kind == BLOCK_EVENTS))
				return (int)count;
		if (reader->next_block == reader->index.blocks.count)
			break;

		struct block_place *place = &reader->index.blocks.items[reader->next_block++];
		if (place->kind != reader->kind || place->state == MALFORMED || place->sequence == reader->given)
			continue;
		int result = (reader->fd < 0 ? open_again(reader, err) : 0) ?: load_block(reader, place, err);
		if (result < 0)
			return result;
	}
	workspace_free(TAKE(reader->workspace));
	close_if_scarce(reader);
	return 0;
}

int tape_reader_next_alike(struct tape_reader *reader, const struct record **records, struct error *err)
{
	return take_records(reader, TAPE_ALIKE_MAX, records, err);
}

int tape_reader_next(struct tape_reader *reader, struct record *record, struct error *err)
{
	const struct record *next;
	int result = take_records(reader, 1, &next, err);

	if (result > 0)
		*record = *next;
	return result;
}

struct tape_condition tape_reader_condition(const struct tape_reader *reader)
{
	return reader->index.condition;
}

double tape_reader_progress(const struct tape_reader *reader)
{
	return reader->index.blocks.count ? (double)reader->next_block / (double)reader->index.blocks.count : 1;
}

void tape_reader_free(struct tape_reader *reader)
{
	if (!reader)
		return;
	cleanup_close(&reader->fd);
	workspace_free(reader->workspace);
	free(reader->index.blocks.items);
	free(reader->path);
	free(reader);
}
