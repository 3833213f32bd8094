/* Script records become frames in their places among the native ones, and damaged records harm nothing. */
#include "collectors/runtimes/interpreter.h"
#include "tests/unit/unit.h"

#define LOOP_START 0x1000
#define LOOP_BYTES 0x100
#define FRAME_BYTES 64

static struct {
	struct snapshot header;
	__u64 words[SNAPSHOT_MAX_WORDS];
} taken;
static struct runtime_stack stack;
static struct script_frames frames;
static struct target target = {.frames = &frames, .memory = -1};
static struct interpreter *interpreter;

static bool read_text(const struct interpreter *given, struct target *from, uint64_t address, struct raw_text *text)
{
	(void)given, (void)from;
	*text = (struct raw_text){0, 4, "read"};
	return address == 0x5000;
}

static const struct script_frame *name(struct interpreter *given, struct target *from, const struct named_call *call,
				       bool *lasting)
{
	(void)given;
	*lasting = true;
	return script_frame(from->frames, (struct script_name){call->function, call->file, call->record.line, false});
}

/* A letter for each native frame, innermost first: L is the loop, r other code of the runtime, and c anyone else's. */
static void begin(const char *native, enum script_state state)
{
	if (!interpreter) {
		interpreter = xcalloc(1, sizeof *interpreter);
		*interpreter = (struct interpreter){read_text, name, .loop = {LOOP_START, LOOP_BYTES}};
	}
	stack.snapshot = &taken.header;
	stack.count = stack.placed.count = 0;
	stack.cut = CUT_NONE;
	for (uint64_t sp = 0x7000; *native; native++, sp += FRAME_BYTES)
		stack.native[stack.count++] = (struct native_frame){
			.address = *native == 'L' ? LOOP_START + 1 : 0x3000,
			.sp = sp,
			.top = sp + FRAME_BYTES,
			.in_runtime = *native != 'c',
		};
	taken.words[0] = state;
	taken.header.words = 1;
}

static void end(void)
{
	interpreter_free(TAKE(interpreter));
	script_frames_clear(&frames);
	free(TAKE(stack.placed.items));
	stack.placed.room = 0;
}

static uint16_t add(const void *bytes, size_t size)
{
	const uint16_t index = taken.header.words;

	memcpy(taken.words + index, bytes, size);
	taken.header.words += (size + 7) / 8;
	return index;
}

static uint16_t add_text(const void *bytes, uint16_t size, uint8_t width)
{
	const uint16_t index = add(&(struct script_text){SCRIPT_TEXT, width, size, 0}, sizeof(struct script_text));

	add(bytes, size);
	return index;
}

/* Every function's code has the same address. */
static void add_call_of(uint16_t function)
{
	add(&(struct script_call){SCRIPT_FRAME, .function = function, .code = 0x9000}, sizeof(struct script_call));
}

static void add_call(const char *function)
{
	add_call_of(add_text(function, strlen(function), 0));
}

static void add_loop(uint64_t address)
{
	add(&(uint64_t){address << SCRIPT_KIND_BITS | SCRIPT_LOOP}, sizeof address);
	taken.words[0] += (uint64_t)!address << SCRIPT_STATE_BITS;
}

/* Innermost first, with a native frame as its number. */
static const char *merged(void)
{
	static char text[256];
	AUTO_FCLOSE FILE *file = fmemopen(text, sizeof text, "w");
	size_t next = 0;

	taken.header.second_bytes = taken.header.words * sizeof(__u64);
	interpreter_merge(&(struct interpreter_process){interpreter, &target}, &stack);
	for (size_t place = 0; place <= stack.count; place++) {
		for (; next < stack.placed.count && stack.placed.items[next].place == place; next++)
			fprintf(file, "%s ", stack.placed.items[next].frame->name.function);
		if (place < stack.count && !stack.native[place].hidden)
			fprintf(file, "%zu ", place);
	}
	fputs(stack.cut ? "cut" : "whole", file);
	return text;
}

TEST(frames_take_the_place_of_the_call_that_runs_them)
{
	for (int by_address = 0; by_address < 2; by_address++) {
		begin("cLrcLr", 0);
		add_call("inner");
		add_call("middle");
		add_loop(by_address ? stack.native[1].sp + 8 : 0);
		add_call("outer");
		add_loop(by_address ? stack.native[4].sp + 8 : 0);
		CU_ASSERT_STRING_EQUAL(merged(), "0 inner middle 2 3 outer 5 whole");
	}
	end();
}

TEST(a_loop_that_has_no_frame_yet_takes_none_from_its_caller)
{
	begin("LrLr", 0);
	add_call("caller");
	add_loop(0);
	CU_ASSERT_STRING_EQUAL(merged(), "0 1 caller 3 whole");
	end();
}

TEST(frames_beyond_a_cut_native_stack_are_kept)
{
	begin("cLr", 0);
	stack.cut = CUT_BYTES;
	add_call("inner");
	add_loop(0);
	add_call("outer");
	add_loop(0x99000);
	CU_ASSERT_STRING_EQUAL(merged(), "0 inner 2 outer cut");
	end();
}

TEST(native_frames_beyond_cut_script_frames_are_dropped)
{
	begin("cLrLr", SCRIPT_CUT_DEPTH);
	add_call("inner");
	CU_ASSERT_STRING_EQUAL(merged(), "0 inner cut");
	end();
}

TEST(the_loops_own_time_is_not_garbage_collection)
{
	begin("rLr", SCRIPT_COLLECTS_GARBAGE);
	add_call("caller");
	add_loop(0);
	CU_ASSERT_STRING_EQUAL(merged(), "0 garbage collection caller 2 whole");
	begin("Lr", SCRIPT_COLLECTS_GARBAGE);
	add_call("bystander");
	add_loop(0);
	CU_ASSERT_STRING_EQUAL(merged(), "bystander 1 whole");
	end();
}

TEST(texts_of_any_width_or_read_later_are_named)
{
	begin("L", 0);
	add_call_of(add_text("caf\xe9", 4, 1));
	add_call_of(add_text((uint16_t[]){0x4fa1}, 2, 2));
	add_call_of(add_text((uint32_t[]){0x20bb7}, 4, 4));
	add_call_of(add(&(uint64_t){0x5000 << SCRIPT_KIND_BITS | SCRIPT_ABSENT_TEXT}, 8));
	add_call_of(add(&(uint64_t){0x6000 << SCRIPT_KIND_BITS | SCRIPT_ABSENT_TEXT}, 8));
	add_loop(0);
	CU_ASSERT_STRING_EQUAL(merged(), "caf\u00e9 \u4fa1 \U00020bb7 read [unknown] whole");
	end();
}

TEST(damaged_records_leave_frames_in_order_and_in_bounds)
{
	unsigned seed = 1, cut = 0;

	for (int round = 0; round < 3000; round++) {
		begin("cLrLrLc", 0);
		for (int i = 0; i < 3; i++) {
			add_call("some_function");
			add_loop(0);
		}
		for (int i = 0; i < 4; i++)
			((unsigned char *)(taken.words + 1))[(unsigned)rand_r(&seed) % (8 * (taken.header.words - 1))] =
				(unsigned char)rand_r(&seed);
		merged();
		cut += stack.cut != CUT_NONE;
		for (size_t i = 0; i < stack.placed.count; i++)
			CU_ASSERT(stack.placed.items[i].place <= stack.count);
	}
	CU_ASSERT(cut > 0);
	end();
}
