/* Fuzzes the tape reader: each input is read as a file, as damage to a good tape, and as the inside of a block. */
#include "formats/tape/batch.h"
#include "formats/tape/volume.h"
#include "tests/fuzz/fuzz.h"

/* Encoding a record again touches all its text and lists. */
static void use_record(const struct record *record)
{
	static struct batch *batch;
	static uint8_t unpacked[BLOCK_UNPACKED_MAX];

	if (!batch)
		batch = batch_new(true);
	while (!batch_add(batch, record->type, record_body(record)))
		REQUIRE(batch_encode(batch, unpacked) <= sizeof unpacked);
	REQUIRE(!batch_take_cuts(batch));
}

static void read_volume(const char *path)
{
	struct tape_reader *reader;
	struct record record;
	struct error err;
	int result;

	if (tape_reader_open(path, &reader, &err) < 0)
		return;
	for (enum tape_pass pass = TAPE_DEFINITIONS; pass <= TAPE_EVENTS; pass++) {
		tape_reader_rewind(reader, pass);
		while ((result = tape_reader_next(reader, &record, &err)) > 0)
			use_record(&record);
		REQUIRE(result == 0);
	}
	tape_reader_free(reader);
}

/* Right CRCs and zstd frames let the fuzzer reach the columns. */
static struct memory_file wrap(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file(data, 0);
	struct volume *volume = volume_new(dup(file.fd), -1);

	REQUIRE(volume_begin(volume, &(struct labels){.volume.number = 1, .version = TAPE_VERSION}) == 0);
	REQUIRE(volume_append(volume, BLOCK_DEFINITIONS, data, size) == 0);
	REQUIRE(volume_append(volume, BLOCK_EVENTS, data, size) == 0);
	REQUIRE(volume_end(volume, TAPE_EOF) == 0);
	volume_free(volume);
	return file;
}

/* The first two bytes say where the others are laid over a good tape. */
static void damage(const uint8_t *data, size_t size)
{
	static const uint8_t one_tick[] = {1, RECORD_TICK, RECORD_TICK, 0};
	struct memory_file file = wrap(one_tick, sizeof one_tick);
	off_t offset = (data[0] | data[1] << 8) % lseek(file.fd, 0, SEEK_END);

	REQUIRE(pwrite(file.fd, data + 2, size - 2, offset) == (ssize_t)size - 2);
	read_volume(file.path);
	close(file.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file(data, size);

	read_volume(file.path);
	close(file.fd);
	if (size > 2)
		damage(data, size);
	file = wrap(data, size < BLOCK_UNPACKED_MAX ? size : BLOCK_UNPACKED_MAX);
	read_volume(file.path);
	close(file.fd);
	return 0;
}
