/* Spells entries' marks. */
#include "postproc/analyses/marks.h"

#include "formats/base/memory.h"

#include <string.h>

const char *marks_spell(uint64_t flags, struct marks *marks)
{
	static const struct {
		enum entry_flags flag;
		const char *name;
	} names[] = {
		{ENTRY_PARTIAL, "partial"},	{ENTRY_UNFINISHED, "unfinished"}, {ENTRY_LOSSY, "lossy"},
		{ENTRY_HANDSHAKE, "handshake"}, {ENTRY_UNANSWERED, "unanswered"}, {ENTRY_BY_TURNS, "by turns"},
		{ENTRY_ONE_WAY, "one way"},
	};
	char *end = marks->text;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (flags & names[i].flag)
			end = stpcpy(stpcpy(end, end > marks->text ? "," : ""), names[i].name);
	return end > marks->text ? marks->text : NULL;
}
