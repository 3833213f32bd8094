/* Finds a blob through its heap's segment map, and decides how long what was read of it can be trusted. */
#include "collectors/runtimes/hotspot/blobs.h"

#include "collectors/runtimes/symbol_scan.h"
#include "formats/base/clock.h"

#define FREE_SEGMENT 0xff
#define MOST_HOPS 1024
#define LARGEST_FRAME_WORDS (1 << 17)
/* For another method to take an address, it must be compiled, which shows in a counter where the build has symbols. */
#define TRUSTED_NS (100 * NS_PER_MS)
#define TRUSTED_WITHOUT_COUNTER_NS (10 * NS_PER_MS)

/* From version 23 a blob has offsets in place of pointers, and keeps its tables outside the code cache. */
static void read_tables(const struct hotspot_layout *layout, const struct struct_copy *header, struct blob *blob)
{
#define FIELD(name, size) struct_field(header, layout->block_bytes + layout->name, size)
	blob->method = FIELD(nmethod_method, 8);
	blob->original_pc = (int32_t)FIELD(nmethod_original_pc, 4);
	if (!layout->nmethod_immutable_data) {
		blob->deopt_handlers[0] = FIELD(nmethod_deopt, 8);
		blob->deopt_handlers[1] = FIELD(nmethod_deopt_handle, 8);
		blob->metadata = blob->address + FIELD(nmethod_metadata, 4);
		blob->scopes = FIELD(nmethod_scopes, 8);
		blob->points.start = blob->address + FIELD(nmethod_points, 4);
		blob->points.end = blob->address + FIELD(nmethod_dependencies, 4);
		return;
	}
	blob->deopt_handlers[0] = blob->address + FIELD(nmethod_deopt, 4);
	blob->deopt_handlers[1] = blob->address + FIELD(nmethod_deopt_handle, 4);
	blob->metadata = layout->nmethod_metadata ? blob->code.end + FIELD(nmethod_metadata, 2)
						  : FIELD(blob_mutable_data, 8) + FIELD(blob_relocation_bytes, 4);
	blob->points.start = FIELD(nmethod_immutable_data, 8) + FIELD(nmethod_points, 4);
	blob->points.end = blob->scopes = FIELD(nmethod_immutable_data, 8) + FIELD(nmethod_scopes, 4);
}

static enum blob_kind kind_of(const char *name)
{
	if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
		return BLOB_METHOD;
	if (strcmp(name, "I2C/C2I adapters") == 0)
		return BLOB_ADAPTER;
	return starts_with_any(name, (const char *const[]){"upcall", "Upcall", NULL}) ? BLOB_UPCALL : BLOB_STUB;
}

static bool read_header(struct hotspot *vm, uint64_t address, struct struct_copy *header)
{
	const struct hotspot_layout *layout = &vm->layout;

	return struct_read(vm, address - layout->block_bytes, layout->block_bytes + layout->nmethod_bytes, header);
}

static bool is_used(const struct hotspot_layout *layout, const struct struct_copy *header)
{
	return struct_field(header, layout->block_used, 1) == 1;
}

static bool is_same(const struct hotspot_layout *layout, const struct struct_copy *header, const struct blob *blob)
{
	return is_used(layout, header) && FIELD(blob_name, 8) == blob->identity.name &&
	       FIELD(blob_size, 4) == blob->identity.size &&
	       (blob->kind != BLOB_METHOD || (FIELD(nmethod_compile_id, 4) == blob->identity.compile_id &&
					      FIELD(nmethod_method, 8) == blob->method));
}

static void describe(struct hotspot *vm, const struct struct_copy *header, struct blob *blob)
{
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t frame_words = FIELD(blob_frame_words, 4);
	char name[32];

	*blob = (struct blob){
		.address = blob->address,
		.identity = {.name = FIELD(blob_name, 8), .size = FIELD(blob_size, 4)},
		.code.start =
			layout->nmethod_immutable_data ? blob->address + FIELD(blob_code, 4) : FIELD(blob_code, 8),
		.code.end = blob->address + FIELD(blob_data, 4),
		.frame_bytes = frame_words < LARGEST_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0,
		.turn = blob->turn + 1,
		/* A method's number says whether it is newer than a stack. Else only the time can. */
		.known_from = blob->turn && !vm->settings.compilations ? monotonic_ns() : 0,
	};
	target_text(vm->target, blob->identity.name, name, sizeof name);
	blob->kind = kind_of(name);
	blob->is_freed = !is_used(layout, header) || blob->code.start < blob->address ||
			 blob->code.end > blob->address + blob->identity.size;
	if (blob->kind == BLOB_METHOD) {
		blob->identity.compile_id = FIELD(nmethod_compile_id, 4);
		read_tables(layout, header, blob);
	}
#undef FIELD
}

static bool is_trusted(const struct hotspot *vm, const struct blob *blob)
{
	if (vm->time <= blob->checked_at)
		return true;
	return blob->compilations == vm->moment.compilations && blob->collections == vm->moment.collections &&
	       vm->time < blob->checked_at + (vm->settings.compilations ? TRUSTED_NS : TRUSTED_WITHOUT_COUNTER_NS);
}

bool blob_was_there(struct hotspot *vm, struct blob *blob)
{
	if (blob->is_freed || !is_trusted(vm, blob)) {
		const uint64_t now = monotonic_ns();
		struct struct_copy header;

		/* The process has exited, which leaves its last few stacks to what was read before. */
		if (!read_header(vm, blob->address, &header))
			return !blob->is_freed && blob->collections == vm->moment.collections;
		if (blob->is_freed || !is_same(&vm->layout, &header, blob))
			describe(vm, &header, blob);
		blob->checked_at = now;
		blob->compilations = vm->moment.compilations;
		blob->collections = vm->moment.collections;
	}
	return !blob->is_freed && vm->time >= blob->known_from &&
	       (!vm->settings.compilations || blob->identity.compile_id <= vm->moment.compilations);
}

bool blob_remains(struct hotspot *vm, const struct blob *blob)
{
	struct struct_copy header;

	return read_header(vm, blob->address, &header) && is_same(&vm->layout, &header, blob);
}

/* Each segment's byte in the map says how many segments to go back, until one is its block's first. */
static uint64_t find_start(struct hotspot *vm, const struct code_heap *heap, uint64_t address)
{
	uint64_t segment = (address - heap->low) >> heap->segment_bits;
	struct target_page map;
	uint8_t back;

	map.start = 0;
	for (unsigned hop = 0; hop < MOST_HOPS; hop++, segment -= back) {
		if (!target_read_near(vm->target, &map, heap->segment_map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->low + (segment << heap->segment_bits) + vm->layout.block_bytes;
	}
	return 0;
}

struct blob *blob_find(struct hotspot *vm, uint64_t address)
{
	uint64_t start = 0;
	bool added;

	for (const struct code_heap *heap = vm->heaps; heap < vm->heaps + vm->heap_count; heap++)
		if (address >= heap->low && address < heap->high)
			start = find_start(vm, heap, address);
	if (!start)
		return NULL;

	struct blob *blob = map_get(&vm->blobs, &start, sizeof start, sizeof *blob, &added);
	if (added)
		*blob = (struct blob){.address = start, .is_freed = true};
	/* A call may be a blob's last instruction. */
	return blob_was_there(vm, blob) && address >= blob->code.start && address <= blob->code.end ? blob : NULL;
}
