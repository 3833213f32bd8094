/* CPython: recognises it, and gives the frames that the kernel side copied their lines. */
#include "collectors/runtimes/python/lines.h"
#include "collectors/runtimes/python/process.h"

#include <ctype.h>
#include <string.h>

#define BYTES_SIZE 16 /* in a bytes object */
#define BYTES_DATA 32
#define LARGEST_TABLE (4 << 20)
#define MOST_TABLE_BYTES (32 << 20)

struct line_table {
	size_t size;
	uint8_t bytes[];
};

/* In the standard library's folder, such as /usr/lib/python3.11, or one that packages are installed in. */
static bool is_installed(const char *path)
{
	static const char *const folders[] = {"/lib/python3", "/lib64/python3"};

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		const char *found = strstr(path, folders[i]);
		if (found && found[strlen(folders[i])] == '.' && isdigit((unsigned char)found[strlen(folders[i]) + 1]))
			return true;
	}
	return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

static bool read_text(const struct interpreter *interpreter, struct target *target, uint64_t address,
		      struct raw_text *text)
{
	const struct python *python = (const struct python *)interpreter;
	uint64_t header[PYTHON_STRING_BYTES / 8];
	__u64 size;
	__u32 offset;

	if (!target_read(target, address, header, sizeof header) ||
	    !python_text(&python->version.settings.layout, header[PYTHON_STRING_LENGTH / 8],
			 (uint32_t)header[PYTHON_STRING_STATE / 8], &offset, &size, &text->width))
		return false;
	text->size = size < sizeof text->bytes ? size : sizeof text->bytes;
	return target_read(target, address + offset, text->bytes, text->size);
}

/* Returns the address of the table of lines, if the object at the call's address is still its code; else 0. */
static uint64_t find_table(const struct python *python, struct target *target, const struct named_call *call)
{
	const struct python_layout *layout = &python->version.settings.layout;
	uint64_t code[PYTHON_CODE_BYTES / 8];
	uint32_t first_line;

	if (!target_read(target, call->record.code, code, sizeof code))
		return 0;
	memcpy(&first_line, (const char *)code + layout->code_first_line, sizeof first_line);
	return first_line == call->record.line &&
			       interpreter_has_text(&python->interpreter, target, code[layout->code_name / 8],
						    call->function) &&
			       interpreter_has_text(&python->interpreter, target, code[layout->code_file / 8],
						    call->file)
		       ? code[layout->code_lines / 8]
		       : 0;
}

/*
 * A freed code object keeps its fields while its table's memory goes to something else. But its count of references
 * is then 0 or an aligned pointer, or malloc has overwritten its type.
 */
static bool is_alive(const struct python *python, struct target *target, uint64_t code)
{
	struct {
		uint64_t references, type;
	} head;

	return target_read(target, code, &head, sizeof head) &&
	       head.type == python->version.settings.types.code + target->bias && head.references &&
	       (head.references <= UINT32_MAX || head.references % 16);
}

static const struct line_table *table_of(struct python *python, struct target *target, const struct named_call *call)
{
	struct line_table *table = map_find(&python->tables, &call->identity, sizeof call->identity);

	if (table)
		return table;

	const uint64_t address = find_table(python, target, call);
	uint64_t size;
	if (!address || !target_read(target, address + BYTES_SIZE, &size, sizeof size) || size > LARGEST_TABLE)
		return NULL;
	if (python->table_bytes > MOST_TABLE_BYTES) {
		map_clear(&python->tables);
		python->table_bytes = 0;
	}
	table = map_get(&python->tables, &call->identity, sizeof call->identity, sizeof *table + size, NULL);
	table->size = size;
	if (!target_read(target, address + BYTES_DATA, table->bytes, size) ||
	    !is_alive(python, target, call->record.code) || find_table(python, target, call) != address) {
		map_remove(&python->tables, table);
		return NULL;
	}
	python->table_bytes += size + 128;
	return table;
}

static const struct script_frame *name(struct interpreter *interpreter, struct target *target,
				       const struct named_call *call, bool *lasting)
{
	struct python *python = (struct python *)interpreter;

	/* From 3.13 on, the interpreter puts a frame of its own around a class's __init__. */
	if (strcmp(call->file, "__init__") == 0)
		return NULL;

	const struct line_table *table = table_of(python, target, call);
	*lasting = table;
	return script_frame(
		target->frames,
		(struct script_name){
			.function = call->function,
			.file = call->file,
			.line = table ? python_line(python->version.settings.layout.minor, table->bytes, table->size,
						    call->record.line, (int32_t)call->record.position)
				      : 0,
			.library = is_installed(call->file) || has_prefix(call->file, "<frozen ") || is_launcher(call),
		});
}

const struct script_frame *python_frame_at(const struct python_process *process, uint64_t code, uint32_t position)
{
	const struct python_layout *layout = &process->settings.layout;
	struct script_call call = {.code = code, .position = position};
	uint64_t words[PYTHON_CODE_BYTES / 8];

	if (!target_read(process->base.target, code, words, sizeof words) ||
	    words[PYTHON_OBJECT_TYPE / 8] != process->settings.types.code)
		return NULL;
	memcpy(&call.line, (const char *)words + layout->code_first_line, sizeof call.line);
	return interpreter_name_call(&process->base, &call, words[layout->code_name / 8], words[layout->code_file / 8]);
}

static void *recognise(struct runtime_file *file)
{
	const bool has_its_name = has_prefix(file->name, "python") || has_prefix(file->name, "libpython");
	uint64_t runtime;

	if (file->is_program ? has_its_name : is_installed(file->path))
		file->is_runtime_code = true;
	if (!has_its_name && !file->is_program)
		return NULL;

	const struct code_range loop = exported_function(file, "_PyEval_EvalFrameDefault");
	if (!loop.size || !runtime_file_exports(file, "_PyRuntime", &runtime, NULL))
		return NULL;

	struct python *python = xcalloc(1, sizeof *python);
	python->interpreter = (struct interpreter){.read_text = read_text, .name = name, .loop = loop};
	python->version = python_version_of(file, runtime);
	file->is_runtime_code |= has_its_name;
	return python;
}

static void forget(void *facts)
{
	struct python *python = facts;

	map_clear(&python->tables);
	interpreter_free(python);
}

static enum attach_result attach(void *facts, struct target *target, void **state)
{
	struct python *python = facts;
	struct python_settings settings = python->version.settings;

	if (!python->version.is_known) {
		target_note(target, "Python %s has only native frames: txprof knows CPython 3.9 to 3.14, with the GIL.",
			    python->version.name);
		return ATTACH_NEVER;
	}
	settings.interpreters += target->bias;
	settings.thread_key += target->bias;
	settings.gil += settings.gil ? target->bias : 0;
	for (size_t i = 0; i < sizeof settings.types / sizeof(__u64); i++)
		((__u64 *)&settings.types)[i] += target->bias;
	target_configure(target, &settings, sizeof settings);

	struct python_process *process = *state = xcalloc(1, sizeof *process);
	*process = (struct python_process){{&python->interpreter, target}, .settings = settings};
	return ATTACH_DONE;
}

const struct runtime python_runtime = {
	.id = RUNTIME_PYTHON,
	.module = "[python]",
	.recognise = recognise,
	.forget = forget,
	.attach = attach,
	.merge = interpreter_merge,
};
