/* Compiles globs into the automaton that the kernel side runs on program names. */
#pragma once

#include "bpf/abi/glob.h"
#include "formats/text/selection.h"

/* The most characters that the globs may match with, stars aside, counting one more for each glob. */
#define GLOB_PLACES (GLOB_WORDS * 64)

/* `automaton` is zeroed. It will match what fnmatch does with no flags. Returns false if the globs are too long. */
bool glob_compile(const text_list *globs, struct glob_automaton *automaton);
