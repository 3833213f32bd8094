/* Fuzzes all that root reads from other users' programs: headers, symbols, CFI, DWARF, Go's table, notes and code. */
#include "collectors/probes/exits.h"
#include "collectors/probes/marker_notes.h"
#include "formats/elf/debug_file.h"
#include "formats/elf/frame_scan.h"
#include "formats/elf/namer.h"
#include "formats/elf/source.h"
#include "formats/elf/symbols.h"
#include "tests/fuzz/fuzz.h"

#define MOST_FUNCTIONS 24

static struct image *open_input(const uint8_t *data, size_t size)
{
	struct image *image = NULL;
	struct error err;

	image_from_memory(data, size, "input", &image, &err);
	return image;
}

static void read_address(struct image *image, struct frame_rules *rules, struct namer *namer, uint64_t address)
{
	struct code_name name = {0};

	frame_rule_free(frame_rules_find(rules, address));
	frame_rule_free(frame_scan(image, address, address & 1));
	namer_name(namer, address, address & 1, &name);
	REQUIRE(name.inlined.count <= MAX_INLINED_CALLS);
	code_name_clear(&name);
}

static void plan_probes(const struct code *code, uint64_t address)
{
	struct function_code function;
	uint64_t offset;

	if (exits_find(code, address, &function) != NULL)
		return;
	vec_for_each (found, &function.exits)
		REQUIRE(image_offset_of(code->image, found->address, &offset));
	free(function.exits.items);
}

static void count_inlined(struct image *image, uint64_t address)
{
	struct source *source = source_open(image, NULL);
	unsigned places;

	if (source)
		source_count_inlined(source, &address, 1, &places);
	source_free(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(image) image = open_input(data, size);
	char shared_id[2 * BUILD_ID_MAX_BYTES + 1];
	size_t count;

	if (!image)
		return 0;

	AUTO(symbols) symbols = symbols_read(image, NULL);
	AUTO(namer) namer = namer_new(open_input(data, size), NULL, NULL);
	struct frame_rules *rules = frame_rules_open(image);
	struct code code = code_open(image, symbols);
	const struct symbol *functions = symbols_list(symbols, SYMBOL_FUNCTION, &count);

	for (size_t i = 0; i < count; i += 1 + count / MOST_FUNCTIONS) {
		read_address(image, rules, namer, functions[i].address);
		read_address(image, rules, namer, functions[i].address + functions[i].size / 2);
		plan_probes(&code, functions[i].address);
	}
	read_address(image, rules, namer, image_entry(image));
	free(marker_notes_read(image).found.items);
	debug_file_shared_id(image, shared_id);
	count_inlined(image, count ? functions[count / 2].address : 0);
	code_close(&code);
	frame_rules_free(rules);
	return 0;
}
