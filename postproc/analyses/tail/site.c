/* Finds the application's line in a stack, and the library call that it made. */
#include "postproc/analyses/tail/site.h"

#include "formats/elf/runtime.h"

#include <inttypes.h>
#include <string.h>

/* The tape marks whole frames as a runtime's, so what was inlined into the application has to be told by name. */
static bool is_library_code(const struct source_line *line, const struct frame *frame)
{
	const char *name = line->function->name, *suffix = line->file ? strrchr(line->file, '.') : NULL;

	if (suffix && !strcmp(suffix, ".go"))
		return runtime_is_go_function(name, line->file, frame->real.file);
	return runtime_is_function(name, line->file) || (line->file && !strncmp(line->file, "/usr/include/", 13));
}

/* The frame that the call site called. Under a script, the interpreter's own native frames say nothing. */
static const char *library_call(const struct stack *stack)
{
	bool in_script = stack->call_site->module->kind == MODULE_SCRIPT;
	const struct function *called = NULL;

	for (const struct stack *at = stack; at && at->frame != stack->call_site; at = at->caller) {
		enum module_kind kind = at->frame->module->kind;

		if (in_script ? kind == MODULE_SCRIPT : kind == MODULE_FILE)
			called = at->frame->real.function;
	}
	return called && called->named ? called->name : NULL;
}

struct site site_of(const struct stack *stack)
{
	const struct frame *frame = stack->call_site;
	struct site site = {frame, &frame->real, library_call(stack)};

	for (size_t i = frame->inlined_count; i-- > 0 && !frame->runtime;) {
		if (is_library_code(&frame->inlined[i], frame)) {
			site.library = frame->inlined[i].function->name;
			break;
		}
		site.line = &frame->inlined[i];
	}
	return site;
}

char *site_describe(struct site site, bool inlined)
{
	const struct source_line *real = &site.frame->real, *line = inlined ? site.line : real;
	bool has_place = line->file && line->line;
	char *text;
	size_t size;
	FILE *out = xopen_memstream(&text, &size);

	fputs(line->function->name, out);
	if (has_place || line != real)
		fputs(" (", out);
	if (has_place)
		fprintf(out, "%s:%" PRIu64 "%s", strrchr(line->file, '/') ? strrchr(line->file, '/') + 1 : line->file,
			line->line, line != real ? ", " : "");
	if (line != real) {
		fputs("inlined ", out);
		for (line++; line < site.frame->inlined + site.frame->inlined_count; line++)
			fprintf(out, "in %s, ", line->function->name);
		fprintf(out, "in %s)", real->function->name);
	} else if (has_place) {
		fputc(')', out);
	}
	fclose(out);
	return text;
}

const struct stack *stack_if_known(const struct stack *stack)
{
	bool empty = !stack->caller && (stack->cut == CUT_EMPTY || stack->cut == CUT_ORPHANED) &&
		     !stack->frame->real.function->named && stack->frame->displacement == TAPE_UNKNOWN;

	return empty ? NULL : stack;
}
