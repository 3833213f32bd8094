/* Finding a function's exits, on code that is written out here and read back from the test program's own file. */
#include "collectors/probes/exits.h"
#include "tests/system/workloads/probed_x86_64.h"
#include "tests/unit/unit.h"

#include <string.h>

#define FRAMED "push %rbx; .cfi_adjust_cfa_offset 8\n"
#define UNFRAMED "pop %rbx; .cfi_adjust_cfa_offset -8\n"
#define NAMELESS(label, body)                                                                                          \
	__asm__(".pushsection .text\n" label ": .cfi_startproc\n" body "\n.cfi_endproc\n.popsection")

ASM_FUNCTION("vector_first", "vpor %ymm0, %ymm1, %ymm2; ret");
ASM_FUNCTION("flags_first", "pushfq; popfq; ret");
ASM_FUNCTION("skips_lock", "test %edi, %edi; je 1f; lock; 1: incl (%rsi); ret");
ASM_FUNCTION("hides_return", "test %edi, %edi; je 1f + 1; 1: mov $0xc3c3c3c3, %eax; ret");
ASM_FUNCTION("jumps_over_data", "jmp 1f; .byte 0xc3, 0x06; 1: ret");
ASM_FUNCTION("table_in_text", "lea 1f(%rip), %rax; jmp *(%rax, %rdi, 8); 1: .byte 0xc3, 0xc3");
ASM_FUNCTION("undecodable", "nop; .byte 0x06; ret");
ASM_FUNCTION("runs_on", "xor %eax, %eax");
ASM_FUNCTION("never_returns", FRAMED "call plus_one; nop");
ASM_FUNCTION("framed_switch", FRAMED "jmp *%rdi\n" UNFRAMED "ret");
ASM_FUNCTION("stripped_cold", FRAMED "test %edi, %edi; jne .Lstripped\n" UNFRAMED "ret");
NAMELESS(".Lstripped", ".cfi_def_cfa_offset 16\n" UNFRAMED "ret");
ASM_FUNCTION("rejoined_cold", "test %edi, %edi; jne .Laside; .Lrejoin: ret");
NAMELESS(".Laside", "inc %eax; jmp .Lrejoin");

/* "+N" if the probe of the call is N bytes in, then a letter for each exit; or the doubt. */
static void expect(const char *name, const char *expected)
{
	static const char letters[] = {[LEAVE_RETURN] = 'r',
				       [LEAVE_JUMP] = 'j',
				       [LEAVE_AGAIN] = 'a',
				       [LEAVE_JUMP_REGISTER] = 'x',
				       [LEAVE_JUMP_MEMORY] = 'm'};
	static struct code code;
	static struct image *image;
	struct function_code found = {0};
	const struct symbol *symbol;
	const char *doubt;
	char text[32] = "";
	size_t count;

	if (!image) {
		CU_ASSERT_FATAL(image_open("/proc/self/exe", &image, &(struct error){0}) == 0);
		code = code_open(image, symbols_read(image, NULL));
	}
	for (symbol = symbols_list(code.symbols, SYMBOL_FUNCTION, &count); count && strcmp(symbol->name, name) != 0;
	     count--)
		symbol++;
	CU_ASSERT_FATAL(count > 0);
	doubt = exits_find(&code, symbol->address, &found);
	if (!doubt && found.enter != symbol->address)
		snprintf(text, sizeof text, "+%d", (int)(found.enter - symbol->address));
	vec_for_each (exit, &found.exits)
		text[strlen(text)] = letters[exit->exit.kind];
	free(found.exits.items);
	if (doubt ? strlen(expected) < 5 || !strstr(doubt, expected) : strcmp(text, expected) != 0) {
		fprintf(stderr, "%s: %s, not %s\n", name, doubt ? doubt : text, expected);
		CU_FAIL("wrong exits");
	}
}

TEST(returns_and_tail_calls_are_exits)
{
	expect("plus_one", "r");
	expect("by_jump", "j");
	expect("by_condition", "jr");
	expect("by_register", "x");
	expect("by_memory", "m");
	expect("by_looping", "ar");
	expect("never_returns", "");
}

TEST(an_indirect_jump_inside_a_frame_is_a_switch_and_its_cases_are_read)
{
	expect("framed_switch", "r");
}

TEST(cold_parts_belong_to_their_function_with_or_without_a_name)
{
	expect("by_cold_part", "rr");
	expect("stripped_cold", "rr");
	expect("rejoined_cold", "r");
}

TEST(the_call_is_probed_past_what_the_kernel_would_mishandle)
{
	expect("locked_first", "+4r");
	expect("vector_first", "+4r");
	expect("flags_first", "cannot safely probe");
}

TEST(data_is_never_taken_for_a_return)
{
	expect("holds_data", "r");
	expect("jumps_over_data", "r");
	expect("table_in_text", "may hold data");
	expect("hides_return", "overlap");
	expect("skips_lock", "r");
}

TEST(code_that_makes_no_sense_is_left_alone)
{
	expect("undecodable", "do not decode");
	expect("runs_on", "runs on");
}
