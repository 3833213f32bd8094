/* Keeps the table of versions, and reads the rest from the symbols of node or libnode. */
#include "collectors/runtimes/node/layout.h"

#include "collectors/runtimes/generated.h"
#include "collectors/runtimes/symbol_scan.h"

#include <string.h>

#define INTERNAL "_ZN2v88internal"
#define DEBUG "v8dbg_"

const char node_known_versions[] = "18, 20, 22, 24 and 26";

/* clang-format off */
static const struct v8_layout layouts[] = {
	/*       function  shared      bytecode header   code             data     */
	{10, 2,  24,       16, 32, 52, 32, 54,  128, 0,  16, 24, 40, 48,  2, 6, 7, false},
	{11, 3,  24,       16, 32, 52, 32, 54,  16,  8,  16, 24, 56, 48,  2, 6, 7, false},
	{12, 4,  32,       16, 32, 52, 24, 64,  32,  8,  8,  16, 52, 48,  2, 6, 7, false},
	{13, 6,  32,       24, 40, 60, 24, 64,  32,  8,  8,  16, 56, 52,  3, 7, 8, false},
	{14, 6,  32,       24, 40, 60, 24, 64,  32,  8,  8,  16, 56, 52,  3, 7, 8, true},
};

/* Classes in v8::internal, with the beginnings of their methods' names. */
static const char *const collecting_functions[] = {
	"Heap::CollectGarbage", "Heap::PerformGarbageCollection", "IncrementalMarking::Step",
	"IncrementalMarking::Advance", "IncrementalMarking::Start", "ConcurrentMarking::", "ScavengerCollector::",
	"Scavenger::", "Sweeper::", "ArrayBufferSweeper::Sweep", "MarkCompactCollector::", "MinorMarkSweepCollector::",
	"Evacuator::", "PageEvacuationJob::", "PointersUpdatingJob::", NULL,
};

static const char *const compiling_functions[] = {
	"Compiler::Compile", "Compiler::Finalize", "Compiler::GetSharedFunctionInfoForScript",
	"Compiler::GetWrappedFunction", "Compiler::GetFunctionFromEval", "OptimizedCompilationJob::",
	"maglev::MaglevConcurrentDispatcher", "baseline::BaselineBatchCompiler", "RegExpImpl::Compile", NULL,
};
/* clang-format on */

static const struct {
	const char *name;
	size_t member;
} numbers[] = {
	{"TaggedSize", offsetof(struct v8_numbers, tagged_bytes)},
	{"CodeKindBaseline", offsetof(struct v8_numbers, baseline_kind)},
	{"scopeinfo_idx_first_vars", offsetof(struct v8_numbers, scope_variables)},
	{"type_Script__SCRIPT_TYPE", offsetof(struct v8_numbers, script)},
	{"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", offsetof(struct v8_numbers, shared)},
	{"type_ScopeInfo__SCOPE_INFO_TYPE", offsetof(struct v8_numbers, scope)},
	{"type_DebugInfo__DEBUG_INFO_TYPE", offsetof(struct v8_numbers, debug_info)},
	{"type_BytecodeArray__BYTECODE_ARRAY_TYPE", offsetof(struct v8_numbers, bytecode)},
	{"type_Code__CODE_TYPE", offsetof(struct v8_numbers, code)},
	{"type_InstructionStream__INSTRUCTION_STREAM_TYPE", offsetof(struct v8_numbers, instructions)},
};

struct reading {
	const struct image *image;
	struct v8_facts *facts;
};

/* Writes the first two parts of a mangled name, each of which follows its length, as "first::second". */
static void first_two_parts(const char *mangled, char *text, size_t room)
{
	char *first, *second;
	const size_t length = strtoul(mangled, &first, 10);

	*text = '\0';
	if (length >= room || strnlen(first, length) < length)
		return;
	const size_t next = strtoul(first + length, &second, 10);
	snprintf(text, room, "%.*s::%.*s", (int)length, first, (int)(next < room ? next : room), second);
}

static void learn_internal(struct reading *reading, const char *name, uint64_t address, uint64_t size)
{
	struct v8_facts *facts = reading->facts;
	char parts[64];

	first_two_parts(name, parts, sizeof parts);
	if (strcmp(parts, "Version::major_") == 0)
		image_read(reading->image, address, &facts->major, sizeof facts->major);
	else if (strcmp(parts, "Version::minor_") == 0)
		image_read(reading->image, address, &facts->minor, sizeof facts->minor);
	else if (strcmp(name, "11interpreter9Bytecodes14kBytecodeSizesE") == 0 && size <= sizeof facts->bytecode_sizes)
		facts->bytecodes = image_read(reading->image, address, facts->bytecode_sizes, size) / V8_OPERAND_SCALES;
	else if (starts_with_any(parts, collecting_functions))
		extents_add(&facts->work, address, address + size, ACTIVITY_GARBAGE_COLLECTION);
	else if (starts_with_any(parts, compiling_functions))
		extents_add(&facts->work, address, address + size, ACTIVITY_COMPILING);
}

static void learn_symbol(void *context, const char *name, uint64_t address, uint64_t size)
{
	struct reading *reading = context;

	if (strncmp(name, INTERNAL, strlen(INTERNAL)) == 0)
		learn_internal(reading, name + strlen(INTERNAL), address, size);
	if (strncmp(name, DEBUG, strlen(DEBUG)) != 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (strcmp(name + strlen(DEBUG), numbers[i].name) == 0)
			image_read(reading->image, address, (char *)&reading->facts->numbers + numbers[i].member,
				   sizeof(int32_t));
}

/* V8's builtins are megabytes of code with no unwind information, which shows where they are in a stripped file too. */
static struct extent find_builtins(struct image *image)
{
	struct extents functions = {0};
	struct extent gap = {0};

	extents_read_functions(&functions, image);
	for (size_t i = 1; i < functions.count; i++) {
		const struct extent next = {functions.items[i - 1].end, functions.items[i].start, 0};

		if (next.end > next.start && next.end - next.start > gap.end - gap.start)
			gap = next;
	}
	free(functions.items);
	return gap;
}

struct v8_facts *v8_facts_read(struct image *image)
{
	struct v8_facts *facts = xcalloc(1, sizeof *facts);

	symbol_scan(image, learn_symbol, &(struct reading){image, facts});
	extents_sort(&facts->work);
	facts->numbers.instructions = facts->numbers.instructions ?: facts->numbers.code;
	facts->code = executable_extent(image);
	facts->builtins = find_builtins(image);
	/* A build that compresses pointers has other offsets throughout. */
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].major == facts->major && layouts[i].minor == facts->minor &&
		    facts->numbers.tagged_bytes == sizeof(uint64_t))
			facts->layout = &layouts[i];
	return facts;
}
