/* Describes the record types at run time, for code that treats them all alike. */
#pragma once

#include "formats/tape/records.h"

#include <stdbool.h>

/* The format that this build writes, and the newest that it reads. */
#define TAPE_VERSION 1

/* The writer cuts a longer text to this many bytes, ending in TAPE_CUT_MARK, and a longer list to this many items. */
#define TAPE_TEXT_MAX 8000
#define TAPE_LIST_MAX 2040
#define TAPE_CUT_MARK "...[cut]"

#define TAPE_TYPES 256

enum field_kind {
	KIND_NUMBER,
	KIND_SIGNED,
	KIND_OPTIONAL,
	KIND_TIME,
	KIND_ID,
	KIND_TEXT,
	KIND_LIST,
};

struct field_schema {
	const char *name;
	enum field_kind kind;
	size_t offset; /* in the type's own struct */
};

struct record_schema {
	const char *name;
	size_t size; /* of the type's own struct */
	size_t field_count;
	const struct field_schema *fields;
};

/* NULL for a type that this build does not know. */
const struct record_schema *record_schema(unsigned type);

static inline bool record_is_event(unsigned type)
{
	return type >= RECORD_FIRST_EVENT;
}

/* The type's own struct within `record`, which is what the field functions take. */
static inline const void *record_body(const struct record *record)
{
	return &record->string;
}

/* For every kind but text and list. A SIGNED field comes back in two's complement. */
static inline uint64_t field_number(const struct field_schema *field, const void *body)
{
	const void *at = (const char *)body + field->offset;

	return field->kind == KIND_ID ? *(const uint32_t *)at : *(const uint64_t *)at;
}

/* Never NULL. */
static inline const char *field_text(const struct field_schema *field, const void *body)
{
	const char *text = *(const char *const *)((const char *)body + field->offset);

	return text ? text : "";
}

static inline struct tape_list field_list(const struct field_schema *field, const void *body)
{
	return *(const struct tape_list *)((const char *)body + field->offset);
}

static inline void field_set_number(const struct field_schema *field, void *body, uint64_t value)
{
	void *at = (char *)body + field->offset;

	if (field->kind == KIND_ID)
		*(uint32_t *)at = (uint32_t)value;
	else
		*(uint64_t *)at = value;
}

static inline void field_set_text(const struct field_schema *field, void *body, const char *text)
{
	*(const char **)((char *)body + field->offset) = text;
}

static inline void field_set_list(const struct field_schema *field, void *body, struct tape_list list)
{
	*(struct tape_list *)((char *)body + field->offset) = list;
}
