/* Follows a Method to its ConstMethod, ConstantPool, class and symbols. */
#include "collectors/runtimes/hotspot/methods.h"

#include "collectors/runtimes/hotspot/libraries.h"
#include "collectors/runtimes/hotspot/packed.h"
#include "formats/base/clock.h"

#include <sys/param.h>
#include <zlib.h>

#define TRUSTED_NS NS_PER_SECOND /* an agent that redefines a class frees methods too, and no counter shows that */
#define MOST_LINE_BYTES (256 << 10)
#define HAS_LINE_TABLE 1
#define LONG_LINE_ENTRY 0xff

static bool read_symbol(struct hotspot *vm, uint64_t symbol, char text[SCRIPT_NAME_BYTES])
{
	size_t length = hotspot_number(vm, symbol + vm->layout.symbol_length, 2);

	length = length < SCRIPT_NAME_BYTES ? length : SCRIPT_NAME_BYTES - 1;
	text[length] = '\0';
	/* Java's own coding of text has no NUL, so one shows that this is no symbol. */
	return length && target_read(vm->target, symbol + vm->layout.symbol_text, text, length) &&
	       strlen(text) == length;
}

static bool read_pool_symbol(struct hotspot *vm, uint64_t pool, uint64_t index, char text[SCRIPT_NAME_BYTES])
{
	const struct hotspot_layout *layout = &vm->layout;

	/* Up to version 14, the lowest bit of an entry marks it. */
	return index && index < hotspot_number(vm, pool + layout->pool_length, 4) &&
	       read_symbol(vm, target_word(vm->target, pool + layout->pool_bytes + index * sizeof(uint64_t)) & ~1ULL,
			   text);
}

/* The name of a class that was made at run time ends in an address or a count, which differs from run to run. */
static void drop_serial_number(char *class)
{
	static const char lambda[] = "$$Lambda";
	char *end = strstr(class, lambda);

	end = end ? end + strlen(lambda) : strstr(class, "+0x") ?: strstr(class, "/0x");
	if (end)
		*end = '\0';
}

static const struct script_frame *read_name(struct hotspot *vm, uint64_t pool, uint64_t holder, uint64_t name_index)
{
	const struct hotspot_layout *layout = &vm->layout;
	char class[SCRIPT_NAME_BYTES], name[SCRIPT_NAME_BYTES], source[SCRIPT_NAME_BYTES];

	if (!read_symbol(vm, target_word(vm->target, holder + layout->class_name), class) ||
	    !read_pool_symbol(vm, pool, name_index, name))
		return NULL;
	drop_serial_number(class);

	const uint64_t source_index = layout->pool_file ? pool + layout->pool_file : holder + layout->class_file;
	const char *slash = strrchr(class, '/');
	AUTO_FREE char *file = read_pool_symbol(vm, pool, hotspot_number(vm, source_index, 2), source)
				       ? xasprintf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, source)
				       : NULL;
	for (char *at = class; (at = strchr(at, '/'));)
		*at = '.';
	AUTO_FREE char *function = xasprintf("%s.%s", class, name);
	return script_frame(vm->target->frames, (struct script_name){function, file, 0, is_library_class(class)});
}

/* The table follows the bytecodes. Most entries are one byte: five bits to add to the offset, three to the line. */
static void read_lines(struct hotspot *vm, struct method *method, uint64_t end)
{
	if (end <= method->bytecodes.end)
		return;
	const size_t size =
		end - method->bytecodes.end < MOST_LINE_BYTES ? end - method->bytecodes.end : MOST_LINE_BYTES;
	AUTO_FREE unsigned char *bytes = xcalloc(1, size);
	struct packed packed = {bytes, bytes + size, vm->version, false};
	struct source_line line = {0};

	target_read(vm->target, method->bytecodes.end, bytes, size);
	for (unsigned byte; (byte = packed_byte(&packed));) {
		line.bytecode += byte == LONG_LINE_ENTRY ? packed_difference(&packed) : byte >> 3;
		line.line += byte == LONG_LINE_ENTRY ? packed_difference(&packed) : byte & 7;
		if (packed.overrun || line.bytecode > method->bytecodes.end - method->bytecodes.start)
			return;
		*vec_add(&method->lines) = line;
	}
}

/* The end of a Klass has its loader, and the serial number that it was given for the Flight Recorder. */
static uint32_t read_loading(struct hotspot *vm, uint64_t holder)
{
	const struct hotspot_layout *layout = &vm->layout;
	struct struct_copy end;

	if (!struct_read(vm, holder + layout->class_loader, layout->class_bytes - layout->class_loader, &end))
		return 0;
	return crc32(0, end.bytes, end.size);
}

static bool read_method(struct hotspot *vm, uint64_t address, struct method *method)
{
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t start = target_word(vm->target, address + layout->method_constant);
	struct struct_copy constant;

	if (!struct_read(vm, start, layout->constant_bytes, &constant))
		return false;
	method->pool = struct_field(&constant, layout->constant_pool, 8);
	method->name_index = struct_field(&constant, layout->constant_name, 2);

	const uint64_t holder = target_word(vm->target, method->pool + layout->pool_class);

	if (!(method->frame = read_name(vm, method->pool, holder, method->name_index)))
		return false;
	method->loading = read_loading(vm, holder);
	method->bytecodes.start = start + layout->constant_bytes;
	method->bytecodes.end = method->bytecodes.start + struct_field(&constant, layout->constant_code_bytes, 2);
	if (struct_field(&constant, layout->constant_flags, 1) & HAS_LINE_TABLE)
		read_lines(vm, method, start + struct_field(&constant, layout->constant_words, 4) * sizeof(uint64_t));
	return true;
}

static bool was_there(const struct hotspot *vm, const struct method *method)
{
	return method->is_proven && vm->moment.unloads >= method->first_unloads &&
	       vm->moment.unloads <= method->last_unloads;
}

/* Enough while no class has been unloaded, since a redefined class has a new pool. */
static bool looks_unchanged(struct hotspot *vm, uint64_t address, const struct method *method)
{
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t start = target_word(vm->target, address + layout->method_constant);
	struct struct_copy constant;

	return start + layout->constant_bytes == method->bytecodes.start &&
	       struct_read(vm, start, layout->constant_bytes, &constant) &&
	       struct_field(&constant, layout->constant_pool, 8) == method->pool &&
	       struct_field(&constant, layout->constant_name, 2) == method->name_index;
}

/*
 * What was just read may be a freed method's remains, so it proves nothing of the present. It was there for the current
 * stack if no class has been unloaded since, or if the address held that very one before the stack was taken.
 */
static void prove_presence(struct hotspot *vm, const struct method *earlier, struct method *fresh)
{
	const bool is_same = earlier && earlier->frame == fresh->frame &&
			     earlier->bytecodes.start == fresh->bytecodes.start && earlier->loading == fresh->loading;
	const uint32_t unloads = vm->moment.unloads;

	fresh->held_since = is_same ? earlier->held_since : fresh->checked_at;
	if (hotspot_number(vm, vm->settings.unloads, 4) == unloads)
		fresh->held_since = MIN(fresh->held_since, vm->time);
	fresh->is_proven = fresh->held_since <= vm->time;
	fresh->first_unloads = is_same && earlier->is_proven ? MIN(earlier->first_unloads, unloads) : unloads;
	fresh->last_unloads = unloads;
}

struct method *method_find(struct hotspot *vm, uint64_t address, bool is_kept)
{
	struct method *method = map_find(&vm->methods, &address, sizeof address), fresh = {0};
	const bool known = method && was_there(vm, method);

	if (known && vm->time < method->checked_at + TRUSTED_NS)
		return method;
	if (known && looks_unchanged(vm, address, method)) {
		method->checked_at = monotonic_ns();
		return method;
	}
	if (!read_method(vm, address, &fresh))
		return known ? method : NULL;
	fresh.checked_at = monotonic_ns();
	prove_presence(vm, method, &fresh);

	method = map_get(&vm->methods, &address, sizeof address, sizeof *method, NULL);
	free(method->lines.items);
	*method = fresh;
	return is_kept || was_there(vm, method) ? method : NULL;
}

const struct script_frame *method_frame(struct hotspot *vm, struct method *method, uint64_t bytecode)
{
	struct source_line *best = NULL;

	if (bytecode == NO_BYTECODE)
		return method->frame;
	/* The table is in the order of the source, which need not be that of the bytecodes. */
	vec_for_each (line, &method->lines)
		if (line->bytecode <= bytecode && (!best || line->bytecode > best->bytecode))
			best = line;
	if (best && !best->frame) {
		struct script_name name = method->frame->name;

		name.line = best->line;
		best->frame = script_frame(vm->target->frames, name);
	}
	return best ? best->frame : method->frame;
}

void methods_clear(struct hotspot *vm)
{
	map_for_each (struct method, method, &vm->methods)
		free(method->lines.items);
	map_clear(&vm->methods);
}
