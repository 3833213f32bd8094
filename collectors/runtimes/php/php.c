/* PHP: recognises it, and names the frames that the kernel side copied. */
#include "bpf/abi/php.h"
#include "collectors/runtimes/interpreter.h"

#include <string.h>

#define BANNER "X-Powered-By: PHP/"
#define SEARCH_BYTES 65536
#define LONGEST_SEARCH (128 << 20)

struct layout {
	const char *version;
	uint16_t current_frame; /* in executor_globals */
	uint16_t function_file;
};

static const struct layout layouts[] = {
	{"8.1", 488, 144}, {"8.2", 488, 152}, {"8.3", 488, 144}, {"8.4", 488, 168}, {"8.5", 512, 168},
};

struct php {
	struct interpreter interpreter;
	char version[8];
	uint64_t globals; /* 0 in a thread-safe build, where each thread has its own */
};

static bool read_text(const struct interpreter *interpreter, struct target *target, uint64_t address,
		      struct raw_text *text)
{
	const uint64_t size = target_word(target, address + PHP_STRING_LENGTH);

	(void)interpreter;
	text->width = 0;
	text->size = size < sizeof text->bytes ? size : sizeof text->bytes;
	return target_read(target, address + PHP_STRING_TEXT, text->bytes, text->size);
}

static const struct script_frame *name(struct interpreter *interpreter, struct target *target,
				       const struct named_call *call, bool *lasting)
{
	const bool is_internal = call->record.flags == PHP_INTERNAL_FUNCTION;
	AUTO_FREE char *method =
		*call->scope && *call->function ? xasprintf("%s::%s", call->scope, call->function) : NULL;

	(void)interpreter;
	*lasting = true;
	/* The engine begins a fiber, and some calls of its own, with a function that has no name. */
	if (is_internal && !call->record.function)
		return NULL;
	return script_frame(target->frames,
			    (struct script_name){
				    .function = call->record.function ? method ?: call->function : "{main}",
				    .file = call->file,
				    .line = call->record.line,
				    .library = is_internal || strstr(call->file, "/vendor/") ||
					       strstr(call->file, "/share/php/") || strstr(call->file, "/lib/php/"),
			    });
}

/* No number is exported before 8.3, but every build has the header that it sends with a reply. */
static void find_version(const struct image *image, char *version, size_t room)
{
	AUTO_FREE char *bytes = xcalloc(1, SEARCH_BYTES + 1);
	GElf_Shdr section;
	unsigned major, minor;

	if (!image_find_section(image, ".rodata", &section))
		return;
	for (uint64_t at = 0; at < section.sh_size && at < LONGEST_SEARCH; at += SEARCH_BYTES - 2 * sizeof BANNER) {
		const size_t size = image_read(image, section.sh_addr + at, bytes, SEARCH_BYTES);
		const char *found = memmem(bytes, size, BANNER, strlen(BANNER));

		bytes[size] = '\0';
		if (found && sscanf(found, BANNER "%2u.%2u", &major, &minor) == 2) {
			snprintf(version, room, "%u.%u", major % 100, minor % 100);
			return;
		}
	}
}

static void *recognise(struct runtime_file *file)
{
	const bool has_its_name = strstr(file->name, "php");

	if (!file->is_program && (strstr(file->path, "/lib/php/") || strstr(file->path, "/php/modules/")))
		file->is_runtime_code = true;
	if (!has_its_name && !file->is_program)
		return NULL;

	const struct code_range loop = exported_function(file, "execute_ex");
	const struct code_range collector = exported_function(file, "zend_gc_collect_cycles");
	if (!loop.size || !collector.size)
		return NULL;

	struct php *php = xcalloc(1, sizeof *php);
	php->interpreter = (struct interpreter){
		.read_text = read_text,
		.name = name,
		.loop = loop,
		.activities = {{collector, ACTIVITY_GARBAGE_COLLECTION},
			       {exported_function(file, "compile_file"), ACTIVITY_COMPILING},
			       {exported_function(file, "compile_string"), ACTIVITY_COMPILING}},
	};
	find_version(file->image, php->version, sizeof php->version);
	runtime_file_exports(file, "executor_globals", &php->globals, NULL);
	file->is_runtime_code |= has_its_name;
	return php;
}

static enum attach_result attach(void *facts, struct target *target, void **state)
{
	struct php *php = facts;

	for (const struct layout *layout = layouts; php->globals && layout < layouts + ARRAY_SIZE(layouts); layout++) {
		const struct php_settings settings = {target->bias + php->globals + layout->current_frame,
						      layout->function_file};

		if (strcmp(layout->version, php->version) == 0) {
			target_configure(target, &settings, sizeof settings);
			return interpreter_attach(&php->interpreter, target, state);
		}
	}
	target_note(target, "PHP %s%s has only native frames: txprof knows PHP 8.1 to 8.5, without thread safety.",
		    *php->version ? php->version : "of an unknown version", php->globals ? "" : " (thread-safe)");
	return ATTACH_NEVER;
}

const struct runtime php_runtime = {
	.id = RUNTIME_PHP,
	.module = "[php]",
	.recognise = recognise,
	.forget = interpreter_free,
	.attach = attach,
	.merge = interpreter_merge,
};
