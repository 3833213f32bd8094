/* Reads a started virtual machine's fixed addresses. */
#include "collectors/runtimes/hotspot/survey.h"

#include "collectors/runtimes/symbol_scan.h"

#define WORD sizeof(uint64_t)
#define MOST_CODELETS 1024
#define MOST_COUNTERS 1024
#define MOST_THREADS 8192
#define MOST_FLAGS 4096
#define MOST_SEGMENT_BITS 16
#define ENTRY_BYTES 1024       /* of a method's entry, within which it has made its frame */
#define THREAD_BLOCK_WORDS 288 /* glibc's and musl's thread-specific data lie this near to fsbase */

/* push rbp; mov rbp, rsp. Then push r13. */
#define SET_FRAME_POINTER "\x55\x48\x8b\xec"
#define PUSH_SENDER_SP "\x41\x55"

static bool find_heaps(struct hotspot *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	struct target *target = vm->target;
	const uint64_t array = target_word(target, layout->code_heaps);
	const uint64_t count = hotspot_number(vm, array + layout->array_length, 4);
	const uint64_t items = target_word(target, array + layout->array_items);

	vm->code = (struct extent){.start = UINT64_MAX};
	for (vm->heap_count = 0; vm->heap_count < count && vm->heap_count < HOTSPOT_CODE_HEAPS; vm->heap_count++) {
		const uint64_t address = target_word(target, items + vm->heap_count * WORD);
		const struct code_heap heap = {
			.low = target_word(target, address + layout->heap_memory + layout->space_low),
			.high = target_word(target, address + layout->heap_memory + layout->space_high),
			.segment_map = target_word(target, address + layout->heap_segment_map + layout->space_low),
			.segment_bits = hotspot_number(vm, address + layout->heap_segment_bits, 4),
		};

		if (!heap.low || heap.segment_bits > MOST_SEGMENT_BITS)
			return false;
		vm->heaps[vm->heap_count] = heap;
		vm->code.start = heap.low < vm->code.start ? heap.low : vm->code.start;
		vm->code.end = heap.high > vm->code.end ? heap.high : vm->code.end;
	}
	return vm->heap_count;
}

static void add_method_entry(struct hotspot *vm, uint64_t start, uint64_t size)
{
	static const char pattern[] = SET_FRAME_POINTER PUSH_SENDER_SP;
	char code[ENTRY_BYTES];
	const size_t read = size < sizeof code ? size : sizeof code;
	const char *found =
		target_read(vm->target, start, code, read) ? memmem(code, read, pattern, strlen(pattern)) : NULL;

	extents_add(&vm->method_entries, start, start + size,
		    found ? start + (found - code) + strlen(SET_FRAME_POINTER) : 0);
}

static bool find_interpreter(struct hotspot *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t queue = target_word(vm->target, layout->interpreter);
	uint64_t at = vm->interpreter.start = target_word(vm->target, queue + layout->queue_buffer);
	char description[32];

	vm->interpreter.end = at + hotspot_number(vm, queue + layout->queue_end, 4);
	vm->method_entries.count = 0;
	for (unsigned i = 0; i < MOST_CODELETS && at < vm->interpreter.end; i++) {
		const uint64_t size = hotspot_number(vm, at + layout->codelet_size, 4);

		target_text(vm->target, target_word(vm->target, at + layout->codelet_description), description,
			    sizeof description);
		if (starts_with_any(description, (const char *const[]){"method entry point", NULL}))
			add_method_entry(vm, at, size);
		at += size;
	}
	return vm->method_entries.count;
}

/* 0 until there is one. A newer thread might not have run yet. */
static uint64_t find_oldest_thread(struct hotspot *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	uint64_t list = target_word(vm->target, layout->threads), older;

	if (layout->threads_items)
		return hotspot_number(vm, list + layout->threads_length, 4)
			       ? target_word(vm->target, target_word(vm->target, list + layout->threads_items))
			       : 0;
	for (unsigned i = 0; i < MOST_THREADS && (older = target_word(vm->target, list + layout->thread_older)); i++)
		list = older;
	return list;
}

/*
 * Each thread keeps its Thread under a pthread key, and so at one distance from its control block, which is where
 * fsbase points. Returns that distance, as the first thread shows it; or 0.
 */
static int64_t find_thread_slot(struct hotspot *vm, uint64_t thread)
{
	const uint64_t os_thread = target_word(vm->target, thread + vm->layout.thread_os);
	const uint64_t base = target_word(vm->target, os_thread + vm->layout.os_pthread);

	for (size_t word = 0; word < THREAD_BLOCK_WORDS; word++)
		if (target_word(vm->target, base + word * WORD) == thread)
			return (int64_t)(word * WORD);
	return 0;
}

/* The counters that jstat shows have a layout of their own, which no version has changed. */
static uint64_t find_counter(struct hotspot *vm, const char *wanted)
{
	const uint64_t start = target_word(vm->target, vm->layout.counters);
	struct {
		uint32_t unused[6], first, count;
	} head;
	struct {
		uint32_t length, name, unused[2], value;
	} entry;
	char name[64];

	target_read(vm->target, start, &head, sizeof head);
	for (uint64_t i = 0, at = start + head.first; i < head.count && i < MOST_COUNTERS; i++, at += entry.length)
		if (target_read(vm->target, at, &entry, sizeof entry) &&
		    target_text(vm->target, at + entry.name, name, sizeof name) && strcmp(name, wanted) == 0)
			return at + entry.value;
	return 0;
}

static bool flag_is_on(struct hotspot *vm, const char *wanted)
{
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t count = target_word(vm->target, layout->flag_count);
	uint64_t flag = target_word(vm->target, layout->flags);
	char name[32];

	for (uint64_t i = 0; i < count && i < MOST_FLAGS; i++, flag += layout->flag_bytes)
		if (target_text(vm->target, target_word(vm->target, flag + layout->flag_name), name, sizeof name) &&
		    strcmp(name, wanted) == 0)
			return hotspot_number(vm, target_word(vm->target, flag + layout->flag_value), 1);
	return false;
}

static uint64_t in_process(const struct hotspot *vm, uint64_t address)
{
	return address ? vm->target->bias + address : 0;
}

bool hotspot_survey(struct hotspot *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	struct target *target = vm->target;
	const uint64_t thread = find_oldest_thread(vm), heap = target_word(target, layout->java_heap);

	/* The first thread enters the list once the interpreter is complete, and before it runs any Java code. */
	if (!thread || !heap || !find_heaps(vm) || !find_interpreter(vm))
		return false;
	vm->call_stub_return = target_word(target, layout->call_stub_return);
	vm->return_barrier = target_word(target, in_process(vm, vm->facts->return_barrier));
	vm->settings = (struct hotspot_settings){
		.compilations = in_process(vm, vm->facts->compilations),
		.collections = heap + layout->java_heap_collections,
		/* Only a collection unloads classes, so their count can stand in. */
		.unloads = find_counter(vm, "java.cls.unloadedClasses") ?: heap + layout->java_heap_collections,
		.safepoints = find_counter(vm, "sun.rt.safepoints"),
		.collecting = heap + layout->java_heap_collecting,
		.operation = in_process(vm, vm->facts->operation),
		.thread_slot = find_thread_slot(vm, thread),
		.anchor = layout->thread_anchor,
		.pending_monitor = layout->thread_monitor,
	};
	if (!flag_is_on(vm, "DebugNonSafepoints"))
		target_note(target, "In compiled Java code, a sample's innermost line and inlined method are those of "
				    "the next call or safepoint. For exact ones, start Java with "
				    "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
	return true;
}
