/* Go's row in the table of runtimes. Its frames are native ones, so it adds only "garbage collection" to a stack. */
#include "collectors/runtimes/go/process.h"
#include "collectors/runtimes/runtime.h"

static void *recognise(struct runtime_file *file)
{
	return go_program_read(file->image);
}

static void forget(void *facts)
{
	go_program_free(facts);
}

static enum attach_result attach(void *facts, struct target *target, void **state)
{
	const struct go_program *program = facts;
	struct go_settings settings = program->settings;

	if (!program->is_known) {
		target_note(
			target,
			"txprof cannot read the runtime of a program built by %s, so requests are not followed across "
			"its goroutines, and some of its stacks are cut.",
			program->version);
		return ATTACH_NEVER;
	}
	settings.running = program->slot.offset ?: (int64_t)target_word(target, target->bias + program->slot.offset_at);
	if (settings.running >= 0)
		return ATTACH_LATER; /* the loader has yet to place the library's thread-local data */
	settings.collector_start.start += target->bias;
	settings.mutex_wait.start += target->bias;
	settings.dial.start += target->bias;
	settings.read_loop.start += target->bias;
	settings.write_loop.start += target->bias;
	target_configure(target, &settings, sizeof settings);

	struct go_process *process = *state = xcalloc(1, sizeof *process);
	*process = (struct go_process){program, .target = target};
	return ATTACH_DONE;
}

static bool collects_garbage(const struct go_process *process, const struct native_frame *frame)
{
	const uint64_t address = frame->address - frame->returned_to - process->target->bias;

	vec_for_each (range, &process->program->collector)
		if (address - range->start < range->size)
			return true;
	return false;
}

static void merge(void *state, struct runtime_stack *stack)
{
	for (size_t i = stack->count; i--;) {
		if (stack->native[i].in_runtime && collects_garbage(state, &stack->native[i])) {
			stack_put(stack, i + 1, activity_frame(ACTIVITY_GARBAGE_COLLECTION));
			return;
		}
	}
}

const struct runtime go_runtime = {
	.id = RUNTIME_GO,
	.module = "[go]",
	.is_native = true,
	.recognise = recognise,
	.forget = forget,
	.attach = attach,
	.merge = merge,
};
