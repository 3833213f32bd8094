/* Writes words so that they can be pasted into a shell. */
#pragma once

#include <stdio.h>

/* In quotes, where a shell would need them. */
void shell_write_word(FILE *out, const char *word);
