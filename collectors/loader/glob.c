/* Splits globs into elements, and asks fnmatch which bytes each accepts, so that the two cannot disagree. */
#include "collectors/loader/glob.h"

#include <fnmatch.h>
#include <string.h>

static void set_place(__u64 *words, unsigned place)
{
	words[place / 64] |= UINT64_C(1) << place % 64;
}

/* The length of the element that matches one byte at `glob`: a character, an escaped one, or a bracket expression. */
static size_t element_length(const char *glob)
{
	if (*glob != '[')
		return glob[0] == '\\' && glob[1] ? 2 : 1;

	const char *at = glob + 1;
	at += *at == '!' || *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++) {
		const char *class_end = at[0] == '[' && at[1] && strchr(":=.", at[1])
						? strstr(at + 2, (char[]){at[1], ']', '\0'})
						: NULL;

		at = class_end ? class_end + 1 : at + (at[0] == '\\' && at[1]);
	}
	/* A bracket that never closes is an ordinary character. */
	return *at ? (size_t)(at + 1 - glob) : 1;
}

static void add_element(struct glob_automaton *automaton, unsigned place, const char *glob, size_t length)
{
	AUTO_FREE char *element = xstrndup(glob, length);

	for (int byte = 1; byte < 256; byte++)
		if (fnmatch(element, (char[]){(char)byte, '\0'}, 0) == 0)
			set_place(automaton->accepts[byte], place);
}

bool glob_compile(const text_list *globs, struct glob_automaton *automaton)
{
	unsigned place = 0;

	vec_for_each (each, globs) {
		if (place == GLOB_PLACES)
			return false;
		set_place(automaton->first, place);
		for (const char *glob = *each; *glob; glob += element_length(glob)) {
			if (*glob == '*')
				set_place(automaton->stays, place);
			else if (++place == GLOB_PLACES)
				return false;
			else
				add_element(automaton, place, glob, element_length(glob));
		}
		set_place(automaton->last, place++);
	}
	return true;
}
