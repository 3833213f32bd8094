/* Unwinds snapshots that the test takes of itself, and made-up ones. */
#include "collectors/stacks/conventions.h"
#include "collectors/stacks/frame_step.h"
#include "collectors/stacks/locator.h"
#include "collectors/stacks/unwinder.h"
#include "formats/base/clock.h"
#include "tests/unit/unit.h"

#include <dwarf.h>
#include <fcntl.h>
#include <signal.h>

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define NAMED __attribute__((noinline))

static struct {
	struct snapshot header;
	uint64_t words[SNAPSHOT_MAX_BYTES / sizeof(uint64_t)];
} taken;
static struct unwinder unwinder;
static struct locator locator;
static struct space *space;

static NAMED void take_snapshot(void)
{
	AUTO_CLOSE int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	__u64 *registers = taken.header.registers;

	taken.header = (struct snapshot){.flags = SNAPSHOT_USER};
	__asm__ volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rsp, %1; mov %%rbp, %2; mov %%rbx, %3"
			 : "=m"(registers[REGISTER_IP]), "=m"(registers[REGISTER_SP]), "=m"(registers[REGISTER_FP]),
			   "=m"(registers[3])
			 :
			 : "rax");
	taken.header.stack_start = registers[REGISTER_SP];
	taken.header.stack_bytes =
		(uint32_t)pread(memory, taken.words, sizeof taken.words, (off_t)registers[REGISTER_SP]);
}

static struct site *find_site(void *context, uint64_t address, bool returned_to)
{
	return locator_site(context, space, monotonic_ns(), address, returned_to);
}

static void begin(void)
{
	struct mapping_reports reports = proc_read_mappings((uint32_t)getpid());
	struct error err;

	locator = (struct locator){0};
	CU_ASSERT_FATAL(naming_start(&locator.modules.naming, &err) == 0);
	space = spaces_get(&locator.spaces, (uint32_t)getpid(), 0);
	spaces_correct(&locator.spaces, space, &reports, monotonic_ns());
	mapping_reports_clear(&reports);
}

static void end(void)
{
	locator_clear(&locator);
	naming_free(locator.modules.naming);
	unwinder_clear(&unwinder);
}

static void walk(enum unwind_extent extent)
{
	struct site *first = find_site(&locator, taken.header.registers[REGISTER_IP], false);

	CU_ASSERT_PTR_NOT_NULL_FATAL(first);
	unwinder_walk(&unwinder, &taken.header, first, extent, find_site, &locator);
}

static size_t frames_returning_to(const void *address)
{
	size_t count = 0;

	for (size_t i = 0; i < unwinder.count; i++)
		count += unwinder.shapes[i].return_address == (uintptr_t)address;
	return count;
}

static const void *recursive_call;

static NAMED void descend(unsigned depth, void (*bottom)(void))
{
	if (depth) {
		descend(depth - 1, bottom);
	} else {
		recursive_call = __builtin_return_address(0);
		bottom();
	}
	KEEP_FRAME();
}

static void snapshot_below(unsigned depth, void (*bottom)(void))
{
	void (*volatile opaque)(unsigned, void (*)(void)) = descend;

	opaque(depth, bottom);
	begin();
	walk(UNWIND_WHOLE);
}

TEST(a_deep_stack_is_whole)
{
	snapshot_below(1200, take_snapshot);
	CU_ASSERT_EQUAL(unwinder.cut, CUT_NONE);
	CU_ASSERT_EQUAL(frames_returning_to(recursive_call), 1200);
	CU_ASSERT_EQUAL(frames_returning_to(__builtin_return_address(0)), 1);
	end();
}

TEST(a_stack_past_the_depth_limit_is_cut)
{
	snapshot_below(STACK_MAX_FRAMES, take_snapshot);
	CU_ASSERT_EQUAL(unwinder.cut, CUT_DEPTH);
	CU_ASSERT_EQUAL(unwinder.count, STACK_MAX_FRAMES);
	end();
}

static void on_signal(int number)
{
	(void)number;
	take_snapshot();
	KEEP_FRAME();
}

static void raise_signal(void)
{
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
	raise(SIGUSR2);
	signal(SIGUSR2, SIG_DFL);
}

TEST(a_signal_frame_leads_to_the_interrupted_instruction)
{
	size_t trampolines = 0;

	snapshot_below(3, raise_signal);
	CU_ASSERT_EQUAL(unwinder.cut, CUT_NONE);
	CU_ASSERT_EQUAL(frames_returning_to(recursive_call), 3);
	for (size_t i = 0; i + 1 < unwinder.count; i++) {
		if (unwinder.sites[i]->rule && unwinder.sites[i]->rule->kind == FRAME_SIGNAL) {
			trampolines++;
			CU_ASSERT_FALSE(unwinder.sites[i]->returned_to || unwinder.sites[i + 1]->returned_to);
		}
	}
	CU_ASSERT_EQUAL(trampolines, 1);
	end();
}

TEST(a_short_copy_or_a_missing_page_cuts_the_stack)
{
	snapshot_below(1000, take_snapshot);
	taken.header.missing[0] = 1 << 2;
	walk(UNWIND_WHOLE);
	CU_ASSERT(unwinder.cut == CUT_BYTES && unwinder.count > 10 && unwinder.count < 1000);
	taken.header.missing[0] = 0;
	taken.header.stack_bytes = 1024;
	walk(UNWIND_WHOLE);
	CU_ASSERT(unwinder.cut == CUT_BYTES && unwinder.count > 1 && unwinder.count < 100);
	end();
}

TEST(a_return_address_in_no_mapping_cuts_the_stack_and_is_not_a_frame)
{
	snapshot_below(5, take_snapshot);
	taken.words[(unwinder.shapes[2].top - taken.header.stack_start) / 8 - 1] = 0x1234;
	walk(UNWIND_WHOLE);
	CU_ASSERT(unwinder.cut == CUT_NO_MAPPING && unwinder.count == 3);
	end();
}

TEST(a_walk_to_the_call_site_passes_runtime_code)
{
	snapshot_below(5, take_snapshot);
	unwinder.sites[0]->owner = OWNER_RUNTIME;
	unwinder.sites[1]->owner = OWNER_APPLICATION;
	walk(UNWIND_TO_CALL_SITE);
	CU_ASSERT(unwinder.cut == CUT_CALL_SITE && unwinder.count == 2);
	end();
}

TEST(a_stack_of_shuffled_words_ends_somewhere)
{
	unsigned seed = 1;

	snapshot_below(20, raise_signal);
	size_t whole = unwinder.count, words = taken.header.stack_bytes / 8;
	for (int round = 0; round < 2000; round++) {
		taken.words[(size_t)rand_r(&seed) % words] = taken.words[(size_t)rand_r(&seed) % words];
		walk(UNWIND_WHOLE);
	}
	CU_ASSERT(unwinder.count >= 1 && unwinder.count < whole);
	end();
}

static struct registers made_up_stack(void)
{
	taken.header = (struct snapshot){.stack_start = 0x1000, .stack_bytes = 64};
	for (unsigned i = 0; i < 8; i++)
		taken.words[i] = 100 + i;
	return (struct registers){.values = {[REGISTER_SP] = 0x1000, [REGISTER_FP] = 0x1010},
				  .known = UINT16_MAX | 1 << 16};
}

TEST(a_frame_pointer_leads_to_the_saved_one)
{
	struct frame_rule *rule = conventions_frame_pointer(false);
	struct registers registers = made_up_stack();

	CU_ASSERT_EQUAL(frame_step(rule, &taken.header, &registers), STEP_DONE);
	CU_ASSERT(registers.values[REGISTER_FP] == 102 && registers.values[REGISTER_IP] == 103);
	CU_ASSERT_EQUAL(registers.values[REGISTER_SP], 0x1020);
	CU_ASSERT_EQUAL(frame_step(rule, &taken.header, &registers), STEP_NO_BYTES);
	frame_rule_free(rule);
}

static enum step_result step_by(const Dwarf_Op *operations, size_t count, struct registers *registers)
{
	struct frame_expression *expression = xcalloc(1, sizeof *expression + count * sizeof *operations);

	expression->count = count;
	memcpy(expression->operations, operations, count * sizeof *operations);
	struct frame_rule *rule = frame_rule_new(
		FRAME_CALLED, &(struct frame_value){.target = REGISTER_CFA, .expression = expression}, 1);
	enum step_result result = frame_step(rule, &taken.header, registers);
	frame_rule_free(rule);
	return result;
}

TEST(the_expression_of_a_plt_stub_follows_its_push)
{
	const Dwarf_Op stub[] = {{.atom = DW_OP_breg7, .number = 8},
				 {.atom = DW_OP_breg16},
				 {.atom = DW_OP_lit15},
				 {.atom = DW_OP_and},
				 {.atom = DW_OP_lit11},
				 {.atom = DW_OP_ge},
				 {.atom = DW_OP_lit3},
				 {.atom = DW_OP_shl},
				 {.atom = DW_OP_plus}};

	for (unsigned offset = 0; offset < 16; offset++) {
		struct registers registers = made_up_stack();
		registers.values[REGISTER_IP] = 0x4020 + offset;
		CU_ASSERT_EQUAL(step_by(stub, ARRAY_SIZE(stub), &registers), STEP_DONE);
		CU_ASSERT_EQUAL(registers.values[REGISTER_SP], offset < 11 ? 0x1008 : 0x1010);
	}
}

TEST(expressions_that_loop_overflow_or_underflow_fail)
{
	const Dwarf_Op endless[] = {{.atom = DW_OP_skip, .number = (Dwarf_Word)-3}};
	const Dwarf_Op growing[] = {{.atom = DW_OP_lit1}, {.atom = DW_OP_skip, .number = (Dwarf_Word)-4, .offset = 1}};
	const Dwarf_Op starved[] = {{.atom = DW_OP_lit1}, {.atom = DW_OP_plus}};
	struct registers registers = made_up_stack();

	CU_ASSERT_EQUAL(step_by(endless, ARRAY_SIZE(endless), &registers), STEP_NO_RULE);
	CU_ASSERT_EQUAL(step_by(growing, ARRAY_SIZE(growing), &registers), STEP_NO_RULE);
	CU_ASSERT_EQUAL(step_by(starved, ARRAY_SIZE(starved), &registers), STEP_NO_RULE);
}
