/* Threads' names and HotSpot's own state work in any build. Symbols add what a stopped thread is stopped for. */
#include "collectors/runtimes/hotspot/work.h"

#include "collectors/runtimes/symbol_scan.h"

#define NO_WORK (-1)
#define AT_SAFEPOINT UINT32_MAX /* among the activities of functions: whatever the safepoint was for */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* clang-format off */
/* What a thread calls to have garbage collected, or to wait until it is. */
static const char *const collecting_functions[] = {
	"JVM_GC", "_ZN15G1CollectedHeap19do_collection_pauseE", "_ZN15G1CollectedHeap7collectE",
	"_ZN15G1CollectedHeap11try_collectE", "_ZN20ParallelScavengeHeap7collectE", "_ZN16GenCollectedHeap7collectE",
	"_ZN10SerialHeap7collectE", "_ZN8GCLocker17stall_until_clearE", "_ZN14ZPageAllocator16alloc_page_stallE",
	"_ZN14XPageAllocator16alloc_page_stallE", "_ZN23ShenandoahControlThread20handle_alloc_failureE",
	"_ZN20ShenandoahController20handle_alloc_failureE", "_ZN15ShenandoahPacer14pace_for_allocE",
	"_ZN15VM_GC_Operation13doit_prologueE", "_ZN25VM_G1CollectForAllocation13doit_prologueE", NULL,
};

/* A thread calls these for a safepoint, but also for a handshake, which no counter shows. */
static const char *const pausing_functions[] = {
	"_ZN18SafepointMechanism7processE", "_ZN18SafepointMechanism23block_if_requested_slowE", NULL,
};

static const char *const collecting_operations[] = {
	"VM_G1Collect", "VM_G1Pause", "VM_G1Try", "VM_G1Concurrent", "VM_GenCollect", "VM_Parallel", "VM_Serial",
	"VM_CollectFor", "VM_CGC_", "VM_CMS_", "VM_Z", "VM_X", "VM_Shenandoah", NULL,
};

static const char *const collecting_threads[] = {
	"GC Thread#", "G1 Conc#", "G1 Main Marker", "G1 Refine#", "G1 Service", "G1 Young RemSet", "ParGC Thread",
	"CMS ", "ZWorker", "ZDriver", "ZDirector", "XWorker", "XDriver", "XDirector", "Shenandoah ", NULL,
};

static const char *const compiling_threads[] = {"C1 CompilerThre", "C2 CompilerThre", "JVMCI CompilerT", "JVMCI-native Co", NULL};
/* clang-format on */

void hotspot_work_learn(struct hotspot_facts *facts, const char *name, uint64_t address, uint64_t size)
{
	if (strncmp(name, "_ZTV", 4) == 0) {
		if (starts_with_any(name + 4 + strspn(name + 4, "0123456789"), collecting_operations))
			extents_add(&facts->collections, address, address + size, 0);
	} else if (starts_with_any(name, collecting_functions)) {
		extents_add(&facts->work, address, address + size, ACTIVITY_GARBAGE_COLLECTION);
	} else if (starts_with_any(name, LIST("_ZN20SafepointSynchronize5blockE"))) {
		extents_add(&facts->work, address, address + size, AT_SAFEPOINT);
	} else if (starts_with_any(name, pausing_functions)) {
		extents_add(&facts->work, address, address + size, ACTIVITY_SAFEPOINT);
	} else if (starts_with_any(name, LIST("_ZN8VMThread7executeE"))) {
		extents_add(&facts->requests, address, address + size, 0);
	}
}

static bool is_collecting(const struct hotspot *vm)
{
	return vm->moment.collecting || extents_find(&vm->facts->collections, vm->moment.operation - vm->target->bias);
}

/* A wait's stack is taken as it ends, when the operation is over. So other stacks must tell what it was for. */
static void follow_safepoints(struct hotspot *vm)
{
	const struct hotspot_moment *now = &vm->moment;

	if (now->safepoints < vm->safepoints || now->collections < vm->collections)
		return;
	if (is_collecting(vm) || (now->collections > vm->collections &&
				  now->collections - vm->collections >= now->safepoints - vm->safepoints))
		vm->collecting_safepoint = now->safepoints;
	vm->safepoints = now->safepoints;
	vm->collections = now->collections;
}

static int reason_for_stopping(const struct hotspot *vm)
{
	const bool has_collected =
		!vm->moment.operation && vm->moment.safepoints && vm->moment.safepoints == vm->collecting_safepoint;

	return is_collecting(vm) || has_collected ? ACTIVITY_GARBAGE_COLLECTION : ACTIVITY_SAFEPOINT;
}

static int work_of_thread(const struct hotspot *vm)
{
	const char *name = vm->moment.thread_name;

	if (starts_with_any(name, collecting_threads))
		return ACTIVITY_GARBAGE_COLLECTION;
	if (starts_with_any(name, compiling_threads))
		return ACTIVITY_COMPILING;
	if (strcmp(name, "VM Thread") == 0 && (vm->moment.collecting || vm->moment.operation))
		return reason_for_stopping(vm);
	return NO_WORK;
}

/* The operation that a thread asks for lies on its stack, and begins with its vtable. */
static int work_requested(const struct hotspot *vm, const struct runtime_stack *stack, size_t place)
{
	const struct native_frame *caller = &stack->native[place + 1];
	uint64_t word;

	for (uint64_t at = caller->sp; place + 1 < stack->count && at < caller->top; at += sizeof word) {
		if (!snapshot_read(stack->snapshot, at, &word, sizeof word))
			break;
		if (extents_find(&vm->facts->collections, word - vm->target->bias))
			return ACTIVITY_GARBAGE_COLLECTION;
	}
	return is_collecting(vm) ? ACTIVITY_GARBAGE_COLLECTION : ACTIVITY_SAFEPOINT;
}

static int work_of_functions(const struct hotspot *vm, const struct runtime_stack *stack, size_t count)
{
	int work = NO_WORK;

	for (size_t i = 0; i < count && work != ACTIVITY_GARBAGE_COLLECTION; i++) {
		const struct native_frame *frame = &stack->native[i];
		const uint64_t address = frame->address - frame->returned_to - vm->target->bias;
		const struct extent *function = frame->in_runtime ? extents_find(&vm->facts->work, address) : NULL;

		if (function)
			work = function->value == AT_SAFEPOINT ? reason_for_stopping(vm) : (int)function->value;
		else if (frame->in_runtime && extents_find(&vm->facts->requests, address))
			work = work_requested(vm, stack, i);
	}
	return work;
}

static int work_of_caller(const struct hotspot *vm, const struct runtime_stack *stack)
{
	const char *caller = stack->placed.count ? stack->placed.items[0].frame->name.function : "";

	if (starts_with_any(caller, LIST("java.lang.Thread.sleep")))
		return ACTIVITY_SLEEP;
	if (strcmp(caller, "java.lang.Runtime.gc") == 0)
		return ACTIVITY_GARBAGE_COLLECTION;
	if (starts_with_any(caller, LIST("[stub: SafepointBlob")))
		return reason_for_stopping(vm);
	return vm->moment.pending_monitor ? ACTIVITY_MONITOR : NO_WORK;
}

void hotspot_work_put(struct hotspot *vm, struct runtime_stack *stack)
{
	/* The native frames that the innermost Java frame called. */
	const size_t count = stack->placed.count ? stack->placed.items[0].place : stack->count;
	int work = NO_WORK;

	follow_safepoints(vm);
	if (!count)
		return;
	if (!stack->placed.count)
		work = work_of_thread(vm);
	if (work == NO_WORK)
		work = work_of_functions(vm, stack, count);
	if (work == NO_WORK && stack->placed.count)
		work = work_of_caller(vm, stack);
	if (work != NO_WORK)
		stack_put_innermost(stack, count, activity_frame(work));
}
