/* The marks on entries whose figures are not like the others'. */
#pragma once

#include "formats/tape/records.h"

/* Statistics leave these entries out, and say how many they were. */
#define ENTRY_SKEWING (ENTRY_PARTIAL | ENTRY_UNFINISHED | ENTRY_LOSSY | ENTRY_HANDSHAKE)

struct marks {
	char text[80];
};

/* "partial,unfinished", written into `marks`; NULL if the flags hold no mark. */
const char *marks_spell(uint64_t flags, struct marks *marks);

/* The same, lasting to the end of the block. */
#define MARKS(flags) marks_spell(flags, &(struct marks){""})
