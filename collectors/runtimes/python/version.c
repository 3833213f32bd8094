/* The layouts of CPython 3.9 to 3.14, from each version's headers. */
#include "collectors/runtimes/python/version.h"

#include <string.h>

#define OLDEST 9
#define FIRST_WITH_PUBLISHED_OFFSETS 13

struct known_version {
	uint16_t interpreters, thread_key, gil; /* in _PyRuntime */
	struct python_layout layout;
	struct python_task_layout tasks;
};

#define INTERPRETER(next, threads, collecting, gil)                                                                    \
	.interpreter_next = (next), .interpreter_threads = (threads), .interpreter_collecting = (collecting),          \
	.interpreter_gil = (gil)
#define THREAD(id, frame, context) .thread_id = (id), .thread_frame = (frame), .thread_context = (context)
#define FRAME(previous, code, instruction, mark, generator)                                                            \
	.frame_previous = (previous), .frame_code = (code), .frame_instruction = (instruction), .frame_mark = (mark),  \
	.frame_generator = (generator)
#define CODE(first_line, file, name, lines, instructions)                                                              \
	.code_first_line = (first_line), .code_file = (file), .code_name = (name), .code_lines = (lines),              \
	.code_instructions = (instructions)
#define TASKS(modules, frame, fields, running, closure, items, locals)                                                 \
	.interpreter_modules = (modules), .generator_frame = (frame), .task_fields = (fields),                         \
	.thread_task = (running), .function_closure = (closure), .tuple_items = (items), .frame_locals = (locals)
#define STRING(ascii, other) .ascii_text = (ascii), .other_text = (other)

/* clang-format off */
static const struct known_version versions[] = {
	{32, 588, 352, {9, INTERPRETER(0, 8, 816, 0), THREAD(176, 24, 240), FRAME(24, 32, 104, 104, 96),
			CODE(40, 104, 112, 120, 0), STRING(48, 72)}, {TASKS(856, 16, 144, 0, 48, 24, 360)}},
	{32, 588, 352, {10, INTERPRETER(0, 8, 816, 0), THREAD(176, 24, 240), FRAME(24, 32, 96, 96, 88),
			CODE(40, 104, 112, 120, 0), STRING(48, 72)}, {TASKS(856, 16, 152, 0, 72, 24, 352)}},
	{40, 596, 360, {11, INTERPRETER(0, 16, 848, 0), THREAD(152, 56, 224), FRAME(48, 32, 56, 68, 69),
			CODE(72, 112, 128, 136, 184), STRING(48, 72)}, {TASKS(888, 80, 128, 0, 72, 24, 72)}},
	{40, 1548, 0, {12, INTERPRETER(0, 72, 312, 384), THREAD(136, 56, 208), FRAME(8, 0, 56, 70, 70),
		       CODE(68, 112, 128, 136, 192), STRING(40, 56)}, {TASKS(944, 72, 128, 0, 72, 24, 72)}},
	/* From here on, the offsets that are left 0 are published, and the collector's flag counts from its state. */
	{0, 2164, 0, {13, INTERPRETER(0, 0, 200, 0), THREAD(152, 72, 208), FRAME(8, 0, 56, 70, 70),
		      CODE(68, 112, 128, 136, 200), STRING(40, 56)}, {TASKS(0, 72, 112, 0, 72, 24, 72)}},
	{0, 2340, 0, {14, INTERPRETER(0, 0, 192, 0), THREAD(152, 72, 208), FRAME(8, 0, 56, 74, 74),
		      CODE(68, 112, 128, 136, 208), STRING(40, 56)}, {TASKS(0, 72, 120, 872, 72, 32, 80)}},
};
/* clang-format on */

/* Words of _Py_DebugOffsets, with which _PyRuntime opens. In 3.14 the last three are one word further on. */
enum {
	PUBLISHED_COOKIE,
	PUBLISHED_FREE_THREADED = 2,
	PUBLISHED_INTERPRETERS = 5,
	PUBLISHED_NEXT = 8,
	PUBLISHED_THREADS,
	PUBLISHED_COLLECTOR,
	PUBLISHED_MODULES,
	PUBLISHED_GIL = 14,
	PUBLISHED_WORDS = 16,
};

/* 0 if it is not exported. */
static uint64_t address_of(const struct runtime_file *file, const char *name)
{
	uint64_t address;

	return runtime_file_exports(file, name, &address, NULL) ? address : 0;
}

static struct python_types types_of(const struct runtime_file *file)
{
	return (struct python_types){
		address_of(file, "PyCode_Type"),     address_of(file, "PyContext_Type"),
		address_of(file, "PyFunction_Type"), address_of(file, "PyMethod_Type"),
		address_of(file, "PyTuple_Type"),    address_of(file, "PyDict_Type"),
		address_of(file, "PySet_Type"),	     address_of(file, "PyCoro_Type"),
		address_of(file, "PyGen_Type"),	     address_of(file, "PyAsyncGen_Type"),
	};
}

/* Before 3.11 no number is exported, but each version brought functions of its own. Returns 0 before 3.9. */
static unsigned find_minor(const struct runtime_file *file)
{
	uint64_t address;
	uint32_t number;

	if (runtime_file_exports(file, "Py_Version", &address, NULL) &&
	    image_read(file->image, address, &number, sizeof number) == sizeof number)
		return number >> 24 == 3 ? number >> 16 & 0xff : 0;
	return address_of(file, "Py_NewRef") ? 10 : address_of(file, "PyCMethod_New") ? 9 : 0;
}

/* Returns what is unusual about the build, or NULL. */
static const char *read_published(const struct runtime_file *file, uint64_t runtime, struct python_settings *settings)
{
	struct python_layout *layout = &settings->layout;
	const unsigned shift = layout->minor > FIRST_WITH_PUBLISHED_OFFSETS;
	uint64_t words[PUBLISHED_WORDS];

	if (image_read(file->image, runtime, words, sizeof words) != sizeof words ||
	    memcmp(&words[PUBLISHED_COOKIE], "xdebugpy", sizeof *words) != 0)
		return "without its table of offsets";
	if (words[PUBLISHED_FREE_THREADED])
		return "free-threaded";
	settings->interpreters = runtime + words[PUBLISHED_INTERPRETERS];
	layout->interpreter_next = words[PUBLISHED_NEXT];
	layout->interpreter_threads = words[PUBLISHED_THREADS];
	layout->interpreter_collecting += words[PUBLISHED_COLLECTOR + shift];
	settings->tasks.interpreter_modules = words[PUBLISHED_MODULES + shift];
	layout->interpreter_gil = words[PUBLISHED_GIL + shift];
	return NULL;
}

struct python_version python_version_of(const struct runtime_file *file, uint64_t runtime)
{
	const unsigned minor = find_minor(file);
	struct python_version version = {.name = "before 3.9"};

	if (minor)
		snprintf(version.name, sizeof version.name, "3.%u", minor);
	if (minor - OLDEST >= ARRAY_SIZE(versions))
		return version;

	const struct known_version *known = &versions[minor - OLDEST];
	version.settings = (struct python_settings){
		.interpreters = runtime + known->interpreters,
		.thread_key = runtime + known->thread_key,
		.gil = known->gil ? runtime + known->gil : 0,
		.types = types_of(file),
		.layout = known->layout,
		.tasks = known->tasks,
	};

	const char *oddity = minor >= FIRST_WITH_PUBLISHED_OFFSETS ? read_published(file, runtime, &version.settings)
			     : address_of(file, "_Py_ForgetReference") ? "built to trace references"
								       : NULL;
	if (oddity)
		snprintf(version.name, sizeof version.name, "3.%u (%s)", minor, oddity);
	version.is_known = !oddity;
	return version;
}
