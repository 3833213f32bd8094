/* HotSpot's row in the table of runtimes: recognises libjvm.so, attaches, and hands generated frames to the walk. */
#include "collectors/runtimes/hotspot/libraries.h"
#include "collectors/runtimes/hotspot/methods.h"
#include "collectors/runtimes/hotspot/places.h"
#include "collectors/runtimes/hotspot/survey.h"
#include "collectors/runtimes/hotspot/walk.h"
#include "collectors/runtimes/hotspot/work.h"
#include "collectors/runtimes/runtime.h"
#include "collectors/runtimes/symbol_scan.h"

#define OLDEST_VERSION 11
#define NEWEST_VERSION 25
#define MOST_PLACES 200000
#define MOST_METHODS 100000

static void learn_symbol(void *context, const char *name, uint64_t address, uint64_t size)
{
	struct hotspot_facts *facts = context;

	if (strcmp(name, "_ZN13CompileBroker15_compilation_idE") == 0)
		facts->compilations = address;
	else if (strcmp(name, "_ZN8VMThread17_cur_vm_operationE") == 0)
		facts->operation = address;
	else if (strcmp(name, "_ZN12StubRoutines19_cont_returnBarrierE") == 0)
		facts->return_barrier = address;
	else if (strcmp(name, "_ZN12StubCodeDesc5_listE") == 0)
		facts->stub_list = address;
	else
		hotspot_work_learn(facts, name, address, size);
}

static void *recognise(struct runtime_file *file)
{
	struct hotspot_tables tables = {0};

	file->is_runtime_code |= is_jdk_file(file->name);
	if (strcmp(file->name, "libjvm.so") != 0 || !hotspot_tables_find(file->image, &tables))
		return NULL;

	struct hotspot_facts *facts = xcalloc(1, sizeof *facts);
	facts->tables = tables;
	facts->code = executable_extent(file->image);
	symbol_scan(file->image, learn_symbol, facts);
	extents_sort(&facts->work);
	extents_sort(&facts->collections);
	extents_sort(&facts->requests);
	return facts;
}

static void forget(void *context)
{
	struct hotspot_facts *facts = context;

	free(facts->work.items);
	free(facts->collections.items);
	free(facts->requests.items);
	free(facts);
}

static enum attach_result decline(struct hotspot *vm)
{
	char release[64];

	target_text(vm->target, target_word(vm->target, vm->layout.release), release, sizeof release);
	target_note(vm->target,
		    "HotSpot %s is not a version that txprof can read (it knows Java %d to %d), so its stacks have "
		    "native frames only.",
		    *release ? release : "of an unknown release", OLDEST_VERSION, NEWEST_VERSION);
	return ATTACH_NEVER;
}

static enum attach_result attach(void *facts, struct target *target, void **state)
{
	struct hotspot *vm = *state = *state ?: xcalloc(1, sizeof *vm);
	struct hotspot_layout *layout = &vm->layout;
	const bool read_before = layout->call_stub_return;

	vm->facts = facts;
	vm->target = target;
	if (!read_before)
		hotspot_layout_read(target, &vm->facts->tables, layout);
	if (!target_word(target, layout->call_stub_return))
		return ATTACH_LATER;
	/* The library's constructors may have been filling the tables in then. */
	if (read_before && layout->missing)
		hotspot_layout_read(target, &vm->facts->tables, layout);

	vm->version = hotspot_number(vm, layout->major_version, 4);
	if (layout->missing || !layout->point_bytes || vm->version < OLDEST_VERSION || vm->version > NEWEST_VERSION)
		return decline(vm);
	if (!hotspot_survey(vm))
		return ATTACH_LATER;
	target_configure(target, &vm->settings, sizeof vm->settings);
	return ATTACH_DONE;
}

static void detach(void *state)
{
	struct hotspot *vm = state;

	places_clear(vm);
	methods_clear(vm);
	free(vm->method_entries.items);
	free(vm->stubs.items);
	free(vm);
}

static void begin_stack(struct hotspot *vm, const struct runtime_stack *stack)
{
	if (map_count(&vm->places) > MOST_PLACES || map_count(&vm->blobs) > MOST_PLACES)
		places_clear(vm);
	if (map_count(&vm->methods) > MOST_METHODS)
		methods_clear(vm);
	vm->time = stack->time;
	vm->reached_java = false;
	if (stack->snapshot->words == HOTSPOT_MOMENT_WORDS) {
		memcpy(&vm->moment, snapshot_words(stack->snapshot), sizeof vm->moment);
		vm->moment.thread_name[sizeof vm->moment.thread_name - 1] = '\0';
		return;
	}
	/* It was taken just before the kernel side had its settings. */
	vm->moment = (struct hotspot_moment){
		.compilations = hotspot_number(vm, vm->settings.compilations, 4),
		.collections = hotspot_number(vm, vm->settings.collections, 4),
		.unloads = hotspot_number(vm, vm->settings.unloads, 4),
	};
}

static enum runtime_step step(void *state, struct runtime_stack *stack, struct registers *registers)
{
	struct hotspot *vm = state;
	struct native_frame *frame = &stack->native[stack->count - 1];

	if (stack->count == 1)
		begin_stack(vm, stack);
	if (!extent_holds(&vm->code, frame->address))
		return RUNTIME_STEP_DECLINED;
	frame->hidden = true;
	return hotspot_walk_frame(vm, stack, stack->count - 1, registers, frame->returned_to) ? RUNTIME_STEP_DONE
											      : RUNTIME_STEP_END;
}

/* Native code that could not be unwound need not hide the Java frames that called it. The stack stays cut. */
static void resume_at_last_java_frame(struct hotspot *vm, struct runtime_stack *stack)
{
	struct registers registers = {.known = 1 << REGISTER_IP | 1 << REGISTER_SP | 1 << REGISTER_FP};
	uint64_t *values = registers.values;

	values[REGISTER_SP] = vm->moment.last_sp;
	values[REGISTER_FP] = vm->moment.last_fp;
	values[REGISTER_IP] = vm->moment.last_ip;
	if (!values[REGISTER_IP])
		snapshot_read(stack->snapshot, values[REGISTER_SP] - sizeof *values, &values[REGISTER_IP],
			      sizeof *values);
	for (size_t i = 0; i < STACK_MAX_FRAMES && extent_holds(&vm->code, values[REGISTER_IP]); i++)
		if (!hotspot_walk_frame(vm, stack, stack->count, &registers, true))
			return;
}

static void merge(void *state, struct runtime_stack *stack)
{
	struct hotspot *vm = state;

	if (stack->cut != CUT_NONE && !vm->reached_java && vm->moment.last_sp)
		resume_at_last_java_frame(vm, stack);
	hotspot_work_put(vm, stack);
}

const struct runtime hotspot_runtime = {
	.id = RUNTIME_HOTSPOT,
	.module = "[java]",
	.recognise = recognise,
	.forget = forget,
	.attach = attach,
	.detach = detach,
	.step = step,
	.merge = merge,
};
