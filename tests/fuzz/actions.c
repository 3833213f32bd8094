/* Fuzzes the protocol labels. An input is a series of turns, each behind a byte of flags and a byte of length. */
#include "collectors/actions/actions.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum turn_flags {
	CONNECTION = 3,
	SAME_ENTRY = 4,
	UNIX_SOCKET = 8,
	UNSEEN_BYTES = 16,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct actions *actions = actions_new();
	uint64_t entry = 1;

	for (size_t at = 0; at + 2 <= size;) {
		unsigned flags = data[at];
		size_t length = data[at + 1] < size - at - 2 ? data[at + 1] : size - at - 2;
		/* A copy of its own, so that the sanitizer sees a read past the turn's end. */
		AUTO_FREE uint8_t *bytes = memcpy(xcalloc(length, 1), data + at + 2, length);
		struct turn turn = {.connection = 1 + (flags & CONNECTION),
				    .entry = flags & SAME_ENTRY ? entry : ++entry,
				    .port = flags & UNIX_SOCKET ? 0 : 80,
				    .bytes = bytes,
				    .length = length,
				    .total = length + (flags & UNSEEN_BYTES ? flags * 1000 : 0)};
		struct action action = actions_label(actions, &turn);

		REQUIRE(action.name && strlen(action.name) > 0);
		at += 2 + length;
	}
	actions_free(actions);
	return 0;
}
