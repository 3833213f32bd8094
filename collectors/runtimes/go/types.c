/* Reads descriptors from the file. What cannot be read counts as zero. */
#include "collectors/runtimes/go/types.h"

#include "collectors/runtimes/go/code.h"

#include <string.h>

#define KIND_MASK 31
#define KIND_POINTER 22
#define KIND_STRUCT 25
#define MOST_FIELDS 256
#define LONGEST_NAME 62

struct descriptor {
	uint8_t sizes_and_flags[23], kind;
	uint64_t functions_and_names[3];
	uint64_t target; /* of a pointer */
	uint64_t fields, field_count;
};

struct field {
	uint64_t name, type, offset;
};

static bool read_descriptor(const struct image *image, uint64_t type, unsigned kind, struct descriptor *descriptor)
{
	return type && image_read(image, type, descriptor, sizeof *descriptor) == sizeof *descriptor &&
	       (descriptor->kind & KIND_MASK) == kind;
}

static bool is_named(const struct image *image, uint64_t address, const char *name)
{
	struct {
		uint8_t flags, length;
		char text[LONGEST_NAME];
	} found = {0};

	image_read(image, address, &found, sizeof found);
	return found.length == strlen(name) && found.length <= LONGEST_NAME && !memcmp(found.text, name, found.length);
}

struct go_field go_type_field(const struct image *image, uint64_t type, const char *name)
{
	struct descriptor descriptor;
	struct field field;

	if (!read_descriptor(image, type, KIND_STRUCT, &descriptor) || descriptor.field_count > MOST_FIELDS)
		return (struct go_field){0};
	for (uint64_t i = 0; i < descriptor.field_count; i++)
		if (image_read(image, descriptor.fields + i * sizeof field, &field, sizeof field) == sizeof field &&
		    is_named(image, field.name, name))
			return (struct go_field){field.type, field.offset};
	return (struct go_field){0};
}

uint64_t go_type_target(const struct image *image, uint64_t type)
{
	struct descriptor descriptor;

	return read_descriptor(image, type, KIND_POINTER, &descriptor) ? descriptor.target : 0;
}

uint64_t go_type_made_by(const struct image *image, const struct go_table *table, const char *allocator,
			 const char *field)
{
	struct go_function function;

	if (!go_table_find(table, allocator, &function))
		return 0;
	const struct go_references references = go_code_references(image, &function);

	for (size_t i = 0; i < references.count; i++)
		if (go_type_field(image, references.items[i], field).type)
			return references.items[i];
	return 0;
}
