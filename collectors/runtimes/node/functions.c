/* Follows a SharedFunctionInfo to its name and its script, and counts the script's lines. */
#include "collectors/runtimes/node/functions.h"

#include <string.h>

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_FIRST_LINE 24
#define SCOPE_ITEMS 8
#define SCOPE_VARIABLE_COUNT 24
#define SCOPE_HASHES_NAMES_FROM 75
#define SCOPE_INFERRED_NAME 2 /* items after the name */
#define POSITION_BITS 30
#define INLINED_BITS 16
#define ENTRY_BYTES 128

struct script {
	VEC(uint32_t) line_starts; /* empty if the source could not be read */
	int32_t first_line;
	bool library;
	char file[];
};

/* Each thread has an isolate of its own, which numbers its own scripts. */
struct key {
	uint64_t thread;
	struct node_identity identity;
	uint64_t built_in; /* for a function with no script, its address */
};

static uint64_t script_of(struct node *node, uint64_t shared)
{
	const uint64_t script = heap_field(node, shared, node->layout->shared_script);
	const int type = heap_type(node, script);

	if (type == node->facts->numbers.debug_info)
		return heap_field(node, script, V8_DEBUG_INFO_SCRIPT);
	return type == node->facts->numbers.script ? script : 0;
}

static bool read_identity(struct node *node, uint64_t shared, struct node_identity *identity)
{
	identity->script = heap_integer(node, script_of(node, shared), V8_SCRIPT_ID);
	identity->literal = heap_field(node, shared, node->layout->shared_literal);
	return heap_type(node, shared) == node->facts->numbers.shared;
}

bool call_is_in_place(struct node *node, const struct node_call *call)
{
	struct node_identity now;

	return read_identity(node, call->shared, &now) && now.script == call->identity.script &&
	       now.literal == call->identity.literal;
}

static void count_lines(struct node *node, uint64_t source, struct script *script)
{
	const struct characters text = heap_characters(node, source);

	if (text.count)
		*vec_add(&script->line_starts) = 0;
	for (size_t i = 0; i < text.count; i++) {
		const uint16_t unit = text.items[i], next = i + 1 < text.count ? text.items[i + 1] : 0;

		if (unit == '\n' || (unit == '\r' && next != '\n') || unit == 0x2028 || unit == 0x2029)
			*vec_add(&script->line_starts) = i + 1;
	}
	free(text.items);
}

static const struct script *find_script(struct node *node, const struct node_call *call)
{
	static const char url[] = "file://";
	const uint32_t key[] = {node->thread, call->identity.script};
	struct script *script = map_find(&node->scripts, key, sizeof key);
	char name[SCRIPT_NAME_BYTES];

	if (script)
		return script;
	const uint64_t object = script_of(node, call->shared);
	const uint64_t name_object = heap_field(node, object, SCRIPT_NAME),
		       source = heap_field(node, object, SCRIPT_SOURCE);
	heap_text(node, name_object, name);

	const char *file = strncmp(name, url, strlen(url)) == 0 ? name + strlen(url) : name;
	script = map_get(&node->scripts, key, sizeof key, sizeof *script + strlen(file) + 1, NULL);
	memcpy(script->file, file, strlen(file));
	script->library = strncmp(file, "node:", 5) == 0 || strstr(file, "/node_modules/") ||
			  strncmp(file, "/usr/share/nodejs/", 18) == 0;
	script->first_line = heap_integer(node, object, SCRIPT_FIRST_LINE);
	count_lines(node, source, script);
	if ((uint32_t)heap_integer(node, object, V8_SCRIPT_ID) != call->identity.script ||
	    heap_field(node, object, SCRIPT_NAME) != name_object || heap_field(node, object, SCRIPT_SOURCE) != source) {
		free(script->line_starts.items);
		map_remove(&node->scripts, script);
		return NULL;
	}
	node->cached_bytes += ENTRY_BYTES + strlen(file) + script->line_starts.room * sizeof(uint32_t);
	return script;
}

/* A compiled function's name is in its ScopeInfo, after the names and the details of the variables that it shares. */
static void read_name(struct node *node, uint64_t holder, char name[SCRIPT_NAME_BYTES])
{
	if (heap_type(node, holder) != node->facts->numbers.scope) {
		heap_text(node, holder, name);
		return;
	}
	const uint64_t variables = (uint32_t)heap_integer(node, holder, SCOPE_VARIABLE_COUNT);
	const uint64_t index = node->facts->numbers.scope_variables +
			       (variables < SCOPE_HASHES_NAMES_FROM ? variables : 1) + variables;

	heap_text(node, heap_field(node, holder, SCOPE_ITEMS + index * sizeof(uint64_t)), name);
	if (!*name)
		heap_text(node,
			  heap_field(node, holder, SCOPE_ITEMS + (index + SCOPE_INFERRED_NAME) * sizeof(uint64_t)),
			  name);
}

static bool read_function(struct node *node, const struct node_call *call, struct function *function)
{
	char name[SCRIPT_NAME_BYTES], again[SCRIPT_NAME_BYTES];

	if (!call_is_in_place(node, call) || (call->identity.script && !(function->script = find_script(node, call))))
		return false;
	/* The name is kept for good, so it must not come from a string that a collection was moving. */
	read_name(node, heap_field(node, call->shared, node->layout->shared_name), name);
	read_name(node, heap_field(node, call->shared, node->layout->shared_name), again);
	if (strcmp(name, again) != 0 || !call_is_in_place(node, call))
		return false;

	const struct script *script = function->script;
	function->frame = script_frame(node->target->frames, (struct script_name){
								     .function = *name ? name : "(anonymous)",
								     .file = script ? script->file : NULL,
								     .library = !script || script->library,
							     });
	return true;
}

struct function *function_of_call(struct node *node, const struct node_call *call)
{
	const struct key key = {node->thread, call->identity, call->identity.script ? 0 : call->shared};
	struct function *function = map_find(&node->functions, &key, sizeof key), fresh = {0};

	if (function || !read_function(node, call, &fresh))
		return function;
	node->cached_bytes += ENTRY_BYTES;
	function = map_get(&node->functions, &key, sizeof key, sizeof *function, NULL);
	*function = fresh;
	return function;
}

struct function *function_at(struct node *node, uint64_t shared)
{
	struct node_call call = {.shared = shared};

	return read_identity(node, shared, &call.identity) ? function_of_call(node, &call) : NULL;
}

static unsigned line_of(const struct script *script, uint32_t position)
{
	size_t low = 0, high = script->line_starts.count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (script->line_starts.items[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low && (int64_t)low + script->first_line > 0 ? low + script->first_line : 0;
}

const struct script_frame *function_frame(struct node *node, const struct function *function, struct point *point)
{
	if (!point || point->position == NO_POSITION || !function->script)
		return function->frame;
	if (!point->frame) {
		struct script_name name = function->frame->name;

		name.line = line_of(function->script, point->position);
		point->frame = script_frame(node->target->frames, name);
	}
	return point->frame;
}

/* The lowest bit marks a position in V8's own source. Both numbers are stored plus one. */
struct point point_unpack(int32_t offset, uint64_t word)
{
	return (struct point){
		.offset = offset,
		.position = word & 1 ? NO_POSITION : (int32_t)(word >> 1 & ((1 << POSITION_BITS) - 1)) - 1,
		.inlined = (int32_t)(word >> (1 + POSITION_BITS) & ((1 << INLINED_BITS) - 1)) - 1,
	};
}

/* An entry is two differences from the one before: of the offset, with flags in its lowest bits, and of the position.
 */
void points_read(struct node *node, uint64_t table, struct points *points)
{
	const struct bytes bytes = heap_bytes(node, table, V8_ARRAY_ITEMS);
	uint32_t offset = -1;
	uint64_t word = 0;

	for (size_t at = 0; at < bytes.count;) {
		offset += bytes_number(&bytes, &at) >> (1 + node->layout->positions_have_two_flags);

		const uint64_t difference = bytes_number(&bytes, &at);
		word += difference >> 1 ^ -(difference & 1);
		*vec_add(points) = point_unpack((int32_t)offset, word);
	}
	node->cached_bytes += points->room * sizeof *points->items;
	free(bytes.items);
}

struct point *points_find(const struct points *points, int64_t offset)
{
	size_t low = 0, high = points->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (points->items[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &points->items[low - 1] : NULL;
}

void functions_clear(struct node *node)
{
	map_for_each (struct function, function, &node->functions)
		free(function->bytecode_points.items);
	map_for_each (struct script, script, &node->scripts)
		free(script->line_starts.items);
	map_clear(&node->functions);
	map_clear(&node->scripts);
}
