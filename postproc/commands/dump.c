/* --dump: every record as a line of JSON, with its fields as the tape has them. */
#include "formats/tape/schema.h"
#include "postproc/commands/command.h"
#include "postproc/render/data.h"
#include "postproc/report/output.h"

static void write_member(FILE *out, const char *name, struct cell cell)
{
	fprintf(out, ",\"%s\":", name);
	write_json_cell(out, cell);
}

static void write_field(FILE *out, const struct field_schema *field, const void *body)
{
	if (field->kind == KIND_TEXT) {
		write_member(out, field->name, cell_text(field_text(field, body)));
	} else if (field->kind == KIND_LIST) {
		struct tape_list list = field_list(field, body);

		fprintf(out, ",\"%s\":[", field->name);
		for (size_t i = 0; i < list.count; i++) {
			fputs(i ? "," : "", out);
			write_unsigned(out, list.items[i]);
		}
		fputc(']', out);
	} else {
		uint64_t number = field_number(field, body);
		struct cell cell = {.type = field->kind == KIND_SIGNED ? CELL_SIGNED : CELL_COUNT, .number = number};

		write_member(out, field->name, field->kind == KIND_OPTIONAL ? cell_count(number) : cell);
	}
}

static int dump_pass(FILE *out, const struct volume *volume, enum tape_pass pass, struct error *err)
{
	struct record record;
	int result = 0;

	tape_reader_rewind(volume->reader, pass);
	while (!ferror(out) && (result = tape_reader_next(volume->reader, &record, err)) > 0) {
		const struct record_schema *schema = record_schema(record.type);

		fprintf(out, "{\"type\":\"%s\"", schema->name);
		for (size_t i = 0; i < schema->field_count; i++)
			write_field(out, &schema->fields[i], record_body(&record));
		fputs("}\n", out);
	}
	return result < 0 ? result : 0;
}

static int dump_volume(FILE *out, struct volume *volume, struct error *err)
{
	fputs("{\"type\":\"volume\"", out);
	write_member(out, "path", cell_text(volume->path));
	write_member(out, "volume", cell_nonzero_id(volume->condition.volume));
	write_member(out, "format", cell_id(volume->condition.version));
	write_member(out, "whole", cell_flag(volume_is_whole(volume)));
	fputs("}\n", out);

	int result = dump_pass(out, volume, TAPE_DEFINITIONS, err) ?: dump_pass(out, volume, TAPE_EVENTS, err);
	volume->condition = tape_reader_condition(volume->reader);
	return result;
}

int command_dump(struct arguments *arguments)
{
	__attribute__((cleanup(replay_clear))) struct replay replay = {0};
	__attribute__((cleanup(output_abandon))) struct output output = {0};
	struct error err = {0};
	int result = load_tapes(arguments, &replay, &err);

	result = result ?: output_open(&output, arguments->request.output, false, &err);
	vec_for_each (volume, &replay.volumes)
		result = result ?: dump_volume(output.file, volume, &err);
	if (result < 0 || output_close(&output, &err) < 0)
		return error_print(&err, PROGRAM);
	return warn_of_faults(&replay);
}
