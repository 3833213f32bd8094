/* Quotes for a POSIX shell. */
#include "formats/base/shell.h"

#include <string.h>

void shell_write_word(FILE *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
	const char *quote = word[strspn(word, plain)] ? "'" : "";

	fputs(quote, out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
	fputs(quote, out);
}
