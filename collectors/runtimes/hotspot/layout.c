/* Matches the rows of gHotSpotVMStructs and gHotSpotVMTypes with the ones that txprof needs. */
#include "collectors/runtimes/hotspot/layout.h"

#include "collectors/runtimes/runtime.h"

#include <string.h>

#define MOST_ROWS 4096
#define ROW_BYTES 128
#define NAME_BYTES 64

static const struct wanted {
	const char *names;
	size_t member;
	bool required;
} wanted[] = {
#define ROW(name, required, names) {names, offsetof(struct hotspot_layout, name), required},
	HOTSPOT_LAYOUT(ROW)
#undef ROW
};

bool hotspot_tables_find(struct image *image, struct hotspot_tables *tables)
{
	const struct runtime_file file = {.image = image};
	const struct {
		const char *name;
		uint64_t *address;
	} exports[] = {
		{"gHotSpotVMStructs", &tables->fields.rows},
		{"gHotSpotVMStructEntryArrayStride", &tables->fields.stride},
		{"gHotSpotVMStructEntryTypeNameOffset", &tables->fields.type},
		{"gHotSpotVMStructEntryFieldNameOffset", &tables->fields.field},
		{"gHotSpotVMStructEntryIsStaticOffset", &tables->fields.is_static},
		{"gHotSpotVMStructEntryOffsetOffset", &tables->fields.value},
		{"gHotSpotVMStructEntryAddressOffset", &tables->fields.address},
		{"gHotSpotVMTypes", &tables->types.rows},
		{"gHotSpotVMTypeEntryArrayStride", &tables->types.stride},
		{"gHotSpotVMTypeEntryTypeNameOffset", &tables->types.type},
		{"gHotSpotVMTypeEntrySizeOffset", &tables->types.value},
	};

	for (size_t i = 0; i < ARRAY_SIZE(exports); i++)
		if (!runtime_file_exports(&file, exports[i].name, exports[i].address, NULL))
			return false;
	return true;
}

static uint64_t variable(struct target *target, uint64_t address)
{
	return address ? target_word(target, target->bias + address) : 0;
}

static uint64_t column(const unsigned char *row, uint64_t offset)
{
	uint64_t value = 0;

	if (offset <= ROW_BYTES - sizeof value)
		memcpy(&value, row + offset, sizeof value);
	return value;
}

static void take_row(struct hotspot_layout *layout, bool *found, const char *name, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (strstr(wanted[i].names, name)) {
			memcpy((char *)layout + wanted[i].member, &value, sizeof value);
			found[i] = true;
		}
	}
}

static void read_table(struct target *target, const struct hotspot_table *exported, struct hotspot_layout *layout,
		       bool *found)
{
	const struct hotspot_table table = {
		.rows = variable(target, exported->rows),
		.stride = variable(target, exported->stride),
		.type = variable(target, exported->type),
		.field = variable(target, exported->field),
		.is_static = variable(target, exported->is_static),
		.value = variable(target, exported->value),
		.address = variable(target, exported->address),
	};
	unsigned char row[ROW_BYTES] = {0};
	char type[NAME_BYTES], field[NAME_BYTES] = "", name[2 * NAME_BYTES + 4];

	for (size_t i = 0; i < MOST_ROWS && table.stride && table.stride <= ROW_BYTES; i++) {
		if (!target_read(target, table.rows + i * table.stride, row, table.stride) ||
		    !target_text(target, column(row, table.type), type, sizeof type))
			return;
		if (exported->field)
			target_text(target, column(row, table.field), field, sizeof field);
		snprintf(name, sizeof name, "|%s%s%s|", type, exported->field ? "::" : "", field);

		const bool is_static = exported->is_static && (uint32_t)column(row, table.is_static);
		take_row(layout, found, name, column(row, is_static ? table.address : table.value));
	}
}

void hotspot_layout_read(struct target *target, const struct hotspot_tables *tables, struct hotspot_layout *layout)
{
	bool found[ARRAY_SIZE(wanted)] = {0};

	*layout = (struct hotspot_layout){0};
	read_table(target, &tables->fields, layout, found);
	read_table(target, &tables->types, layout, found);
	for (size_t i = ARRAY_SIZE(wanted); i--;)
		if (wanted[i].required && !found[i])
			layout->missing = wanted[i].names;
}
