/* Demangles with libiberty. */
#include "formats/elf/demangle.h"

#include "formats/base/memory.h"

#define HAVE_DECL_BASENAME 1
#define xcalloc libiberty_xcalloc
#define xrealloc libiberty_xrealloc
#define xstrdup libiberty_xstrdup
#define xstrndup libiberty_xstrndup
#define xasprintf libiberty_xasprintf
#include <libiberty/demangle.h>
#undef xasprintf

#include <setjmp.h>
#include <string.h>

struct output {
	char text[NAME_MAX_BYTES];
	size_t length;
	jmp_buf full;
};

/* A short name can stand for an exponentially long one, so the demangler is left once the output is full. */
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;
	size_t room = sizeof output->text - output->length, taken = length < room ? length : room;

	memcpy(output->text + output->length, text, taken);
	output->length += taken;
	if (taken < length)
		longjmp(output->full, 1);
}

static void write_name(const char *name, struct output *output)
{
	/* Rust's older names are valid C++ too, so Rust goes first. */
	if (is_mangled(name)) {
		if (rust_demangle_callback(name, DMGL_NO_OPTS, append, output))
			return;
		output->length = 0;
		if (cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, output))
			return;
		output->length = 0;
	}
	append(name, strlen(name), output);
}

char *demangle(const char *name)
{
	struct output output;

	output.length = 0;
	if (setjmp(output.full))
		return xasprintf("%.*s...", NAME_MAX_BYTES, output.text);
	write_name(name, &output);
	return xasprintf("%.*s", (int)output.length, output.text);
}

char *plain_name(const char *linked)
{
	static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",     ".lto_priv.",
					       ".llvm.", ".cold",	".localalias"};
	char *name = demangle(linked);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strstr(name, suffixes[i]);
		if (suffix && suffix != name)
			*suffix = '\0';
	}
	return name;
}
