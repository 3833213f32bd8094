/* Ruby: recognises it, and gives the frames that the kernel side copied their lines. */
#include "collectors/runtimes/ruby/accessors.h"
#include "collectors/runtimes/ruby/generated.h"

#include <string.h>

/* The index from positions to entries of lines has the first few as they are, and then blocks of one bit for each. */
#define FIRST_POSITIONS 54
#define FIRST_IN_A_WORD 9
#define BLOCK_POSITIONS 512
#define LINE_ENTRY_BYTES 12

struct index_block {
	uint32_t before, unused; /* the entries that begin before it */
	uint64_t partial_counts;
	uint64_t bits[BLOCK_POSITIONS / 64];
};

/* In a body. */
struct line_tables {
	uint64_t entries, positions;
	uint32_t count, unused;
	uint64_t index;
};

struct layout {
	int major, minor;
	uint16_t frame_bytes, body_lines;
};

static const struct layout layouts[] = {
	{3, 1, 64, 120}, {3, 2, 64, 112}, {3, 3, 56, 112}, {3, 4, 56, 112}, {4, 0, 56, 112},
};

struct ruby {
	struct interpreter interpreter;
	int version[2];
	const struct layout *layout; /* NULL if the version or the build is unknown */
	struct ruby_settings settings;
	struct ruby_entries entries;
};

static bool read_text(const struct interpreter *interpreter, struct target *target, uint64_t address,
		      struct raw_text *text)
{
	__u64 head[RUBY_OBJECT_WORDS], size;

	if (target_read(target, address, head, sizeof head) && (head[0] & RUBY_TYPE_MASK) == RUBY_TYPE_ARRAY) {
		address = head[0] & RUBY_FLAG_1 ? head[2] : target_word(target, head[4]);
		target_read(target, address, head, sizeof head);
	}
	address = ruby_text(head, address, ((const struct ruby *)interpreter)->settings.is_3_1, &size);
	text->width = 0;
	text->size = size < sizeof text->bytes ? size : sizeof text->bytes;
	return target_read(target, address, text->bytes, text->size);
}

/* How many entries begin at or before `position`; 0 if that cannot be read. */
static uint64_t count_entries(struct target *target, uint64_t index, uint32_t position)
{
	struct index_block block;

	if (position < FIRST_POSITIONS)
		return target_word(target, index + position / FIRST_IN_A_WORD * sizeof(uint64_t)) >>
			       position % FIRST_IN_A_WORD * 7 &
		       0x7f;
	position -= FIRST_POSITIONS;
	index += FIRST_POSITIONS / FIRST_IN_A_WORD * sizeof(uint64_t) + position / BLOCK_POSITIONS * sizeof block;
	position %= BLOCK_POSITIONS;
	target_read(target, index, &block, sizeof block);

	uint64_t count =
		block.before + (uint64_t)__builtin_popcountll(block.bits[position / 64] << (63 - position % 64));
	for (uint32_t word = 0; word < position / 64; word++)
		count += (uint64_t)__builtin_popcountll(block.bits[word]);
	return count;
}

/* Whether the call's body is still the one that the kernel side saw. */
static bool is_current(const struct ruby *ruby, struct target *target, const struct named_call *call)
{
	uint64_t body[RUBY_BODY_BYTES / 8];

	return target_read(target, call->record.code, body, sizeof body) &&
	       (uint32_t)body[RUBY_BODY_INSTRUCTIONS / 8] == call->record.line &&
	       interpreter_has_text(&ruby->interpreter, target, body[RUBY_BODY_LABEL / 8], call->function) &&
	       interpreter_has_text(&ruby->interpreter, target, body[RUBY_BODY_PATH / 8], call->file);
}

static unsigned find_line(const struct ruby *ruby, struct target *target, const struct named_call *call)
{
	/* A frame points past the instruction that it is running. */
	const uint32_t position = call->record.position - (call->record.position > 0);
	struct line_tables tables;
	int32_t line;

	target_read(target, call->record.code + ruby->layout->body_lines, &tables, sizeof tables);

	const uint64_t count = tables.count == 1 ? 1 : count_entries(target, tables.index, position);
	return count && count <= tables.count &&
			       target_read(target, tables.entries + (count - 1) * LINE_ENTRY_BYTES, &line,
					   sizeof line) &&
			       line > 0 && is_current(ruby, target, call)
		       ? (unsigned)line
		       : 0;
}

static bool is_installed(const char *path)
{
	return strstr(path, "/gems/") || strstr(path, "/lib/ruby/") || strstr(path, "/lib64/ruby/") ||
	       strstr(path, "/share/ruby") || strstr(path, "-linux-gnu/ruby/");
}

static const struct script_frame *name(struct interpreter *interpreter, struct target *target,
				       const struct named_call *call, bool *lasting)
{
	const unsigned line = find_line((struct ruby *)interpreter, target, call);

	*lasting = line;
	return script_frame(target->frames,
			    (struct script_name){call->function, call->file, line,
						 is_installed(call->file) || has_prefix(call->file, "<internal:") ||
							 is_launcher(call)});
}

static void *recognise(struct runtime_file *file)
{
	const bool has_its_name = has_prefix(file->name, "ruby") || has_prefix(file->name, "libruby");
	uint64_t version;
	GElf_Shdr text;

	if (file->is_program ? has_its_name : is_installed(file->path))
		file->is_runtime_code = true;
	if ((!has_its_name && !file->is_program) || !exported_function(file, "rb_thread_current").size ||
	    !runtime_file_exports(file, "ruby_api_version", &version, NULL))
		return NULL;

	struct ruby *ruby = xcalloc(1, sizeof *ruby);
	ruby->interpreter = (struct interpreter){
		.read_text = read_text,
		.name = name,
		.loop = ruby_find_loop(file),
		.loop_calls_core = true,
		.activities = {{exported_function(file, "rb_iseq_compile_node"), ACTIVITY_COMPILING}},
	};
	image_read(file->image, version, ruby->version, sizeof ruby->version);
	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++)
		if (layout->major == ruby->version[0] && layout->minor == ruby->version[1] &&
		    ruby_find_context(file, &ruby->settings))
			ruby->layout = layout;
	if (image_find_section(file->image, ".text", &text))
		ruby->entries.code = (struct code_range){text.sh_addr, text.sh_size};
	ruby_find_collector(file, &ruby->settings);
	ruby->settings.frame_bytes = ruby->layout ? ruby->layout->frame_bytes : 0;
	ruby->settings.is_3_1 = ruby->layout == layouts;
	file->is_runtime_code |= has_its_name;
	return ruby;
}

static enum attach_result attach(void *facts, struct target *target, void **state)
{
	struct ruby *ruby = facts;
	struct ruby_settings settings = ruby->settings;

	if (!ruby->layout) {
		target_note(
			target,
			"This build of Ruby %d.%d has only native frames: txprof knows Ruby 3.1 to 4.0, with glibc.",
			ruby->version[0], ruby->version[1]);
		return ATTACH_NEVER;
	}
	settings.tls_index += settings.tls_index ? target->bias : 0;
	settings.vm += settings.vm ? target->bias : 0;
	target_configure(target, &settings, sizeof settings);
	return interpreter_attach(&ruby->interpreter, target, state);
}

static enum runtime_step step(void *state, struct runtime_stack *stack, struct registers *registers)
{
	const struct interpreter_process *process = state;

	return ruby_leave_generated(&((struct ruby *)process->interpreter)->entries, process->target, stack, registers);
}

const struct runtime ruby_runtime = {
	.id = RUNTIME_RUBY,
	.module = "[ruby]",
	.recognise = recognise,
	.forget = interpreter_free,
	.attach = attach,
	.step = step,
	.merge = interpreter_merge,
};
