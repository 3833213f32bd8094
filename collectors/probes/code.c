/* Answers from the symbols where they can, and from the unwind table in a stripped file. */
#include "collectors/probes/code.h"

#include "formats/elf/go_table.h"

#include <string.h>

#define LARGEST_FUNCTION_BYTES (16 << 20)

struct code code_open(struct image *image, const struct symbols *symbols)
{
	struct code code = {.image = image, .symbols = symbols};

	code.is_go = image_is_go(image);
	code.has_landing_pads = code.is_go || image_has_section(image, ".gcc_except_table");
	extents_read_functions(&code.unwound, image);
	code.rules = frame_rules_open(image);
	return code;
}

void code_close(struct code *code)
{
	frame_rules_free(code->rules);
	free(code->unwound.items);
}

bool is_cold_part(const char *name)
{
	const char *suffix = strstr(name, ".cold");

	return suffix && suffix[strlen(".cold") + strspn(suffix + strlen(".cold"), ".0123456789")] == '\0';
}

enum frame code_frame_at(const struct code *code, uint64_t address)
{
	struct frame_rule *rule = frame_rules_find(code->rules, address);
	enum frame frame = FRAME_UNKNOWN;

	if (rule && rule->count && rule->kind != FRAME_ASSUMED) {
		const struct frame_value *top = &rule->values[0];
		bool bare = !top->expression && !top->load && top->base == REGISTER_SP && top->offset == sizeof address;

		frame = bare ? FRAME_BARE : FRAME_BUILT;
	}
	frame_rule_free(rule);
	return frame;
}

bool code_extent_at(const struct code *code, uint64_t address, struct extent *extent)
{
	const struct symbol *symbol = symbols_at(code->symbols, SYMBOL_FUNCTION, address);
	const struct extent *unwound = extents_find(&code->unwound, address);

	if (symbol && symbol->size)
		*extent = (struct extent){.start = symbol->address, .end = symbol->address + symbol->size};
	else if (unwound)
		*extent = *unwound;
	else
		return false;
	return extent->end - extent->start <= LARGEST_FUNCTION_BYTES;
}
