/* Scans a volume once. Blocks are found by their magic and proven by their CRC, so no other damage can hide one. */
#include "formats/tape/scan.h"

#include "formats/tape/labels.h"
#include "formats/tape/schema.h"

#include <errno.h>
#include <string.h>

#define WINDOW_SIZE (256 << 10)

/* A file that has neither labels nor a block in so many bytes is no tape, however long it goes on. */
#define FIRST_BLOCK_WITHIN (16 << 20)

struct scan {
	int fd, failure;
	uint64_t from, size;
	uint8_t *window;
	uint64_t window_start, window_end;

	struct labels labels;
	bool labelled, blank;
	unsigned newer_version;
	uint32_t sequence;	/* of the last good block */
	size_t previous_length; /* of the same */
	uint64_t accounted;	/* the bytes before this are counted as good or damaged */
	uint64_t wasted;	/* bytes checksummed in vain */
	struct volume_index *index;
};

ssize_t read_fully(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got < 0 && errno != EINTR)
			return -errno;
		if (!got)
			break;
		done += got > 0 ? got : 0;
	}
	return (ssize_t)done;
}

/* The bytes at `offset`, of which there are `*available`: enough for any chunk, but at the file's end. */
static const uint8_t *view(struct scan *scan, uint64_t offset, size_t *available)
{
	bool short_of_chunk =
		offset + CHUNK_HEADER_SIZE + BLOCK_MAX > scan->window_end && scan->window_end < scan->size;

	if (offset < scan->window_start || short_of_chunk) {
		size_t wanted = scan->size - offset < WINDOW_SIZE ? scan->size - offset : WINDOW_SIZE;
		ssize_t got = read_fully(scan->fd, scan->window, wanted, offset);

		if (got < 0)
			scan->failure = (int)-got;
		scan->window_start = offset;
		scan->window_end = offset + (got > 0 ? got : 0);
		if (got != (ssize_t)wanted)
			scan->size = scan->window_end;
	}
	*available = scan->window_end - offset;
	return scan->window + (offset - scan->window_start);
}

static uint64_t count_differences(const uint8_t *a, const uint8_t *b, size_t size)
{
	uint64_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += a[i] != b[i];
	return count;
}

/* Counts what lies between the last good block and the chunk of the next, and what is wrong in that chunk's header. */
static void account_before(struct scan *scan, uint64_t offset, size_t length)
{
	struct tape_condition *condition = &scan->index->condition;
	uint8_t expected[CHUNK_HEADER_SIZE];
	size_t available;

	if (offset == scan->accounted + CHUNK_HEADER_SIZE) {
		chunk_header(expected, length, scan->previous_length);
		condition->damaged_bytes +=
			count_differences(view(scan, scan->accounted, &available), expected, CHUNK_HEADER_SIZE);
	} else if (offset > scan->accounted + CHUNK_HEADER_SIZE) {
		condition->damaged_bytes += offset - CHUNK_HEADER_SIZE - scan->accounted;
	} else {
		condition->damaged_bytes += scan->accounted + CHUNK_HEADER_SIZE - offset; /* that many are missing */
	}
}

/* Takes an intact block unless it is out of place, as those of another tape joined to this one are. */
static void take_block(struct scan *scan, uint64_t offset, const struct block_header *header)
{
	struct tape_condition *condition = &scan->index->condition;

	if (header->version > TAPE_VERSION) {
		scan->newer_version = header->version;
		return;
	}
	if (header->sequence <= scan->sequence || header->original >= header->sequence ||
	    (scan->sequence && !same_volume(header->volume, scan->labels.volume)))
		return;

	account_before(scan, offset, header->length);
	condition->good_blocks++;
	condition->lost_blocks += header->sequence - scan->sequence - 1;
	scan->labels.volume = header->volume;
	scan->labels.version = header->version;
	scan->sequence = header->sequence;
	scan->previous_length = header->length;
	scan->accounted = offset + header->length;
	*vec_add(&scan->index->blocks) = (struct block_place){
		.offset = offset,
		.sequence = header->original ? header->original : header->sequence,
		.length = header->length,
		.kind = header->kind,
	};
}

/* Looks at the next magic from `offset` on, and returns where to go on. */
static uint64_t step(struct scan *scan, uint64_t offset)
{
	struct block_header header;
	size_t available;
	const uint8_t *bytes = view(scan, offset, &available);
	const uint8_t *magic = memmem(bytes, available, BLOCK_MAGIC, BLOCK_MAGIC_SIZE);

	if (!magic)
		return scan->window_end < scan->size ? scan->window_end - BLOCK_MAGIC_SIZE : scan->size;

	offset += magic - bytes;
	bytes = view(scan, offset, &available);
	if (!block_parse(bytes, available, &header) || header.length > available)
		return offset + 1;
	if (block_is_intact(bytes, header.length)) {
		take_block(scan, offset, &header);
		return offset + header.length;
	}
	/* A good block may begin inside a bad one, but a file full of false headers must not take quadratic time. */
	scan->wasted += header.length;
	return offset + (scan->wasted > 16 * (offset + BLOCK_MAX) ? header.length : 1);
}

static void check_trailer(struct scan *scan)
{
	struct tape_condition *condition = &scan->index->condition;
	uint8_t expected[TRAILER_SIZE];
	uint64_t blocks, rest = scan->size > scan->accounted ? scan->size - scan->accounted : 0;
	uint64_t places[] = {scan->accounted, scan->size - TRAILER_SIZE};
	size_t available;

	condition->damaged_bytes += rest;
	for (size_t i = 0; i < ARRAY_SIZE(places) && rest >= TRAILER_SIZE && !condition->ending; i++) {
		const uint8_t *trailer = view(scan, places[i], &available);

		if (available < TRAILER_SIZE || !(condition->ending = labels_read_trailer(trailer, &blocks)))
			continue;
		/* Behind lost blocks only the trailer knows their number and the last one's length. */
		bool gap = places[i] > scan->accounted && blocks > scan->sequence;
		labels_trailer(expected, &scan->labels, condition->ending, gap ? blocks : scan->sequence,
			       gap ? trailer[2] | (size_t)trailer[3] << 8 : scan->previous_length);
		uint64_t wrong = count_differences(trailer, expected, TRAILER_SIZE);
		condition->damaged_bytes -= TRAILER_SIZE - wrong;
		if (gap)
			condition->lost_blocks += wrong ? 1 : blocks - scan->sequence;
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct block_place *a = left, *b = right;

	return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence) : COMPARE(a->offset, b->offset);
}

static int check_readable(const struct scan *scan, const char *path, struct error *err)
{
	/* A label has no checksum, so its version counts only where no block says otherwise. */
	unsigned version = scan->newer_version ? scan->newer_version : scan->labels.version;

	if (scan->failure)
		return error_system(err, scan->failure, "cannot read %s", path);
	if (version > TAPE_VERSION)
		return error_remedy(
			err,
			error_set(err, ENOTSUP, "%s is in tape format %u, newer than this build's format %u", path,
				  version, TAPE_VERSION),
			"read it with the txreport that came with the txprof that wrote it, or a later one");
	if (scan->sequence || (scan->from && scan->labelled))
		return 0;
	if (scan->labelled)
		return error_remedy(err, error_set(err, ENODATA, "%s has a tape's labels but no readable block", path),
				    "it was cut short or damaged; copy it again, or record a new one");
	if (scan->blank)
		return error_remedy(err,
				    error_set(err, ENODATA, "%s %s", path,
					      scan->size
						      ? "is blank: it holds no more of a tape than a power cut leaves"
						      : "is empty"),
				    "give a tape that 'txprof run' or 'txprof start' wrote");
	return error_remedy(err, error_set(err, EINVAL, "%s is not a txprof tape", path),
			    "give a tape that 'txprof run' or 'txprof start' wrote");
}

/* Whether the file's first bytes are zeros, or the beginning of a volume's first label and then zeros. */
static bool is_blank(const uint8_t *bytes, size_t size)
{
	const size_t same_in_all = CHUNK_HEADER_SIZE + strlen("VOL1T");
	uint8_t head[HEAD_SIZE];

	while (size && !bytes[size - 1])
		size--;
	labels_head(head, &(struct labels){0});
	return size < HEAD_SIZE && !memcmp(bytes, head, size < same_in_all ? size : same_in_all);
}

int volume_scan(int fd, uint64_t from, uint64_t to, const char *path, struct volume_index *index, struct error *err)
{
	AUTO_FREE uint8_t *window = xrealloc(NULL, WINDOW_SIZE, 1);
	struct scan scan = {
		.fd = fd, .from = from, .size = to, .window = window, .accounted = HEAD_SIZE, .index = index};
	uint8_t head[HEAD_SIZE] = {0}, expected[HEAD_SIZE];
	size_t available;
	const uint8_t *start = view(&scan, 0, &available);

	memcpy(head, start, available < HEAD_SIZE ? available : HEAD_SIZE);
	scan.blank = is_blank(start, available);
	scan.labelled = labels_read_head(head, &scan.labels);
	for (uint64_t offset = from; offset < scan.size && !scan.newer_version;) {
		if (offset > FIRST_BLOCK_WITHIN && !scan.labelled && !scan.sequence)
			break;
		offset = step(&scan, offset);
	}
	check_trailer(&scan);

	int result = check_readable(&scan, path, err);
	if (result < 0)
		return result;
	labels_head(expected, &scan.labels);
	index->condition.damaged_bytes += count_differences(head, expected, HEAD_SIZE);
	index->condition.version = scan.labels.version;
	index->condition.volume = scan.labels.volume.number;
	sort_items(index->blocks.items, index->blocks.count, sizeof *index->blocks.items, compare_places);
	return 0;
}
