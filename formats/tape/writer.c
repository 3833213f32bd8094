/* Numbers definitions, gathers records into blocks, and moves from volume to volume. */
#include "formats/tape/writer.h"

#include "formats/base/clock.h"
#include "formats/base/map.h"
#include "formats/base/memory.h"
#include "formats/tape/batch.h"
#include "formats/tape/carried_records.h"
#include "formats/tape/volume.h"
#include "formats/tape/volume_files.h"
#include "formats/tape/volume_names.h"

#include <errno.h>
#include <string.h>

/* What the map and malloc spend on a definition beside its key. */
#define DEFINITION_OVERHEAD 88

struct tape_writer {
	struct volume_files *volume_files;
	char *first_path, *path;
	unsigned number;
	struct volume *volume;
	struct volume *closed; /* the one before, until it is on the disk: the run cannot wait for that */
	struct batch *definitions, *events;
	struct record_run run; /* owns its texts */
	struct carried_records carried_records;
	bool committed; /* the volume has its name, and will stay */

	struct map ids; /* a definition's key to its id */
	uint32_t last_id;
	uint64_t era, definition_memory;
	uint64_t closed_bytes, event_count;

	int failure; /* the first, as a negative errno */
	struct error error;
	uint8_t scratch[BLOCK_UNPACKED_MAX]; /* a key or a block */
};

DEFINE_AUTO(tape_writer)

int tape_writer_open(const struct tape_writer_options *options, struct tape_writer **out, struct error *err)
{
	AUTO(tape_writer) writer = xcalloc(1, sizeof *writer);
	int result = volume_files_open(options, &writer->volume_files, err);

	if (result < 0 || (result = volume_files_create(writer->volume_files, 1, err)) < 0)
		return result;
	writer->volume = volume_new(result, volume_files_folder(writer->volume_files));
	writer->number = 1;
	writer->first_path = xstrdup(options->path);
	writer->path = xstrdup(options->path);
	writer->definitions = batch_new(false);
	writer->events = batch_new(true);
	*out = TAKE(writer);
	return 0;
}

/* Keeps the first failure of a volume's file. */
static void check_file(struct tape_writer *writer, const char *path, int result)
{
	if (result >= 0 || writer->failure)
		return;
	if (result == -VOLUME_DELETED || result == -VOLUME_TRUNCATED) {
		writer->failure =
			error_set(&writer->error, EIO, "%s was %s while it was being written, so its records are lost",
				  path, result == -VOLUME_DELETED ? "deleted" : "truncated");
		error_remedy(&writer->error, 0,
			     "to make room, use --keep, or remove the volume that 'txprof switch' closes");
		return;
	}
	writer->failure = error_system(&writer->error, -result, "cannot write %s", path);
	if (result == -ENOSPC || result == -EDQUOT || result == -EFBIG)
		error_remedy(&writer->error, 0, "make room, or bound the tape with --volume-size and --keep");
}

static void check_written(struct tape_writer *writer, int result)
{
	check_file(writer, writer->path, result);
}

static void await_closed_volume(struct tape_writer *writer)
{
	if (!writer->closed)
		return;

	AUTO_FREE char *path = volume_path(writer->first_path, writer->number - 1);

	check_file(writer, path, volume_await_sync(writer->closed));
	volume_free(TAKE(writer->closed));
}

int tape_writer_check(const struct tape_writer *writer, struct error *err)
{
	if (writer->failure)
		*err = writer->error;
	return writer->failure;
}

static void seal(struct tape_writer *writer, struct batch *batch, enum block_kind kind)
{
	if (batch_is_empty(batch))
		return;

	size_t size = batch_encode(batch, writer->scratch);
	if (!writer->failure)
		check_written(writer, volume_append(writer->volume, kind, writer->scratch, size));
}

static void seal_all(struct tape_writer *writer)
{
	seal(writer, writer->definitions, BLOCK_DEFINITIONS);
	seal(writer, writer->events, BLOCK_EVENTS);
}

void tape_write(struct tape_writer *writer, enum record_type type, const void *record)
{
	if (record_is_event(type)) {
		writer->event_count++;
		if (carried_records_want(type))
			carried_records_see(&writer->carried_records, type, record);
		while (!batch_add(writer->events, type, record))
			seal_all(writer);
	} else {
		while (!batch_add(writer->definitions, type, record))
			seal(writer, writer->definitions, BLOCK_DEFINITIONS);
	}
}

static struct volume_id volume_id(const struct tape_writer *writer)
{
	return (struct volume_id){(uint32_t)writer->run.run, writer->number};
}

static void begin_volume(struct tape_writer *writer)
{
	struct labels labels = {.volume = volume_id(writer),
				.version = TAPE_VERSION,
				.date = label_date((time_t)(writer->run.started_wall_ns / NS_PER_SECOND))};

	check_written(writer, volume_begin(writer->volume, &labels));
	tape_write(writer, RECORD_RUN, &writer->run);
	seal_all(writer);
	writer->committed = false;
}

void tape_writer_begin(struct tape_writer *writer, const struct record_run *run)
{
	const struct record_schema *schema = record_schema(RECORD_RUN);

	writer->run = *run;
	for (const struct field_schema *field = schema->fields; field < schema->fields + schema->field_count; field++)
		if (field->kind == KIND_TEXT)
			field_set_text(field, &writer->run, xstrdup(field_text(field, run)));
	begin_volume(writer);
}

/* The type and every field but the id, as far as they reach the tape. It is no longer than the largest record. */
static size_t make_key(uint8_t *key, enum record_type type, const struct record_schema *schema, const void *record)
{
	uint8_t *at = varint_put(key, type);

	for (const struct field_schema *field = schema->fields + 1; field < schema->fields + schema->field_count;
	     field++) {
		if (field->kind == KIND_TEXT) {
			const char *text = field_text(field, record);

			at = mempcpy(at, text, strnlen(text, TAPE_TEXT_MAX + 1));
			*at++ = 0;
		} else if (field->kind == KIND_LIST) {
			struct tape_list list = field_list(field, record);

			at = varint_put(at, list.count);
			for (size_t i = 0; i < list.count && i < TAPE_LIST_MAX; i++)
				at = varint_put(at, list.items[i]);
		} else {
			at = varint_put(at, field_number(field, record));
		}
	}
	return at - key;
}

uint32_t tape_define(struct tape_writer *writer, enum record_type type, const void *record, bool *added)
{
	const struct record_schema *schema = record_schema(type);
	size_t key_size = make_key(writer->scratch, type, schema, record);
	bool is_new;
	uint32_t *id = map_get(&writer->ids, writer->scratch, key_size, sizeof *id, &is_new);

	if (added)
		*added = is_new;
	if (!is_new)
		return *id;

	struct record numbered;
	if (writer->last_id == UINT32_MAX)
		check_written(writer, -EFBIG);
	*id = ++writer->last_id;
	writer->definition_memory += DEFINITION_OVERHEAD + key_size;
	field_set_number(&schema->fields[0], memcpy((void *)record_body(&numbered), record, schema->size), *id);
	tape_write(writer, type, record_body(&numbered));
	return *id;
}

uint32_t tape_string(struct tape_writer *writer, const char *text)
{
	return text ? tape_define(writer, RECORD_STRING, &(struct record_string){.text = text}, NULL) : 0;
}

int tape_writer_flush(struct tape_writer *writer, struct error *err)
{
	uint64_t cuts = batch_take_cuts(writer->definitions) + batch_take_cuts(writer->events);

	if (cuts)
		tape_write(
			writer, RECORD_NOTE,
			&(struct record_note){monotonic_ns(), "run", "texts or lists cut at the tape's limits", cuts});
	seal_all(writer);
	if (writer->closed && volume_is_synced(writer->closed))
		await_closed_volume(writer);
	if (!writer->committed && !writer->failure)
		writer->failure = volume_files_commit(writer->volume_files, volume_id(writer), &writer->error);
	writer->committed = true;
	return tape_writer_check(writer, err);
}

static int end_volume(struct tape_writer *writer, enum tape_ending ending, struct error *err)
{
	await_closed_volume(writer);
	if (tape_writer_flush(writer, err) == 0)
		check_written(writer, volume_end(writer->volume, ending));
	return tape_writer_check(writer, err);
}

int tape_writer_switch(struct tape_writer *writer, struct error *err)
{
	/* Only one file can be uncommitted at a time, and this volume may still be it. */
	int fd = tape_writer_flush(writer, err) ?: volume_files_create(writer->volume_files, writer->number + 1, err);

	if (fd < 0)
		return fd;

	struct volume *next = volume_new(fd, volume_files_folder(writer->volume_files));
	if (end_volume(writer, TAPE_EOV, err) < 0) {
		volume_free(next);
		volume_files_abandon(writer->volume_files);
		return writer->failure;
	}
	writer->closed_bytes += volume_size(writer->volume);
	writer->closed = writer->volume;
	writer->volume = next;
	free(writer->path);
	writer->path = volume_path(writer->first_path, ++writer->number);
	tape_writer_forget(writer);
	writer->last_id = 0;
	begin_volume(writer);
	carried_records_repeat(&writer->carried_records, writer);
	return tape_writer_flush(writer, err);
}

int tape_writer_close(struct tape_writer *writer, struct error *err)
{
	if (end_volume(writer, TAPE_EOF, err) == 0)
		check_written(writer, volume_await_sync(writer->volume));
	return tape_writer_check(writer, err);
}

void tape_writer_forget(struct tape_writer *writer)
{
	map_clear(&writer->ids);
	writer->definition_memory = 0;
	writer->era++;
}

uint64_t tape_writer_era(const struct tape_writer *writer)
{
	return writer->era;
}

const uint64_t *tape_writer_era_at(const struct tape_writer *writer)
{
	return &writer->era;
}

struct tape_writer_status tape_writer_status(const struct tape_writer *writer)
{
	return (struct tape_writer_status){
		.path = writer->path,
		.volume = writer->number,
		.volume_bytes = volume_size(writer->volume),
		.total_bytes = writer->closed_bytes + volume_size(writer->volume),
		.closing_bytes = volume_closing_size(writer->volume),
		.events = writer->event_count,
		.definition_memory = writer->definition_memory,
	};
}

static void free_texts(struct record_run *run)
{
	const struct record_schema *schema = record_schema(RECORD_RUN);

	for (const struct field_schema *field = schema->fields; field < schema->fields + schema->field_count; field++)
		if (field->kind == KIND_TEXT)
			cleanup_free((char *)run + field->offset);
}

void tape_writer_free(struct tape_writer *writer)
{
	if (!writer)
		return;
	volume_free(writer->volume);
	volume_free(writer->closed);
	volume_files_free(writer->volume_files);
	batch_free(writer->definitions);
	batch_free(writer->events);
	map_clear(&writer->ids);
	carried_records_clear(&writer->carried_records);
	free_texts(&writer->run);
	free(writer->first_path);
	free(writer->path);
	free(writer);
}
