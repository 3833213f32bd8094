/* Keeps one copy of each name. */
#include "collectors/runtimes/frames.h"

#include <string.h>

#define MOST_BYTES (64 << 20)
#define ENTRY_OVERHEAD 128
#define NUMBER_BITS 52 /* which any reader of JSON can hold */
#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* The function and the file follow, each with its NUL. */
struct key {
	uint32_t line, library;
	char texts[2 * (SCRIPT_NAME_BYTES + 1)];
};

static size_t append(char *to, const char *text)
{
	size_t length = strnlen(text, SCRIPT_NAME_BYTES);

	memcpy(to, text, length);
	to[length] = '\0';
	return length + 1;
}

static uint64_t number_of(const unsigned char *bytes, size_t size)
{
	uint64_t hash = FNV_BASIS;

	while (size--)
		hash = (hash ^ *bytes++) * FNV_PRIME;
	return (hash ^ hash >> NUMBER_BITS) & ((UINT64_C(1) << NUMBER_BITS) - 1);
}

const struct script_frame *script_frame(struct script_frames *frames, struct script_name name)
{
	static const struct script_frame overflow = {.name.function = "[too many functions]"};
	struct key key;

	key.line = name.line;
	key.library = name.library;
	size_t file_at = append(key.texts, name.function && *name.function ? name.function : "[unknown]");
	size_t size = offsetof(struct key, texts) + file_at + append(key.texts + file_at, name.file ?: "");
	struct script_frame *frame = map_find(&frames->by_name, &key, size);

	if (frame || frames->bytes > MOST_BYTES)
		return frame ?: &overflow;
	frames->bytes += size + ENTRY_OVERHEAD;
	frame = map_get(&frames->by_name, &key, size, sizeof *frame, NULL);
	const char *texts = (const char *)map_key(frame) + offsetof(struct key, texts);
	frame->name = (struct script_name){texts, texts[file_at] ? texts + file_at : NULL, name.line, name.library};
	frame->number = number_of(map_key(frame), size);
	return frame;
}

#define ACTIVITY(activity, words) [activity] = {{words, .library = true}, activity, true}

const struct script_frame *activity_frame(enum activity activity)
{
	static const struct script_frame frames[] = {
		ACTIVITY(ACTIVITY_GARBAGE_COLLECTION, "garbage collection"),
		ACTIVITY(ACTIVITY_GIL, "GIL"),
		ACTIVITY(ACTIVITY_COMPILING, "compiling"),
		ACTIVITY(ACTIVITY_SLEEP, "Thread.sleep"),
		ACTIVITY(ACTIVITY_MONITOR, "monitor"),
		ACTIVITY(ACTIVITY_SAFEPOINT, "safepoint"),
	};

	return &frames[activity];
}

void script_frames_clear(struct script_frames *frames)
{
	map_clear(&frames->by_name);
	frames->bytes = 0;
}
