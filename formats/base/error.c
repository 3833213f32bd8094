/* Fills and prints errors. */
#include "formats/base/error.h"

#include "formats/base/escape.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void describe(struct error *err, bool usage, const char *format, va_list arguments)
{
	char cause[sizeof err->cause]; /* an argument may be the earlier cause */

	vsnprintf(cause, sizeof cause, format, arguments);
	*err = (struct error){.usage = usage};
	memcpy(err->cause, cause, strlen(cause));
}

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(err, false, format, arguments);
	va_end(arguments);
	return -code;
}

int error_system(struct error *err, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(err, false, format, arguments);
	va_end(arguments);
	size_t length = strlen(err->cause);
	snprintf(err->cause + length, sizeof err->cause - length, ": %s", strerror(code));
	return code ? -code : -EIO;
}

int error_usage(struct error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(err, true, format, arguments);
	va_end(arguments);
	return -EINVAL;
}

int error_remedy(struct error *err, int result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(err->remedy, sizeof err->remedy, format, arguments);
	va_end(arguments);
	return result;
}

static void print_line(const char *program, const char *text)
{
	char shown[ESCAPED_SIZE(sizeof((struct error *)0)->cause)];

	escape_terminal(text, shown, sizeof shown);
	fprintf(stderr, "%s: %s\n", program, shown);
}

int error_print(const struct error *err, const char *program)
{
	print_line(program, err->cause);
	if (err->remedy[0])
		print_line(program, err->remedy);
	return err->usage ? STATUS_USAGE : STATUS_FAILED;
}
