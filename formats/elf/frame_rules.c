/* Flattens what libdw works out for an address, so that unwinding a frame takes a few additions and loads. */
#include "formats/elf/frame_rules.h"

#include "formats/elf/go_table.h"

#include <dwarf.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_OPERATIONS 256
#define MAX_UNSECTIONED_FILE_BYTES (256 << 20)

struct frame_rules {
	bool is_32bit;
	Dwarf_CFI *eh_frame, *debug_frame;
	struct image *copy; /* of the image, for uses that would spoil it */
	Dwarf *dwarf;
	struct go_table *go;
};

struct frame_rule *frame_rule_new(enum frame_kind kind, const struct frame_value *values, unsigned count)
{
	struct frame_rule *rule = xcalloc(1, sizeof *rule + count * sizeof *values);

	rule->kind = kind;
	rule->count = count;
	for (unsigned i = 0; i < count; i++)
		rule->values[i] = values[i];
	return rule;
}

void frame_rule_free(struct frame_rule *rule)
{
	for (unsigned i = 0; rule && i < rule->count; i++)
		free(rule->values[i].expression);
	free(rule);
}

static bool is_debug_frame(const char *section)
{
	return strcmp(section, ".debug_frame") == 0;
}

static struct image *copy_of(struct frame_rules *rules, const struct image *image)
{
	struct error ignored;

	if (!rules->copy)
		image_from_fd(image_fd(image), "", &rules->copy, &ignored);
	return rules->copy;
}

/* With no section to go by, libdw reads the whole file, and libelf then leaks the sections that were read before. */
static Dwarf_CFI *open_eh_frame(struct frame_rules *rules, struct image *image)
{
	struct stat status;

	if (image_section(image, ".eh_frame").bytes)
		return dwarf_getcfi_elf(image_elf(image));
	if (!image_find_segment(image, PT_GNU_EH_FRAME) || fstat(image_fd(image), &status) ||
	    status.st_size > MAX_UNSECTIONED_FILE_BYTES || !copy_of(rules, image) ||
	    !elf_rawfile(image_elf(rules->copy), NULL))
		return NULL;
	return dwarf_getcfi_elf(image_elf(rules->copy));
}

struct frame_rules *frame_rules_open(struct image *image)
{
	struct frame_rules *rules = xcalloc(1, sizeof *rules);

	rules->is_32bit = image_is_32bit(image);
	rules->go = go_table_open(image);
	rules->eh_frame = open_eh_frame(rules, image);
	if (!rules->go && image_has_section(image, ".debug_frame") && copy_of(rules, image)) {
		rules->dwarf = image_open_dwarf(rules->copy, is_debug_frame);
		rules->debug_frame = dwarf_getcfi(rules->dwarf);
	}
	return rules;
}

/* Takes an operation that pushes a register plus an offset. */
static bool flatten_base(const Dwarf_Op *operation, bool is_32bit, struct frame_value *value, int64_t *offset)
{
	if (operation->atom == DW_OP_call_frame_cfa) {
		value->base = REGISTER_CFA;
	} else if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31) {
		value->base = register_from_dwarf(operation->atom - DW_OP_breg0, is_32bit);
		*offset = (int64_t)operation->number;
	} else if (operation->atom == DW_OP_bregx || operation->atom == DW_OP_regx) {
		value->base = register_from_dwarf(operation->number, is_32bit);
		value->load &= operation->atom == DW_OP_bregx;
		*offset = operation->atom == DW_OP_bregx ? (int64_t)operation->number2 : 0;
	} else {
		return false;
	}
	return true;
}

static struct frame_value flatten(const Dwarf_Op *operations, size_t count, unsigned target, bool is_32bit)
{
	struct frame_value value = {.target = target, .base = REGISTER_NONE, .load = target != REGISTER_CFA};
	int64_t offset = 0;

	if (operations[count - 1].atom == DW_OP_stack_value) {
		value.load = false;
		count--;
	}
	bool plus = count == 2 && operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_plus_uconst;
	if ((count == 1 || plus) && flatten_base(operations, is_32bit, &value, &offset)) {
		offset = plus ? (int64_t)operations[1].number : offset;
		value.offset = (int32_t)offset;
		if (value.offset != offset)
			value.base = REGISTER_NONE;
	} else if (count <= MAX_OPERATIONS) {
		value.expression = xcalloc(1, sizeof *value.expression + count * sizeof *operations);
		value.expression->count = count;
		memcpy(value.expression->operations, operations, count * sizeof *operations);
	}
	return value;
}

static struct frame_rule *rule_from_cfi(Dwarf_CFI *cfi, uint64_t address, bool is_32bit)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct frame_value values[REGISTER_COUNT + 1];
	Dwarf_Op memory[3], *operations;
	size_t count;
	bool signal;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return NULL;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &signal);
	if (return_column < 0 || register_from_dwarf((uint64_t)return_column, is_32bit) != REGISTER_IP ||
	    dwarf_frame_register(frame, return_column, memory, &operations, &count))
		return NULL;
	if (!count) /* "undefined" ends the stack; "same value" leads nowhere */
		return operations ? frame_rule_new(FRAME_OUTERMOST, NULL, 0) : NULL;
	if (dwarf_frame_cfa(frame, &operations, &count) || !count)
		return NULL;

	unsigned used = 0;
	values[used++] = flatten(operations, count, REGISTER_CFA, is_32bit);
	/* An undefined register is taken as unchanged: libdw calls rbx undefined wherever the CFI is silent on it. */
	for (int column = 0; column <= return_column; column++) {
		if (dwarf_frame_register(frame, column, memory, &operations, &count) || !count)
			continue;
		struct frame_value value = flatten(operations, count, register_from_dwarf(column, is_32bit), is_32bit);
		if (value.target != REGISTER_SP || value.base != REGISTER_CFA || value.offset || value.load)
			values[used++] = value;
	}
	return frame_rule_new(signal ? FRAME_SIGNAL : FRAME_CALLED, values, used);
}

static bool parks_goroutine(const char *function)
{
	return !strcmp(function, "runtime.systemstack") || !strcmp(function, "runtime.morestack") ||
	       !strcmp(function, "runtime.asmcgocall");
}

/* These call the vDSO on the thread's own stack, and their frame pointer stays on the goroutine's. */
static bool calls_vdso(const char *function)
{
	return !strcmp(function, "runtime.nanotime1") || !strcmp(function, "time.now") ||
	       !strcmp(function, "runtime.vgetrandom1");
}

static struct frame_rule *rule_from_go(const struct go_table *table, const struct go_function *function,
				       uint64_t address)
{
	/* mcall leaves its goroutine for good, and runs the scheduler from the top of the thread's own stack. */
	if (function->outermost || !strcmp(function->name, "runtime.mcall"))
		return frame_rule_new(FRAME_OUTERMOST, NULL, 0);
	if (function->moves_stack && parks_goroutine(function->name))
		return frame_rule_new(FRAME_PARKED, NULL, 0);
	/* A call back from C makes a frame that leads to where the goroutine stopped, which no call precedes. */
	const bool calls_back = !strcmp(function->name, "runtime.cgocallback");

	if (function->moves_stack && !calls_vdso(function->name) && !calls_back)
		return frame_rule_new(FRAME_OTHER_STACK, NULL, 0);

	int32_t size = go_table_frame_size(table, function, address);
	if (size < 0 || size > INT32_MAX - 8)
		return NULL;
	/* The frame pointer is set by the time that the frame has more than its saved value. */
	const bool by_pointer = calls_vdso(function->name) && size > 8;
	const struct frame_value values[] = {
		{.target = REGISTER_CFA,
		 .base = by_pointer ? REGISTER_FP : REGISTER_SP,
		 .offset = by_pointer ? 16 : size + 8},
		{.target = REGISTER_IP, .base = REGISTER_CFA, .offset = -8, .load = true},
	};
	return frame_rule_new(by_pointer   ? FRAME_SWITCHED
			      : calls_back ? FRAME_SIGNAL
					   : FRAME_CALLED,
			      values, ARRAY_SIZE(values));
}

struct frame_rule *frame_rules_find(struct frame_rules *rules, uint64_t address)
{
	struct go_function function;
	struct frame_rule *rule = rule_from_cfi(rules->eh_frame, address, rules->is_32bit);

	if (!rule && rules->go && go_table_function_at(rules->go, address, &function))
		return rule_from_go(rules->go, &function, address);
	return rule ?: rule_from_cfi(rules->debug_frame, address, rules->is_32bit);
}

void frame_rules_free(struct frame_rules *rules)
{
	if (!rules)
		return;
	if (rules->eh_frame)
		dwarf_cfi_end(rules->eh_frame);
	dwarf_end(rules->dwarf);
	image_free(rules->copy);
	go_table_free(rules->go);
	free(rules);
}
