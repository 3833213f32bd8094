/* The table of record types, generated from the lists in records.h. */
#include "formats/tape/schema.h"

#include "formats/base/memory.h"

/* A field's macro is not told its record, so each table stands in a function where `body` names the struct. */
#define FIELD_ROW(kind, name) {#name, KIND_##kind, offsetof(body, name)},
#define SCHEMA_CASE(number, NAME, name)                                                                                \
	case RECORD_##NAME: {                                                                                          \
		typedef struct record_##name body;                                                                     \
		static const struct field_schema fields[] = {RECORD_FIELDS_##name(FIELD_ROW)};                         \
		static const struct record_schema schema = {#name, sizeof(body), ARRAY_SIZE(fields), fields};          \
		return &schema;                                                                                        \
	}

const struct record_schema *record_schema(unsigned type)
{
	switch (type) {
		RECORD_TYPES(SCHEMA_CASE)
	default:
		return NULL;
	}
}
