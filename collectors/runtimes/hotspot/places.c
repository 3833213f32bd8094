/* Names an address once for each blob that holds it. */
#include "collectors/runtimes/hotspot/places.h"

#include "collectors/runtimes/hotspot/methods.h"
#include "collectors/runtimes/hotspot/packed.h"

#include <sys/param.h>

#define MOST_INLINED 64
#define MOST_STUBS 4096
#define MOST_EMPTY_POINTS 16
#define INTERPRETER_FRAME_BYTES 16 /* any size will do, to stop following the interpreter's code at a call */

struct point {
	int32_t offset;
	uint32_t scope; /* 0 if it has none */
};

static struct point read_point(struct hotspot *vm, const struct blob *blob, struct target_page *page, uint64_t index)
{
	const struct hotspot_layout *layout = &vm->layout;
	struct struct_copy copy;

	copy.size = MIN(layout->point_bytes, sizeof copy.bytes);
	target_read_near(vm->target, page, blob->points.start + index * layout->point_bytes, copy.bytes, copy.size);
	return (struct point){(int32_t)struct_field(&copy, layout->point_offset, 4),
			      struct_field(&copy, layout->point_scope, 4)};
}

/* A point describes the code before it, back to the previous one. This finds the first at or after `address`. */
static struct point find_point(struct hotspot *vm, const struct blob *blob, uint64_t address)
{
	const uint64_t count = (uint32_t)(blob->points.end - blob->points.start) / vm->layout.point_bytes;
	uint64_t low = 0, high = count;
	struct target_page page;

	page.start = 0;
	while (low < high) {
		const uint64_t middle = (low + high) / 2;

		if (read_point(vm, blob, &page, middle).offset < (int64_t)(address - blob->code.start))
			low = middle + 1;
		else
			high = middle;
	}
	for (uint64_t i = low; i < count && i < low + MOST_EMPTY_POINTS; i++) {
		const struct point point = read_point(vm, blob, &page, i);

		if (point.scope)
			return point;
	}
	return (struct point){0};
}

static void add_method(struct hotspot *vm, struct place *place, uint64_t address, uint64_t bytecode)
{
	/* Code outlives its unloaded class until it is swept, with no method, and with tables that are stale. */
	struct method *method = method_find(vm, address, place->blob->method);

	*vec_add(&place->frames) = method ? method_frame(vm, method, bytecode) : unknown_frame(vm->target);
}

/* A scope is three numbers: its caller's scope, its method's index from 1, and its bytecode's offset plus 1. */
static void add_scopes(struct hotspot *vm, struct place *place, uint32_t scope)
{
	struct target_page scopes, metadata;

	scopes.start = metadata.start = 0;
	while (scope && place->frames.count < MOST_INLINED) {
		unsigned char bytes[3 * PACKED_MOST_BYTES];
		struct packed packed = {bytes, bytes + sizeof bytes, vm->version, false};

		if (!target_read_near(vm->target, &scopes, place->blob->scopes + scope, bytes, sizeof bytes))
			return;
		scope = packed_unsigned(&packed);
		const uint64_t index = packed_unsigned(&packed), bytecode = packed_unsigned(&packed);
		uint64_t method;

		target_read_near(vm->target, &metadata, place->blob->metadata + (index - 1) * sizeof method, &method,
				 sizeof method);
		add_method(vm, place, method, bytecode ? bytecode - 1 : 0);
	}
}

static void name_method(struct hotspot *vm, struct place *place)
{
	const struct blob *blob = place->blob;
	const struct point point = find_point(vm, blob, place->address + !place->returned_to);
	/* In a prologue or an epilogue, nothing that was inlined is running. */
	const bool in_body = place->returned_to || (place->way.end == WAY_CALLS && place->way.fp.loaded) ||
			     (place->way.fp.loaded && place->way.fp.offset > 0);

	place->follows_call |= point.scope && blob->code.start + point.offset == place->address;
	place->follows_call |= place->address == blob->deopt_handlers[0] || place->address == blob->deopt_handlers[1];
	if (in_body)
		add_scopes(vm, place, point.scope);
	if (!place->frames.count)
		add_method(vm, place, blob->method, NO_BYTECODE);
}

/* One blob holds many of the routines that HotSpot writes for itself, and a list, newest first, has their names. */
static uint64_t find_routine_name(struct hotspot *vm, uint64_t address)
{
	const uint64_t newest =
		vm->facts->stub_list ? target_word(vm->target, vm->target->bias + vm->facts->stub_list) : 0;
	struct {
		uint64_t next, group, name, start, end;
	} routine = {.next = newest};

	while (routine.next != vm->newest_stub && vm->stubs.count < MOST_STUBS &&
	       target_read(vm->target, routine.next, &routine, sizeof routine))
		extents_add(&vm->stubs, routine.start, routine.end, routine.name);
	if (newest != vm->newest_stub)
		extents_sort(&vm->stubs);
	vm->newest_stub = newest;

	const struct extent *found = extents_find(&vm->stubs, address);
	return found ? found->value : 0;
}

static void name_stub(struct hotspot *vm, struct place *place)
{
	const uint64_t name = find_routine_name(vm, place->address - place->returned_to) ?: place->blob->identity.name;
	char text[64];

	target_text(vm->target, name, text, sizeof text);
	AUTO_FREE char *function = xasprintf("[stub: %s]", text);
	*vec_add(&place->frames) =
		script_frame(vm->target->frames, (struct script_name){.function = function, .library = true});
}

static bool study_blob(struct hotspot *vm, struct place *place)
{
	struct blob *blob = place->blob;
	const bool is_method = blob->kind == BLOB_METHOD;

	place->follows_call = place->returned_to && target_follows_call(vm->target, place->address);
	if (!place->returned_to || !is_method)
		place->way = way_out_find(vm->target, place->address, &blob->code, is_method ? blob->frame_bytes : 0);
	if (is_method)
		name_method(vm, place);
	else
		name_stub(vm, place);
	place->turn = blob->turn;
	return blob_remains(vm, blob);
}

static bool is_current(struct hotspot *vm, const struct place *place)
{
	return !place->blob || (blob_was_there(vm, place->blob) && place->turn == place->blob->turn);
}

const struct place *place_find(struct hotspot *vm, uint64_t address, bool returned_to)
{
	static const struct place interpreter_call = {.returned_to = true, .follows_call = true};
	const bool interpreted = extent_holds(&vm->interpreter, address);
	const uint64_t key = address << 1 | returned_to;
	struct place *place = vm->last_place, fresh = {.address = address, .returned_to = returned_to};

	if (interpreted && returned_to)
		return &interpreter_call;
	if (!place || place->address != address || place->returned_to != returned_to)
		place = map_find(&vm->places, &key, sizeof key);
	if (place && is_current(vm, place))
		return vm->last_place = place;

	if (interpreted) {
		fresh.way = way_out_find(vm->target, address, &vm->interpreter, INTERPRETER_FRAME_BYTES);
	} else if (!(fresh.blob = blob_find(vm, address)) || !study_blob(vm, &fresh)) {
		free(fresh.frames.items);
		return NULL;
	}
	place = map_get(&vm->places, &key, sizeof key, sizeof *place, NULL);
	free(place->frames.items);
	*place = fresh;
	return vm->last_place = place;
}

void places_clear(struct hotspot *vm)
{
	map_for_each (struct place, place, &vm->places)
		free(place->frames.items);
	map_clear(&vm->places);
	map_clear(&vm->blobs);
	vm->last_place = NULL;
}
