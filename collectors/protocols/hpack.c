/* Walks a header block, and keeps the entries of the dynamic table that txprof reads. */
#include "collectors/protocols/hpack.h"

#include "formats/base/memory.h"

#include <nghttp2/nghttp2.h>
#include <sys/param.h>

#define ENTRY_OVERHEAD 32   /* what HPACK counts for an entry besides its text */
#define LARGEST_TABLE 65536 /* that common peers use */
#define MOST_KEPT 128
#define LONGEST_KEPT_VALUE 513 /* one more than the longest path */
#define LONGEST_UNNAMED 55     /* a traceparent */
#define LONGEST_NAME 11

/* Tables stay for as long as their connections, so they leave this much for what is held only briefly. */
#define ROOM_TO_LEAVE (8 << 20)

enum first_bits {
	INDEXED = 0x80,
	ADDED = 0x40,
	NEW_SIZE = 0x20,
	HUFFMAN = 0x80, /* of a string */
};

struct hpack_entry {
	struct hpack_entry *older;
	uint32_t number, bytes_before; /* the table's counts before it was added */
	uint16_t length;
	uint8_t kind;
	bool cut;
	char value[];
};

struct string {
	struct span encoded; /* with its length */
	struct span bytes;
};

static enum field_kind kind_of(struct span name)
{
	static const char *const names[] = {
		[FIELD_METHOD] = ":method",	     [FIELD_PATH] = ":path",
		[FIELD_STATUS] = ":status",	     [FIELD_TRACEPARENT] = "traceparent",
		[FIELD_GRPC_STATUS] = "grpc-status",
	};

	for (enum field_kind kind = FIELD_METHOD; kind < ARRAY_SIZE(names); kind++)
		if (span_is(name, names[kind]))
			return kind;
	return FIELD_OTHER;
}

static void prepare(struct hpack_decoder *decoder)
{
	if (decoder->inflater)
		return;
	if (nghttp2_hd_inflate_new(&decoder->inflater))
		out_of_memory();
	for (size_t i = 0; i < HPACK_STATIC_ENTRIES; i++) {
		const nghttp2_nv *entry = nghttp2_hd_inflate_get_table_entry(decoder->inflater, i + 1);

		decoder->static_table[i].kind = kind_of((struct span){(const char *)entry->name, entry->namelen});
		decoder->static_table[i].value = (struct span){(const char *)entry->value, entry->valuelen};
	}
}

void hpack_decoder_clear(struct hpack_decoder *decoder)
{
	if (decoder->inflater)
		nghttp2_hd_inflate_del(TAKE(decoder->inflater));
}

/* The inflater is given the string as the value of a field that it must not keep. */
static bool decode(struct hpack_decoder *decoder, struct string string, struct span *out)
{
	static const uint8_t first_name_not_added = 0x01;
	nghttp2_nv field;
	int flags;

	*out = string.bytes;
	if (!(*string.encoded.text & HUFFMAN))
		return true;
	nghttp2_hd_inflate_end_headers(decoder->inflater);
	if (nghttp2_hd_inflate_hd2(decoder->inflater, &field, &flags, &first_name_not_added, 1, false) < 0 ||
	    nghttp2_hd_inflate_hd2(decoder->inflater, &field, &flags, (const uint8_t *)string.encoded.text,
				   string.encoded.length, true) < 0 ||
	    !(flags & NGHTTP2_HD_INFLATE_EMIT)) {
		hpack_decoder_clear(decoder);
		return false;
	}
	*out = (struct span){field.value ? (const char *)field.value : "", field.valuelen};
	return true;
}

/* Takes a number that begins in the lowest `bits` of a byte. */
static bool take_number(struct span *rest, unsigned bits, uint32_t *number)
{
	uint32_t full = (1U << bits) - 1;
	size_t taken = 1;

	if (!rest->length)
		return false;
	*number = *rest->text & full;
	for (bool more = *number == full; more; taken++) {
		if (taken == rest->length || taken > 4)
			return false;
		*number += (rest->text[taken] & 0x7fU) << 7 * (taken - 1);
		more = rest->text[taken] & 0x80;
	}
	*rest = span_after(*rest, taken);
	return true;
}

static bool take_string(struct span *rest, struct string *string)
{
	struct span start = *rest;
	uint32_t length;

	if (!take_number(rest, 7, &length) || length > rest->length)
		return false;
	string->bytes = (struct span){rest->text, length};
	*rest = span_after(*rest, length);
	string->encoded = (struct span){start.text, start.length - rest->length};
	return true;
}

static void drop_from(struct hpack_entry **link, size_t *room)
{
	while (*link) {
		struct hpack_entry *entry = *link;

		*link = entry->older;
		*room += sizeof *entry + entry->length;
		free(entry);
	}
}

void hpack_table_clear(struct hpack_table *table, size_t *room)
{
	drop_from(&table->kept, room);
	*table = (struct hpack_table){0};
}

/* Drops the entries that the peer must have dropped, and those that are too many. */
static void trim(struct hpack_table *table, size_t *room)
{
	struct hpack_entry **link = &table->kept;
	uint32_t size = table->size ?: LARGEST_TABLE;

	for (unsigned count = 0; *link && count < MOST_KEPT && table->bytes_added - (*link)->bytes_before <= size;
	     count++)
		link = &(*link)->older;
	if (*link)
		table->known = MIN(table->known, table->added - (*link)->number - 1);
	drop_from(link, room);
}

static void add(struct hpack_reader *reader, const struct field *field, size_t encoded_length)
{
	struct hpack_table *table = reader->table;
	size_t size = sizeof *table->kept + field->value.length;
	bool kept = field->kind != FIELD_OTHER;

	if (kept && *reader->room < ROOM_TO_LEAVE + size) {
		drop_from(&table->kept, reader->room);
		table->added++;
		table->known = 0;
		return;
	}
	if (kept) {
		struct hpack_entry *entry = xrealloc(NULL, 1, size);

		*entry = (struct hpack_entry){table->kept,	   table->added, table->bytes_added,
					      field->value.length, field->kind,	 field->cut};
		memcpy(entry->value, field->value.text, field->value.length);
		table->kept = entry;
		*reader->room -= size;
	}
	table->added++;
	table->known += table->known < UINT32_MAX;
	table->bytes_added +=
		ENTRY_OVERHEAD + (kept ? field->value.length : encoded_length / 4); /* 30 bits a byte at most */
	if (kept)
		trim(table, reader->room);
}

static struct field look_up(const struct hpack_reader *reader, uint32_t index)
{
	const struct hpack_table *table = reader->table;

	if (index <= HPACK_STATIC_ENTRIES)
		return reader->decoder->static_table[index - 1];
	uint32_t age = index - HPACK_STATIC_ENTRIES;

	if (age > table->known)
		return (struct field){.kind = FIELD_UNSEEN, .entry = table->added - age};
	for (const struct hpack_entry *entry = table->kept; entry && table->added - entry->number <= age;
	     entry = entry->older)
		if (table->added - entry->number == age)
			return (struct field){entry->kind, {entry->value, entry->length}, .cut = entry->cut};
	return (struct field){.kind = FIELD_OTHER};
}

static bool take_name(struct hpack_reader *reader, unsigned bits, enum field_kind *kind)
{
	struct span name = {"", 0};
	struct string string;
	uint32_t index;

	if (!take_number(&reader->rest, bits, &index))
		return false;
	if (index) {
		*kind = look_up(reader, index).kind;
		*kind = *kind == FIELD_UNSEEN ? FIELD_UNNAMED : *kind;
		return true;
	}
	if (!take_string(&reader->rest, &string) ||
	    (string.bytes.length <= LONGEST_NAME && !decode(reader->decoder, string, &name)))
		return false;
	*kind = kind_of(name);
	return true;
}

static bool take_literal(struct hpack_reader *reader, bool added, struct field *field)
{
	struct string value;

	*field = (struct field){.value = {"", 0}};
	if (!take_name(reader, added ? 6 : 4, &field->kind) || !take_string(&reader->rest, &value))
		return false;
	if (field->kind == FIELD_UNNAMED && value.bytes.length > LONGEST_UNNAMED)
		field->kind = FIELD_OTHER;
	if (field->kind != FIELD_OTHER && !decode(reader->decoder, value, &field->value))
		return false;

	/* A query is not worth its room. */
	const char *query = field->kind == FIELD_PATH ? memchr(field->value.text, '?', field->value.length) : NULL;

	if (query)
		field->value.length = query - field->value.text;
	field->cut = field->value.length > LONGEST_KEPT_VALUE;
	field->value.length = MIN(field->value.length, LONGEST_KEPT_VALUE);
	if (added)
		add(reader, field, value.bytes.length);
	return true;
}

int hpack_next(struct hpack_reader *reader, struct field *field)
{
	uint32_t number;

	prepare(reader->decoder);
	while (reader->rest.length && (*reader->rest.text & (INDEXED | ADDED | NEW_SIZE)) == NEW_SIZE) {
		if (!take_number(&reader->rest, 5, &number))
			return -1;
		reader->table->size = MAX(number, 1);
		trim(reader->table, reader->room);
	}
	if (!reader->rest.length)
		return 0;
	if (!(*reader->rest.text & INDEXED))
		return take_literal(reader, *reader->rest.text & ADDED, field) ? 1 : -1;
	if (!take_number(&reader->rest, 7, &number) || !number)
		return -1;
	*field = look_up(reader, number);
	return 1;
}
