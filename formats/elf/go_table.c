/* Reads Go's function table. Every offset in it is checked, and one out of range reads as zero or no text. */
#include "formats/elf/go_table.h"

#include <string.h>

/* The first word: the format, and the sizes of x86-64's shortest instruction and of its pointers. */
#define MAGIC_1_18 UINT64_C(0x08010000fffffff0)
#define MAGIC_1_20 UINT64_C(0x08010000fffffff1)

enum header_word { /* 8 bytes each, after the magic and sizes */
	HEADER_FUNCTION_COUNT = 1,
	HEADER_TEXT = 3,
	HEADER_NAMES,
	HEADER_UNITS,
	HEADER_FILES,
	HEADER_VALUES,
	HEADER_FUNCTIONS,
};

enum function_field { /* byte offsets */
	FUNCTION_NAME = 4,
	FUNCTION_FRAME_SIZES = 16,
	FUNCTION_FILES = 20,
	FUNCTION_LINES = 24,
	FUNCTION_TABLE_COUNT = 28,
	FUNCTION_UNIT = 32,
};

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define INLINE_INDEX_TABLE 2
#define INLINE_TREE_DATA 3
#define MODULE_TEXT_WORD 22
#define MODULE_TYPES_WORD 37 /* from Go 1.20 */
#define WORDS_ADDED_IN_1_27 3

/* What differs between the two formats. */
struct layout {
	unsigned flags;				    /* offset in a function of: kind, flags, padding, count of data */
	unsigned call_size, call_name, call_parent; /* of an entry in the inline tree */
	unsigned module_data_word; /* where the runtime's module record has the base of function data */
};

static const struct layout layout_1_18 = {36, 20, 12, 16, 38}, layout_1_20 = {40, 16, 4, 8, 40};

struct go_table {
	struct image *image;
	struct image_section section;
	const struct layout *layout;
	uint64_t count, text, names, units, files, values, functions;
	uint64_t function_data; /* 0 if unknown */
};

static uint64_t number_at(const struct image_section *section, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	if (offset < section->size && size <= section->size - offset)
		memcpy(&value, section->bytes + offset, size);
	return value;
}

static uint32_t word_at(const struct go_table *table, uint64_t offset)
{
	return (uint32_t)number_at(&table->section, offset, 4);
}

static const char *text_at(const struct go_table *table, uint64_t offset)
{
	if (offset >= table->section.size || !memchr(table->section.bytes + offset, 0, table->section.size - offset))
		return NULL;
	return (const char *)table->section.bytes + offset;
}

/* Go 1.27 kept the table's magic. Its module record has a length where the end of the type descriptors was. */
static unsigned added_words(const struct go_table *table, const struct image_section *data, uint64_t record)
{
	uint64_t types = record + 8 * MODULE_TYPES_WORD;

	if (table->layout == &layout_1_20 && number_at(data, types + 8, 8) < number_at(data, types, 8))
		return WORDS_ADDED_IN_1_27;
	return 0;
}

/* The runtime's record of the module begins with the addresses of the table and of its names. */
static void read_module_record(struct go_table *table, const char *section_name)
{
	struct image_section data = image_section(table->image, section_name);

	for (uint64_t at = 0; at < data.size && !table->function_data; at += 8) {
		if (number_at(&data, at, 8) != table->section.address ||
		    number_at(&data, at + 8, 8) != table->section.address + table->names)
			continue;
		table->text = number_at(&data, at + 8 * MODULE_TEXT_WORD, 8);
		table->function_data =
			number_at(&data, at + 8 * (table->layout->module_data_word + added_words(table, &data, at)), 8);
	}
}

/* Reads a table that begins `section`, if one does. */
static struct go_table *read_table(struct image *image, struct image_section section)
{
	uint64_t magic = number_at(&section, 0, 8);

	if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
		return NULL;

	AUTO(go_table) table = xcalloc(1, sizeof *table);
	*table = (struct go_table){
		.image = image,
		.section = section,
		.layout = magic == MAGIC_1_18 ? &layout_1_18 : &layout_1_20,
		.count = number_at(&section, 8 * HEADER_FUNCTION_COUNT, 8),
		.text = number_at(&section, 8 * HEADER_TEXT, 8),
		.names = number_at(&section, 8 * HEADER_NAMES, 8),
		.units = number_at(&section, 8 * HEADER_UNITS, 8),
		.files = number_at(&section, 8 * HEADER_FILES, 8),
		.values = number_at(&section, 8 * HEADER_VALUES, 8),
		.functions = number_at(&section, 8 * HEADER_FUNCTIONS, 8),
	};
	read_module_record(table, ".go.module");
	read_module_record(table, ".noptrdata");
	return table->text && table->count <= section.size / 8 ? TAKE(table) : NULL;
}

bool image_is_go(const struct image *image)
{
	return image_has_section(image, ".go.buildinfo");
}

/* In a position-independent program, the system's linker merges the table's section into a larger one. */
static struct go_table *search_for_table(struct image *image)
{
	struct image_section data = image_section(image, ".data.rel.ro");
	struct go_table *table = NULL;

	for (uint64_t at = 0; !table && at < data.size; at += 8)
		table = read_table(image, (struct image_section){data.address + at, data.size - at, data.bytes + at});
	return table;
}

struct go_table *go_table_open(struct image *image)
{
	return read_table(image, image_section(image, ".gopclntab"))
		?: read_table(image, image_section(image, ".data.rel.ro.gopclntab"))
		?: image_is_go(image) ? search_for_table(image) : NULL;
}

size_t go_table_count(const struct go_table *table)
{
	return table->count;
}

static uint64_t entry_of(const struct go_table *table, size_t index)
{
	return table->text + word_at(table, table->functions + 8 * index);
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
	uint64_t record = table->functions + word_at(table, table->functions + 8 * index + 4);
	uint64_t flags = number_at(&table->section, record + table->layout->flags + 1, 1);
	uint64_t start = entry_of(table, index), end = entry_of(table, index + 1);

	*function = (struct go_function){
		.address = start,
		.size = end - start,
		.name = text_at(table, table->names + word_at(table, record + FUNCTION_NAME)),
		.outermost = flags & FLAG_TOP_FRAME,
		.moves_stack = flags & FLAG_WRITES_SP,
		.record = record,
	};
	return function->name && start < end;
}

bool go_table_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (entry_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && go_table_function(table, low - 1, function) && address - function->address < function->size;
}

bool go_table_find(const struct go_table *table, const char *name, struct go_function *function)
{
	struct go_function found;

	*function = (struct go_function){0};
	/* A wrapper for the other calling convention has the same name, and is the smaller. */
	for (size_t i = 0; i < table->count; i++)
		if (go_table_function(table, i, &found) && found.size > function->size && !strcmp(found.name, name))
			*function = found;
	return function->size;
}

static uint32_t read_varint(const struct go_table *table, uint64_t *at)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint32_t byte = (uint32_t)number_at(&table->section, (*at)++, 1);
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/* `field` points to pairs of a change in the value, which starts at -1, and the bytes of code that it holds for. */
static int32_t value_at(const struct go_table *table, const struct go_function *function, uint64_t field,
			uint64_t address)
{
	uint32_t offset = word_at(table, function->record + field), value = UINT32_MAX;
	uint64_t at = table->values + offset, end = function->address;

	for (bool first = true; offset; first = false) {
		uint32_t change = read_varint(table, &at);
		if (!change && !first)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += read_varint(table, &at);
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	return value_at(table, function, FUNCTION_FRAME_SIZES, address);
}

static struct go_place place_at(const struct go_table *table, const struct go_function *function, uint64_t address)
{
	int32_t file = value_at(table, function, FUNCTION_FILES, address);
	int32_t line = value_at(table, function, FUNCTION_LINES, address);
	uint64_t unit = word_at(table, function->record + FUNCTION_UNIT);

	if (file < 0 || line < 0)
		return (struct go_place){0};
	return (struct go_place){
		.file = text_at(table, table->files + word_at(table, table->units + 4 * (unit + (uint64_t)file))),
		.line = (unsigned)line,
	};
}

/* Names the inlined call `index`, and moves `address` to an instruction that has the line of the call. */
static const char *leave_inlined_call(const struct go_table *table, const struct go_function *function, int32_t index,
				      uint64_t *address)
{
	const struct layout *layout = table->layout;
	uint64_t tables = function->record + layout->flags + 4;
	uint64_t data = tables + 4 * (uint64_t)word_at(table, function->record + FUNCTION_TABLE_COUNT);
	uint64_t call = table->function_data + word_at(table, data + 4 * INLINE_TREE_DATA) +
			(uint64_t)index * layout->call_size;
	uint32_t name, parent;

	if (!table->function_data || image_read(table->image, call + layout->call_name, &name, 4) != 4 ||
	    image_read(table->image, call + layout->call_parent, &parent, 4) != 4 || parent >= function->size)
		return NULL;
	*address = function->address + parent;
	return text_at(table, table->names + name);
}

size_t go_table_places(const struct go_table *table, const struct go_function *function, uint64_t address,
		       struct go_place *places, size_t room)
{
	bool inlines = word_at(table, function->record + FUNCTION_TABLE_COUNT) > INLINE_INDEX_TABLE;
	uint64_t indexes = table->layout->flags + 4 + 4 * INLINE_INDEX_TABLE;
	size_t count = 0;
	struct go_place place = place_at(table, function, address);

	for (int32_t index; inlines && (index = value_at(table, function, indexes, address)) >= 0;) {
		place.function = leave_inlined_call(table, function, index, &address);
		if (!place.function || count + 1 == room) {
			place = (struct go_place){0}; /* the line is an inlined function's, and not this one's */
			break;
		}
		places[count++] = place;
		place = place_at(table, function, address);
	}
	place.function = function->name;
	places[count++] = place;
	return count;
}

void go_table_free(struct go_table *table)
{
	free(table);
}
