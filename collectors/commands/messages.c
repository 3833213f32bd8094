/* Prints lines that hold other people's text. */
#include "collectors/commands/messages.h"

#include "collectors/commands/commands.h"
#include "formats/base/escape.h"
#include "formats/base/memory.h"
#include "formats/text/quantity.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

struct progress progress_line;

static void print_escaped(FILE *out, const char *prefix, const char *format, va_list arguments)
{
	AUTO_FREE char *text = xvformat(format, arguments);
	size_t size = ESCAPED_SIZE(strlen(text));
	AUTO_FREE char *shown = xcalloc(size, 1);

	escape_terminal(text, shown, size);
	progress_clear(&progress_line);
	fprintf(out, "%s%s\n", prefix, shown);
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_escaped(stderr, PROGRAM ": ", format, arguments);
	va_end(arguments);
}

void print_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_escaped(stdout, "", format, arguments);
	va_end(arguments);
}

void say_outcome(const struct run_state *state)
{
	if (!state->processes)
		say("the selection matched no process");
	say("%" PRIu64 " record%s in %s, %" PRIu64 " lost, %s; next: txreport %s", state->records,
	    state->records == 1 ? "" : "s", format_duration(state->elapsed_ns).text, state->lost,
	    format_size(state->total_bytes).text, state->volumes);
}
