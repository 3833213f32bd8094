/* Reads script records, names each distinct frame once, and finds the native call that runs it. */
#include "collectors/runtimes/interpreter.h"

#include <endian.h>
#include <string.h>

#define MOST_NAMED 100000
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
#define LAST_CODE_POINT 0x10ffff

struct reading {
	struct interpreter *interpreter;
	struct target *target;
	struct runtime_stack *stack;
	const __u64 *words;
	uint64_t hashes[SNAPSHOT_MAX_WORDS]; /* by the word at which a text's record begins; 0 at the others */
	const struct script_frame *waiting[SNAPSHOT_MAX_WORDS / SCRIPT_CALL_WORDS + 1]; /* for their loop's record */
	size_t waiting_count;
	size_t next_native; /* the innermost native frame that is outside all that has been put */
	bool has_put;
};

enum attach_result interpreter_attach(struct interpreter *interpreter, struct target *target, void **state)
{
	struct interpreter_process *process = *state = xcalloc(1, sizeof *process);

	*process = (struct interpreter_process){interpreter, target};
	return ATTACH_DONE;
}

struct code_range exported_function(const struct runtime_file *file, const char *name)
{
	struct code_range range = {0};

	runtime_file_exports(file, name, &range.start, &range.size);
	return range;
}

/* `to` has TEXT_ROOM. */
static void text_to_utf8(const void *bytes, size_t size, unsigned width, char *to)
{
	static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
	const size_t step = width == 2 || width == 4 ? width : 1;

	for (size_t at = 0; at + step <= size; at += step) {
		uint32_t point = 0;

		memcpy(&point, (const char *)bytes + at, step);
		point = point > LAST_CODE_POINT ? '?' : point;
		unsigned more = !width || point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
		*to++ = (char)(leads[more] | point >> 6 * more);
		while (more--)
			*to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
	*to = '\0';
}

bool interpreter_has_text(const struct interpreter *interpreter, struct target *target, uint64_t address,
			  const char *expected)
{
	struct raw_text text;
	char found[TEXT_ROOM];

	if (!interpreter->read_text(interpreter, target, address, &text))
		return false;
	text_to_utf8(text.bytes, text.size, text.width, found);
	return strcmp(found, expected) == 0;
}

bool is_launcher(const struct named_call *call)
{
	const char *folder = strstr(call->file, "/bin/");

	return folder && !strpbrk(folder + strlen("/bin/"), "/.") && call->function[0] == '<';
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 29;
}

/* Never 0. The bytes are readable up to a whole word. */
static inline uint64_t hash_text(const void *bytes, size_t size, unsigned width)
{
	uint64_t hash = (size << 8 | width) * GOLDEN_RATIO, word;

	for (; size > sizeof word; size -= sizeof word, bytes = (const char *)bytes + sizeof word) {
		memcpy(&word, bytes, sizeof word);
		hash = mix(hash, word);
	}
	if (!size)
		return 1;
	memcpy(&word, bytes, sizeof word);
	return mix(hash, le64toh(word) << 8 * (sizeof word - size)) | 1;
}

static void read_absent_text(const struct reading *reading, size_t at, struct raw_text *text)
{
	if (!reading->interpreter->read_text(reading->interpreter, reading->target,
					     reading->words[at] >> SCRIPT_KIND_BITS, text))
		text->size = text->width = 0;
}

static void copy_text(const struct reading *reading, size_t at, char *to)
{
	struct script_text head;
	struct raw_text text;

	memcpy(&head, reading->words + at, sizeof head);
	if (!reading->hashes[at]) {
		*to = '\0';
	} else if (head.kind == SCRIPT_TEXT) {
		text_to_utf8(reading->words + at + 1, head.bytes, head.width, to);
	} else {
		read_absent_text(reading, at, &text);
		text_to_utf8(text.bytes, text.size, text.width, to);
	}
}

/* Sets the frame of a call that was not lately seen. Returns whether that holds for good. */
APART static bool find_name(struct reading *reading, const struct script_call *record, struct known_call *known)
{
	struct interpreter *interpreter = reading->interpreter;
	const struct script_frame **named = map_find(&interpreter->named, &known->key, sizeof known->key);
	struct named_call call;
	bool lasting = true;

	if (named) {
		known->frame = *named;
		return true;
	}
	call.record = *record;
	call.identity = known->key.identity;
	copy_text(reading, record->function, call.function);
	copy_text(reading, record->scope, call.scope);
	copy_text(reading, record->file, call.file);
	known->frame = interpreter->name(interpreter, reading->target, &call, &lasting);
	if (map_count(&interpreter->named) == MOST_NAMED)
		map_clear(&interpreter->named);
	if (lasting) {
		named = map_get(&interpreter->named, &known->key, sizeof known->key, sizeof known->frame, NULL);
		*named = known->frame;
	}
	return lasting;
}

static inline const struct script_frame *name_call(struct reading *reading, const struct script_call *record)
{
	const uint64_t *hashes = reading->hashes;
	const uint64_t texts = mix(mix(mix(0, hashes[record->function]), hashes[record->scope]), hashes[record->file]);
	struct known_call known = {.key = {mix(mix(texts, record->code), record->line) | 1,
					   (uint64_t)record->flags << 32 | record->position}};
	struct known_call *recent =
		&reading->interpreter
			 ->recent[(known.key.identity + known.key.place) * GOLDEN_RATIO >> (64 - RECENT_CALL_BITS)];

	if (recent->key.identity == known.key.identity && recent->key.place == known.key.place)
		return recent->frame;
	if (find_name(reading, record, &known))
		*recent = known;
	return known.frame;
}

const struct script_frame *interpreter_name_call(const struct interpreter_process *process,
						 const struct script_call *record, uint64_t function, uint64_t file)
{
	const __u64 words[] = {0, function << SCRIPT_KIND_BITS | SCRIPT_ABSENT_TEXT,
			       file << SCRIPT_KIND_BITS | SCRIPT_ABSENT_TEXT};
	struct script_call call = *record;
	struct reading reading; /* too large to zero */
	struct raw_text text;

	reading.interpreter = process->interpreter;
	reading.target = process->target;
	reading.words = words;
	reading.hashes[call.scope = 0] = 0;
	call.function = 1;
	call.file = 2;
	for (size_t at = 1; at < ARRAY_SIZE(words); at++) {
		read_absent_text(&reading, at, &text);
		if (!text.size)
			return NULL;
		reading.hashes[at] = hash_text(text.bytes, text.size, text.width);
	}
	return name_call(&reading, &call);
}

static bool is_within(const struct reading *reading, const struct native_frame *frame, struct code_range range)
{
	return frame->in_runtime &&
	       frame->address - frame->returned_to - reading->target->bias - range.start < range.size;
}

static size_t count_loop_calls(struct reading *reading)
{
	const struct runtime_stack *stack = reading->stack;
	size_t count = 0;

	for (const struct native_frame *frame = stack->native; frame < stack->native + stack->count; frame++) {
		if (!is_within(reading, frame, reading->interpreter->loop))
			continue;
		count++;
		if (frame->returned_to && frame->top)
			reading->interpreter->loop_frame_bytes = frame->top - frame->sp;
	}
	return count;
}

/*
 * The native call that holds `address` in its part of the stack, or with none, the next call of the loop; else the
 * count. A compiler moves a function's rarer paths outside its symbol, where only the size of the frame gives it away.
 */
static size_t find_loop(const struct reading *reading, uint64_t address, bool *lacks_calls)
{
	const struct runtime_stack *stack = reading->stack;
	size_t place = reading->next_native;

	for (; place < stack->count; place++) {
		const struct native_frame *frame = &stack->native[place];

		if (address ? frame->sp <= address && address < frame->top
			    : is_within(reading, frame, reading->interpreter->loop))
			break;
		if (!address && *lacks_calls && frame->in_runtime &&
		    frame->top - frame->sp == reading->interpreter->loop_frame_bytes) {
			*lacks_calls = false;
			break;
		}
	}
	return place;
}

/* Where frames go when no native call is found for them: with the interpreter, or beyond where the stack was cut. */
static size_t other_place(const struct reading *reading)
{
	const struct runtime_stack *stack = reading->stack;
	size_t place = reading->next_native;

	while (place < stack->count && (stack->cut || !stack->native[place].in_runtime))
		place++;
	return place;
}

static bool shows_activity(const struct reading *reading, size_t place, enum activity *activity)
{
	const struct native_frame *native = reading->stack->native;
	const struct interpreter *interpreter = reading->interpreter;

	*activity = reading->words[0] & SCRIPT_WAITS_FOR_GIL ? ACTIVITY_GIL : ACTIVITY_GARBAGE_COLLECTION;
	/* A collection can run finalizers, and then let other threads run. The loop's own time is never its work. */
	if (reading->words[0] & SCRIPT_WAITS_FOR_GIL ||
	    (reading->words[0] & SCRIPT_COLLECTS_GARBAGE && !native[0].hidden))
		return true;
	for (size_t i = 0; i < place; i++) {
		for (size_t n = 0; n < INTERPRETER_ACTIVITIES; n++) {
			*activity = interpreter->activities[n].activity;
			if (is_within(reading, &native[i], interpreter->activities[n].function))
				return true;
		}
	}
	return false;
}

static void put_waiting(struct reading *reading, size_t loop)
{
	struct runtime_stack *stack = reading->stack;
	const size_t place = loop < stack->count ? loop : other_place(reading);
	enum activity activity;

	if (loop < stack->count && reading->waiting_count) {
		stack->native[loop].hidden = stack->native[loop].in_runtime;
		if (reading->interpreter->loop_calls_core && loop > reading->next_native)
			stack->native[loop - 1].hidden |= stack->native[loop - 1].in_runtime;
	}
	/* With no frame to go by, any native frame may show an activity. */
	if (!reading->has_put && shows_activity(reading, reading->waiting_count ? place : stack->count, &activity))
		stack_put(stack, place, activity_frame(activity));
	reading->has_put = true;
	for (size_t i = 0; i < reading->waiting_count; i++)
		stack_put(stack, place, reading->waiting[i]);
	reading->next_native = place + (loop < stack->count);
	reading->waiting_count = 0;
}

/* The words of the record at `at`; 0 if it is none, or runs past the end. */
static size_t record_size(const __u64 *words, size_t at, size_t count)
{
	struct script_text head;
	size_t size = 0;

	memcpy(&head, words + at, sizeof head);
	if (head.kind == SCRIPT_FRAME)
		size = SCRIPT_CALL_WORDS;
	else if (head.kind == SCRIPT_TEXT && head.bytes <= SCRIPT_TEXT_BYTES)
		size = 1 + (head.bytes + sizeof *words - 1) / sizeof *words;
	else if (head.kind == SCRIPT_ABSENT_TEXT || head.kind == SCRIPT_LOOP)
		size = 1;
	return size <= count - at ? size : 0;
}

static void take_text(struct reading *reading, size_t at)
{
	struct script_text head;
	struct raw_text text;

	memcpy(&head, reading->words + at, sizeof head);
	if (head.kind == SCRIPT_TEXT) {
		reading->hashes[at] = hash_text(reading->words + at + 1, head.bytes, head.width);
	} else {
		read_absent_text(reading, at, &text);
		reading->hashes[at] = hash_text(text.bytes, text.size, text.width);
	}
}

static void take_call(struct reading *reading, size_t at)
{
	struct script_call record;

	memcpy(&record, reading->words + at, sizeof record);
	if (record.function >= at || record.scope >= at || record.file >= at)
		record.function = record.scope = record.file = 0;

	const struct script_frame *frame = name_call(reading, &record);
	if (frame)
		reading->waiting[reading->waiting_count++] = frame;
}

/* Returns false if the records are damaged. */
static bool read_records(struct reading *reading, size_t count)
{
	const size_t loops = reading->words[0] >> SCRIPT_STATE_BITS, calls = loops ? count_loop_calls(reading) : 0;
	size_t missing = loops > calls ? loops - calls : 0, at = 1;

	/* A call that has yet to take up its frame, or has just let it go, is the innermost. */
	if (calls > loops && !(reading->words[0] & (SCRIPT_CUT_DEPTH | SCRIPT_CUT_BYTES)))
		reading->next_native = find_loop(reading, 0, &(bool){false}) + 1;
	for (size_t size; at < count && (size = record_size(reading->words, at, count)); at += size) {
		const uint8_t kind = (uint8_t)reading->words[at];
		bool lacks_calls = missing;

		if (kind == SCRIPT_FRAME) {
			take_call(reading, at);
		} else if (kind == SCRIPT_LOOP) {
			put_waiting(reading, find_loop(reading, reading->words[at] >> SCRIPT_KIND_BITS, &lacks_calls));
			missing -= missing && !lacks_calls;
		} else {
			take_text(reading, at);
		}
	}
	if (reading->waiting_count || !reading->has_put)
		put_waiting(reading,
			    reading->waiting_count ? find_loop(reading, 0, &(bool){false}) : reading->stack->count);
	return at == count;
}

void interpreter_merge(void *state, struct runtime_stack *stack)
{
	const struct interpreter_process *process = state;
	const size_t count = stack->snapshot->words;
	struct reading reading; /* too large to zero for each stack */

	if (!count || count > SNAPSHOT_MAX_WORDS)
		return;
	reading.interpreter = process->interpreter;
	reading.target = process->target;
	reading.stack = stack;
	reading.words = snapshot_words(stack->snapshot);
	memset(reading.hashes, 0, count * sizeof *reading.hashes);
	reading.waiting_count = reading.next_native = 0;
	reading.has_put = false;

	const bool is_sound = read_records(&reading, count);
	if (!is_sound || reading.words[0] & (SCRIPT_CUT_DEPTH | SCRIPT_CUT_BYTES)) {
		/* What lies further out would seem to be the caller of the last frame that is known. */
		stack->count = reading.next_native < stack->count ? reading.next_native : stack->count;
		stack->cut = reading.words[0] & SCRIPT_CUT_DEPTH ? CUT_DEPTH : CUT_BYTES;
	}
}

void interpreter_free(void *facts)
{
	map_clear(&((struct interpreter *)facts)->named);
	free(facts);
}
