/* The automaton that the kernel side runs must agree with fnmatch, which txreport uses. */
#include "collectors/loader/glob.h"
#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <string.h>

static bool accepts(const struct glob_automaton *automaton, const char *name)
{
	__u64 places[GLOB_WORDS];

	memcpy(places, automaton->first, sizeof places);
	for (; *name; name++)
		glob_advance(automaton, places, *name);
	return glob_has_matched(automaton, places);
}

static void random_text(char *text, size_t most, const char *alphabet, unsigned *seed)
{
	size_t length = rand_r(seed) % (most + 1);

	for (size_t i = 0; i < length; i++)
		text[i] = alphabet[rand_r(seed) % strlen(alphabet)];
	text[length] = '\0';
}

TEST(random_globs_match_what_fnmatch_does)
{
	unsigned seed = 1, matches = 0, disagreements = 0;

	for (int round = 0; round < 3000; round++) {
		char first[7], second[7], name[5];
		struct glob_automaton automaton = {0};

		random_text(first, sizeof first - 1, "ab**?[]!-\\", &seed);
		/* glibc lets an unclosed bracket that ends in a range match nothing, where POSIX takes it literally. */
		if (strchr(first, '[') && first[strlen(first) - 1] == '-')
			continue;
		random_text(second, sizeof second - 1, "abc*", &seed);
		CU_ASSERT_FATAL(glob_compile(&(text_list){(char *[]){first, second}, 2, 2}, &automaton));
		for (int trial = 0; trial < 40; trial++) {
			random_text(name, sizeof name - 1, "aabbc[]-\\", &seed);
			bool expected = fnmatch(first, name, 0) == 0 || fnmatch(second, name, 0) == 0;

			matches += expected;
			disagreements += accepts(&automaton, name) != expected;
		}
	}
	CU_ASSERT(matches > 10000);
	CU_ASSERT_EQUAL(disagreements, 0);
}

TEST(a_class_is_one_element)
{
	struct glob_automaton automaton = {0};

	CU_ASSERT(glob_compile(&(text_list){(char *[]){"python[[:digit:]].*"}, 1, 1}, &automaton));
	CU_ASSERT(accepts(&automaton, "python3.11"));
	CU_ASSERT(!accepts(&automaton, "pythons.11"));
}

TEST(a_glob_may_span_words_but_not_pass_the_limit)
{
	struct glob_automaton automaton = {0};
	char glob[GLOB_PLACES + 1] = "";

	memset(glob, 'x', GLOB_PLACES - 1);
	CU_ASSERT(glob_compile(&(text_list){(char *[]){glob}, 1, 1}, &automaton));
	CU_ASSERT(accepts(&automaton, glob));
	CU_ASSERT(!accepts(&automaton, glob + 1));
	glob[GLOB_PLACES - 1] = 'x';
	CU_ASSERT(!glob_compile(&(text_list){(char *[]){glob}, 1, 1}, &automaton));
}
