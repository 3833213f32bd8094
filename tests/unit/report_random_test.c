/* Tapes that are well formed but make no sense must still give every table, with no crash and no hang. */
#include "formats/base/memory.h"
#include "formats/tape/schema.h"
#include "tests/unit/report_fixture.h"

#define TAPES 12
#define RECORDS 1500
#define LIST_ITEMS 7

static uint64_t awkward_number(unsigned *seed)
{
	static const uint64_t edges[] = {0, 1, UINT32_MAX, INT64_MAX, UINT64_C(1) << 63, UINT64_MAX - 1, UINT64_MAX};
	unsigned lot = rand_r(seed) % 16;

	if (lot < ARRAY_SIZE(edges))
		return edges[lot];
	return lot % 2 ? rand_r(seed) % 6 : rand_r(seed);
}

static void fill_field(const struct field_schema *field, void *body, uint64_t *list, unsigned *seed)
{
	if (field->kind == KIND_TEXT) {
		field_set_text(field, body, rand_r(seed) % 2 ? "text" : "");
	} else if (field->kind == KIND_LIST) {
		for (size_t i = 0; i < LIST_ITEMS; i++)
			list[i] = awkward_number(seed);
		field_set_list(field, body, (struct tape_list){list, rand_r(seed) % LIST_ITEMS});
	} else if (field->kind == KIND_TIME && rand_r(seed) % 50) {
		field_set_number(field, body, START + rand_r(seed));
	} else {
		field_set_number(field, body,
				 field->kind == KIND_ID ? (uint64_t)rand_r(seed) % 60 : awkward_number(seed));
	}
}

/* One of the types that txreport's own analyses read, and most often an entry, so that there is a tail to explain. */
static void write_random_record(unsigned *seed)
{
	unsigned type = rand_r(seed) % 2 ? RECORD_ENTRY : rand_r(seed) % (RECORD_DELAY + 1);
	const struct record_schema *schema = record_schema(type);
	struct record record = {0};
	uint64_t list[LIST_ITEMS];

	if (!schema || type == RECORD_RUN)
		return;
	for (size_t i = 0; i < schema->field_count; i++)
		fill_field(&schema->fields[i], &record.string, list, seed);
	if (type == RECORD_ENTRY) {
		record.entry.context = REQUEST("GET");
		record.entry.flags &= rand_r(seed) % 4 ? 0 : UINT64_MAX;
	}
	if (record_is_event(type) || type == RECORD_NAME)
		tape_write(script_writer(), type, &record.string);
	else
		tape_define(script_writer(), type, &record.string, NULL);
}

REPORT_TEST(senseless_records_give_tables_all_the_same)
{
	for (unsigned tape = 0; tape < TAPES; tape++) {
		unsigned seed = tape;

		script_begin((struct plot){.analyses = "ei,ea,ma,rc"});
		script_stack("main libc:read kernel:copy");
		for (unsigned i = 0; i < RECORDS; i++)
			write_random_record(&seed);
		script_end();

		CU_ASSERT_EQUAL(TXREPORT("t.rta")->status, 0);
		CU_ASSERT(json_array_size(json_object_get(parse_rows(TXREPORT("t.rta", "--format", "json")),
							  "rc.entries")) > 0);
		CU_ASSERT_EQUAL(TXREPORT("--baseline", "t.rta", "t.rta")->status, 0);
	}
}
