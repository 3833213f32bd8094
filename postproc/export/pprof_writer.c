/* Numbers what samples refer to, and encodes it. A message's fields may come in any order, so nothing is held back. */
#include "postproc/export/pprof_writer.h"

#include "postproc/analyses/tally.h"
#include "postproc/export/gzip.h"
#include "postproc/export/protobuf.h"
#include "postproc/render/width.h"

#include <string.h>

/* The fields of profile.proto's messages. */
/* clang-format off */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION, PROFILE_STRING,
	PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE,
	TYPE_NAME = 1, TYPE_UNIT,
	SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL,
	LABEL_KEY = 1, LABEL_TEXT,
	MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES,
	MAPPING_HAS_LINES, MAPPING_HAS_INLINED,
	LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE,
	LINE_FUNCTION = 1, LINE_NUMBER,
	FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4,
};
/* clang-format on */

struct pprof_writer {
	struct gzip *gzip;
	protobuf profile; /* whole fields that are not yet compressed */
	size_t type_count;
	struct map strings, mappings, functions, locations; /* to their numbers */
};

static void flush(struct pprof_writer *writer)
{
	gzip_write(writer->gzip, writer->profile.items, writer->profile.count);
	writer->profile.count = 0;
}

static uint64_t string_index(struct pprof_writer *writer, const char *text)
{
	bool added;
	uint64_t *index = map_get(&writer->strings, text ?: "", text ? strlen(text) : 0, sizeof *index, &added);

	if (added) {
		/* Strings must be UTF-8, and pprof prints them on terminals as they are. */
		AUTO_FREE char *escaped = text_escaped(map_key(index));

		*index = map_count(&writer->strings) - 1;
		protobuf_text(&writer->profile, PROFILE_STRING, escaped);
	}
	return *index;
}

/* Numbers keys from 1, and says whether this one is new. */
static bool assign_id(struct map *ids, struct tally_key key, uint64_t *id)
{
	struct tally *tally = tally_get(ids, key, sizeof *tally);
	bool added = tally->count == 0;

	if (added)
		tally->count = map_count(ids);
	*id = tally->count;
	return added;
}

/* Addresses are displacements, and a mapping of the whole address space tells pprof to take them as they are. */
static uint64_t mapping_id(struct pprof_writer *writer, const struct module *module)
{
	AUTO_PROTOBUF mapping = {0};
	uint64_t id;

	if (!assign_id(&writer->mappings, KEY(module), &id))
		return id;
	protobuf_number(&mapping, MAPPING_ID, id);
	protobuf_number(&mapping, MAPPING_LIMIT, UINT64_MAX);
	protobuf_number(&mapping, MAPPING_FILE, string_index(writer, module->path ?: module->name));
	protobuf_number(&mapping, MAPPING_BUILD_ID, string_index(writer, module->build_id));
	/* Without these pprof would name the code anew, from whatever file has that path where it runs. */
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		protobuf_number(&mapping, field, true);
	protobuf_embed(&writer->profile, PROFILE_MAPPING, &mapping);
	return id;
}

static uint64_t function_id(struct pprof_writer *writer, const char *name, const char *file)
{
	AUTO_PROTOBUF function = {0};
	uint64_t id;

	if (!assign_id(&writer->functions, KEY(name, file), &id))
		return id;
	protobuf_number(&function, FUNCTION_ID, id);
	protobuf_number(&function, FUNCTION_NAME, string_index(writer, name));
	protobuf_number(&function, FUNCTION_FILE, string_index(writer, file));
	protobuf_embed(&writer->profile, PROFILE_FUNCTION, &function);
	return id;
}

static void add_line(struct pprof_writer *writer, protobuf *location, const char *name, const char *file,
		     uint64_t number)
{
	AUTO_PROTOBUF line = {0};

	protobuf_number(&line, LINE_FUNCTION, function_id(writer, name, file));
	protobuf_number(&line, LINE_NUMBER, number);
	protobuf_embed(location, LOCATION_LINE, &line);
}

/* With NULL, that of the root of cut stacks. */
static uint64_t location_id(struct pprof_writer *writer, const struct frame *frame)
{
	AUTO_PROTOBUF location = {0};
	uint64_t id;

	if (!assign_id(&writer->locations, KEY(frame), &id))
		return id;
	protobuf_number(&location, LOCATION_ID, id);
	if (frame) {
		protobuf_number(&location, LOCATION_MAPPING, mapping_id(writer, frame->module));
		if (frame->displacement != TAPE_UNKNOWN)
			protobuf_number(&location, LOCATION_ADDRESS, frame->displacement);
		for (size_t i = 0; i <= frame->inlined_count; i++) {
			const struct source_line *source = i < frame->inlined_count ? &frame->inlined[i] : &frame->real;

			add_line(writer, &location, source->function->name, source->file, source->line);
		}
	} else {
		add_line(writer, &location, STACK_CUT_MARK, NULL, 0);
	}
	protobuf_embed(&writer->profile, PROFILE_LOCATION, &location);
	return id;
}

struct pprof_writer *pprof_begin(FILE *out)
{
	struct pprof_writer *writer = xcalloc(1, sizeof *writer);

	writer->gzip = gzip_begin(out);
	string_index(writer, ""); /* the format wants it first */
	return writer;
}

void pprof_add_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	AUTO_PROTOBUF type = {0};

	protobuf_number(&type, TYPE_NAME, string_index(writer, name));
	protobuf_number(&type, TYPE_UNIT, string_index(writer, unit));
	protobuf_embed(&writer->profile, PROFILE_SAMPLE_TYPE, &type);
	if (writer->type_count++ == 0)
		protobuf_number(&writer->profile, PROFILE_DEFAULT_TYPE, string_index(writer, name));
}

void pprof_set_program(struct pprof_writer *writer, const struct module *module)
{
	mapping_id(writer, module);
}

void pprof_add_sample(struct pprof_writer *writer, const struct stack *stack, const uint64_t *values,
		      const struct pprof_label *labels, size_t label_count)
{
	AUTO_PROTOBUF sample = {0};
	AUTO_PROTOBUF field = {0};
	bool cut = stack->cut;

	for (const struct stack *at = stack; at; at = at->caller)
		protobuf_varint(&field, location_id(writer, at->frame));
	if (cut)
		protobuf_varint(&field, location_id(writer, NULL));
	protobuf_embed(&sample, SAMPLE_LOCATIONS, &field);

	for (size_t i = 0; i < writer->type_count; i++)
		protobuf_varint(&field, values[i]);
	protobuf_embed(&sample, SAMPLE_VALUES, &field);

	for (size_t i = 0; i < label_count; i++) {
		if (!labels[i].text)
			continue;
		protobuf_number(&field, LABEL_KEY, string_index(writer, labels[i].key));
		protobuf_number(&field, LABEL_TEXT, string_index(writer, labels[i].text));
		protobuf_embed(&sample, SAMPLE_LABEL, &field);
	}
	protobuf_embed(&writer->profile, PROFILE_SAMPLE, &sample);
	flush(writer);
}

void pprof_add_comment(struct pprof_writer *writer, const char *text)
{
	protobuf_number(&writer->profile, PROFILE_COMMENT, string_index(writer, text));
}

void pprof_end(struct pprof_writer *writer, uint64_t date, uint64_t duration_ns)
{
	protobuf_number(&writer->profile, PROFILE_TIME, date);
	protobuf_number(&writer->profile, PROFILE_DURATION, duration_ns);
	flush(writer);
	gzip_end(writer->gzip);
	map_clear(&writer->strings);
	map_clear(&writer->mappings);
	map_clear(&writer->functions);
	map_clear(&writer->locations);
	free(writer->profile.items);
	free(writer);
}
