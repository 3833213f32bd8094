/* Names volumes. */
#include "formats/tape/volume_names.h"

#include "formats/base/memory.h"
#include "formats/base/shell.h"

#include <string.h>

#define MOST_LISTED 4

size_t volume_stem_length(const char *first)
{
	const char *name = basename(first), *dot = strrchr(name, '.');

	return dot && dot != name ? (size_t)(dot - first) : strlen(first);
}

char *volume_path(const char *first, unsigned number)
{
	int stem = (int)volume_stem_length(first);

	return number == 1 ? xstrdup(first) : xasprintf("%.*s.%03u%s", stem, first, number, first + stem);
}

char *volume_words(const char *first, unsigned oldest, unsigned newest)
{
	AUTO_FREE char *path = xasprintf("%s%s", *first == '-' ? "./" : "", first);
	AUTO_FREE char *stem = xstrndup(path, volume_stem_length(path));
	const unsigned last_listed = newest - oldest < MOST_LISTED ? newest : 1;
	char *words = NULL;
	size_t length;
	FILE *out = xopen_memstream(&words, &length);

	for (unsigned number = oldest; number <= last_listed; number++) {
		AUTO_FREE char *word = volume_path(path, number);

		shell_write_word(out, word);
		fputs(number < newest ? " " : "", out);
	}
	if (last_listed < newest) {
		shell_write_word(out, stem);
		fputs(".[0-9][0-9][0-9]*", out);
		shell_write_word(out, path + strlen(stem));
	}
	fclose(out);
	return words;
}
