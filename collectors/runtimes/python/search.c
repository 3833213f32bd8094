/* Goes through asyncio's record of all tasks. The process runs on meanwhile, so what is read is checked. */
#include "collectors/runtimes/python/search.h"

#include "collectors/runtimes/python/modules.h"
#include "formats/base/clock.h"

#define TIME_SHARE 100 /* searches take one part in this many of the time */
#define LONGEST_SAVING_NS NS_PER_SECOND
#define RETRY_NS NS_PER_SECOND

#define MOST_TASKS 16384
#define MOST_THREADS 1024
#define MOST_AWAITED_TASKS 4
#define MOST_FRAMES 256
#define SET_MASK 32 /* its table's address follows; an entry is a key and a hash */
#define FRAME_WORDS 14

struct search {
	const struct python_process *process;
	struct target *target;
	task_visitor *visit;
	void *context;
};

/* A task's coroutines, outermost first. */
struct chain {
	const struct script_frame *frames[MOST_FRAMES];
	size_t count;
};

static bool has_frame(const struct search *search, uint64_t object)
{
	const struct python_types *types = &search->process->settings.types;
	const uint64_t type = python_type_of(search->process, object);

	return type == types->coroutine || type == types->generator || type == types->async_generator;
}

/* The frame of a coroutine or a generator, or of the one that the object drives; 0 for any other object. */
static uint64_t frame_of(const struct search *search, uint64_t object)
{
	const struct python_settings *settings = &search->process->settings;

	if (!has_frame(search, object) &&
	    !has_frame(search, object = target_word(search->target, object + PYTHON_REFERENT)))
		return 0;
	object += settings->tasks.generator_frame;
	return settings->layout.minor < 11 ? target_word(search->target, object) : object;
}

/* The address just above a suspended frame's last value, which is what it awaits. */
static uint64_t top_of_values(unsigned minor, uint64_t frame, const uint64_t words[FRAME_WORDS])
{
	switch (minor) {
	case 9:
		return words[9]; /* f_stacktop */
	case 10:
		return words[8] + sizeof *words * (uint32_t)words[10]; /* f_valuestack, f_stackdepth */
	case 11:
	case 12:
	case 13:
		return frame + sizeof *words * (9 + (uint64_t)(uint32_t)words[8]); /* localsplus, stacktop */
	default:
		return words[8]; /* stackpointer */
	}
}

/* Adds the frames of a coroutine and of those that it awaits. Returns false if one cannot be read. */
static bool add_frames(const struct search *search, uint64_t coroutine, struct chain *chain)
{
	const struct python_layout *layout = &search->process->settings.layout;
	uint64_t words[FRAME_WORDS], frame;

	while ((frame = frame_of(search, coroutine))) {
		if (chain->count == MOST_FRAMES || !target_read(search->target, frame, words, sizeof words))
			return false;
		const uint64_t code = words[layout->frame_code / 8] & ~PYTHON_POINTER_TAGS;
		const uint32_t position = python_position(layout, code, words[layout->frame_instruction / 8]);

		if (!(chain->frames[chain->count++] = python_frame_at(search->process, code, position)))
			return false;
		coroutine = target_word(search->target, top_of_values(layout->minor, frame, words) - sizeof *words) &
			    ~PYTHON_POINTER_TAGS;
	}
	return true;
}

static bool read_task(const struct search *search, uint64_t address, struct python_task *task)
{
	return target_read(search->target, address + search->process->settings.tasks.task_fields, task, sizeof *task);
}

static bool is_suspended_task(const struct search *search, uint64_t address, struct python_task *task)
{
	return read_task(search, address, task) && task->awaited &&
	       python_type_of(search->process, task->context) == search->process->settings.types.context;
}

static bool is_sleep(const struct script_name *name)
{
	return name->library && name->function && strcmp(name->function, "sleep") == 0 && name->file &&
	       strstr(name->file, "/asyncio/");
}

static void visit_task(const struct search *search, uint64_t address)
{
	struct python_task task, inner, afterwards;
	struct chain chain;

	if (!is_suspended_task(search, address, &task) ||
	    !target_word(search->target, task.awaited + PYTHON_FUTURE_CALLBACK))
		return;
	const uint64_t type = python_type_of(search->process, address);
	struct await_stack stack = {0};

	/* A task that awaits another goes on in that one's coroutines. */
	chain.count = 0;
	inner = task;
	for (unsigned i = 0; i < MOST_AWAITED_TASKS && (!i || (python_type_of(search->process, inner.awaited) == type &&
							       is_suspended_task(search, inner.awaited, &inner)));
	     i++)
		if (!add_frames(search, inner.coroutine, &chain))
			return;
	if (!chain.count || !read_task(search, address, &afterwards) || memcmp(&task, &afterwards, sizeof task) != 0)
		return;
	while (chain.count && stack.depth < AWAIT_FRAMES)
		stack.frames[stack.depth++] = chain.frames[--chain.count];
	stack.is_cut = chain.count > 0;
	stack.sleeps = is_sleep(&stack.frames[0]->name);
	search->visit(search->context, task.context, &stack);
}

static void visit_set(const struct search *search, uint64_t set)
{
	struct {
		uint64_t mask, table;
	} head;

	if (!target_read(search->target, set + SET_MASK, &head, sizeof head))
		return;
	const size_t words = 2 * (head.mask < (uint64_t)4 * MOST_TASKS ? head.mask + 1 : (uint64_t)4 * MOST_TASKS);
	AUTO_FREE uint64_t *table = xcalloc(words, sizeof *table);

	target_read(search->target, head.table, table, words * sizeof *table);
	/* An entry that has been removed has the hash -1. */
	for (size_t at = 0; at < words; at += 2)
		if (table[at] && table[at + 1] != UINT64_MAX)
			visit_task(search, target_word(search->target, table[at] + PYTHON_REFERENT));
}

/* From 3.14, each thread's state has its running task, and then the head of a circular list of all its tasks. */
static void visit_lists(const struct search *search)
{
	const struct python_settings *settings = &search->process->settings;
	struct target *target = search->target;
	uint64_t thread =
		target_word(target, python_main_interpreter(search->process) + settings->layout.interpreter_threads);
	size_t tasks = 0;

	for (size_t i = 0; thread && i < MOST_THREADS; i++, thread = target_word(target, thread + PYTHON_THREAD_NEXT)) {
		const uint64_t head = thread + settings->tasks.thread_task + sizeof head;

		for (uint64_t node = target_word(target, head); node && node != head && tasks++ < MOST_TASKS;
		     node = target_word(target, node))
			visit_task(search, node - sizeof(struct python_task) - settings->tasks.task_fields);
	}
}

static __u64 word_of_target(void *target, __u64 address)
{
	return target_word(target, address);
}

/* A WeakSet keeps its references in its first attribute. */
static uint64_t first_attribute(const struct search *search, uint64_t object)
{
	return target_word(search->target, python_attributes(search->process->settings.layout.minor, object,
							     search->target, word_of_target));
}

static bool find_records(struct python_process *process, const struct search *search)
{
	const uint64_t module = python_module(process, "asyncio.tasks");
	const uint64_t running = python_lookup(process, module, "_current_tasks");
	const uint64_t all = first_attribute(
		search, python_lookup(process, module,
				      process->settings.layout.minor < 12 ? "_all_tasks" : "_scheduled_tasks"));

	if (python_type_of(process, running) != process->settings.types.dict ||
	    python_type_of(process, all) != process->settings.types.set)
		return false;
	process->all_tasks = all;
	process->settings.running_tasks = running;
	target_configure(search->target, &process->settings, sizeof process->settings);
	return true;
}

bool python_search_tasks(void *state, task_visitor *visit, void *context)
{
	struct python_process *process = state;
	const struct search search = {process, process->base.target, visit, context};
	const bool has_lists = process->settings.tasks.thread_task, is_ready = has_lists || process->all_tasks;
	const uint64_t now = monotonic_ns();

	if (now < process->next_search || (is_ready && !visit))
		return false;
	if (!is_ready && !find_records(process, &search)) {
		process->next_search = now + RETRY_NS;
		return false;
	}
	if (!visit)
		return false;
	const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (has_lists)
		visit_lists(&search);
	else
		visit_set(&search, process->all_tasks);
	/* Time that was not used is saved, so that a rare slow request is looked at however many tasks there are. */
	if (process->next_search + LONGEST_SAVING_NS < now)
		process->next_search = now - LONGEST_SAVING_NS;
	process->next_search += TIME_SHARE * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	return true;
}
