/* Loads, attaches and drives the shared BPF object. */
#include "collectors/loader/hooks.h"

#include "collectors/loader/choice.h"
#include "collectors/loader/kernel_types.h"
#include "collectors/loader/prefilter.h"
#include "collectors/loader/roles.h"
#include "formats/base/clock.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/epoll.h>

#define DEFAULT_RING_BYTES (UINT64_C(16) << 20)
#define RING_BYTES_PER_CPU (UINT64_C(2) << 20)
#define LARGEST_DEFAULT_RING (UINT64_C(256) << 20)
#define LONGEST_DRAIN_NS (50 * NS_PER_MS)
#define MOST_CENSUSES 8
#define MACRO_HOOKS 3

struct hooks {
	struct hooks_bpf *object;
	struct kernel_types kernel_types;
	struct prefilter prefilter;
	bool watches_moves; /* PR must hear of a process that becomes selected, which only its next macro shows */
	bool watches_unix_sockets;
	VEC(struct bpf_link *) links;
	struct bpf_link *macro_links[MACRO_HOOKS]; /* apart from the others, as they may rest */
	uint64_t attached_at, attached_ns;	   /* of those: 0 while they rest, and the total before */
	struct bpf_link *thread_sweep;
	struct ring_buffer *ring;
	int bell; /* the ring is readable whenever it holds anything, so only the edges of its wake-ups are of use */

	void (*handle)(void *context, const struct event *event);
	void *context;
	uint64_t drain_deadline;
	unsigned drained;
};

/* The kernel wants a power of two. */
static uint32_t ring_bytes(const struct run_options *options)
{
	uint64_t wanted = options->buffer_size, bytes = 1;

	if (!wanted) {
		wanted = sysconf(_SC_NPROCESSORS_ONLN) * RING_BYTES_PER_CPU;
		wanted = wanted < DEFAULT_RING_BYTES	 ? DEFAULT_RING_BYTES
			 : wanted > LARGEST_DEFAULT_RING ? LARGEST_DEFAULT_RING
							 : wanted;
	}
	while (bytes < wanted)
		bytes *= 2;
	return bytes;
}

/* Such a run has no hook on system calls, and only those gain by casts. */
static bool only_samples(const struct run_options *options)
{
	return options->analyses == 1U << ANALYSIS_EI && !options->selection.kinds &&
	       !selection_needs_entries(&options->selection);
}

int hooks_open(const struct run_options *options, uint32_t command_pid, struct hooks **out, struct error *err)
{
	struct hooks *hooks = *out = xcalloc(1, sizeof *hooks);
	struct bpf_program *program;
	size_t size;
	const void *elf = hooks_bpf__elf_bytes(&size);

	programs_quieten_libbpf();
	hooks->kernel_types = kernel_types_open(elf, size, !only_samples(options));
	hooks->bell = epoll_create1(EPOLL_CLOEXEC);
	LIBBPF_OPTS(bpf_object_open_opts, opening, .btf_custom_path = hooks->kernel_types.path);
	hooks->object = hooks_bpf__open_opts(&opening);
	if (!hooks->object)
		return explain_bpf_failure(err, -errno, "open the BPF programs");
	bpf_object__for_each_program (program, hooks->object->obj)
		bpf_program__set_autoload(program, false);

	struct settings *settings = hooks_settings(hooks);
	settings->ring_bytes = ring_bytes(options);
	settings->tls = options->tls;
	/* PR's own programs look for threads in their storage, and EI alone looks too seldom to gain. */
	settings->thread_slots = !runs(options, ANALYSIS_PR) && !only_samples(options);
	strcpy(settings->kernel_program, "[kernel]");
	hooks->watches_moves =
		runs(options, ANALYSIS_PR) && (options->selection.owners.count || options->selection.cgroups.count);
	roles_fill(settings->roles);
	*hooks_controls(hooks) = (struct controls){.site_weight = 1, .entry_weight = 1};
	return prefilter_build(&hooks->prefilter, &options->selection, command_pid, settings, err);
}

struct hooks_bpf *hooks_object(const struct hooks *hooks)
{
	return hooks->object;
}

struct settings *hooks_settings(const struct hooks *hooks)
{
	return &hooks->object->rodata->settings;
}

struct controls *hooks_controls(const struct hooks *hooks)
{
	return &hooks->object->bss->controls;
}

static int take_event(void *context, void *data, size_t size)
{
	struct hooks *hooks = context;

	(void)size;
	hooks->handle(hooks->context, data);
	return ++hooks->drained % 64 == 0 && monotonic_ns() > hooks->drain_deadline ? -EAGAIN : 0;
}

int hooks_load(struct hooks *hooks, struct error *err)
{
	choose_programs(hooks->object, hooks->watches_moves);
	bpf_map__set_max_entries(hooks->object->maps.owners, hooks->prefilter.owners.count + 1);
	int result = hooks_bpf__load(hooks->object);

	vec_for_each (owner, &hooks->prefilter.owners)
		result = result
				 ?: bpf_map_update_elem(bpf_map__fd(hooks->object->maps.owners), &owner->uid,
							&owner->matches, BPF_ANY);
	if (result)
		return explain_bpf_failure(err, result, "load the BPF programs");
	const int ring_fd = bpf_map__fd(hooks->object->maps.ring);

	hooks->ring = ring_buffer__new(ring_fd, take_event, hooks, NULL);
	if (!hooks->ring ||
	    epoll_ctl(hooks->bell, EPOLL_CTL_ADD, ring_fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET}))
		return explain_bpf_failure(err, -errno, "map the ring buffer");
	return 0;
}

int hooks_runtimes_map(const struct hooks *hooks)
{
	return bpf_map__fd(hooks->object->maps.runtimes);
}

/* A task born during a pass, of a parent that the pass had yet to reach, may have been missed. */
static int take_census(struct hooks *hooks)
{
	uint64_t adopted = UINT64_MAX;
	int result = 0;

	for (int pass = 0; pass < MOST_CENSUSES && !result && adopted != hooks->object->bss->adopted; pass++) {
		adopted = hooks->object->bss->adopted;
		result = program_iterate(hooks->object->progs.census);
	}
	return result;
}

static struct bpf_link *attach(struct hooks *hooks, struct bpf_program *program)
{
	return *vec_add(&hooks->links) = bpf_program__attach(program);
}

static bool hooks_macros(const struct bpf_program *program)
{
	return strstr(bpf_program__section_name(program), "/sys_") != NULL;
}

static int attach_macro_hooks(struct hooks *hooks, struct error *err)
{
	struct bpf_link **link = hooks->macro_links;
	struct bpf_program *program;

	hooks->attached_at = monotonic_ns();
	bpf_object__for_each_program (program, hooks->object->obj)
		if (hooks_macros(program) && bpf_program__autoload(program) &&
		    !(*link++ = bpf_program__attach(program)))
			return explain_bpf_failure(err, -errno, "attach the BPF programs");
	return 0;
}

static void detach_macro_hooks(struct hooks *hooks)
{
	for (size_t i = 0; i < MACRO_HOOKS; i++)
		bpf_link__destroy(TAKE(hooks->macro_links[i]));
}

void hooks_rest(struct hooks *hooks)
{
	hooks_controls(hooks)->rested_until = RESTING;
	detach_macro_hooks(hooks);
	hooks->attached_ns = hooks_attached_ns(hooks, monotonic_ns());
	hooks->attached_at = 0;
}

int hooks_resume(struct hooks *hooks, struct error *err)
{
	int result = attach_macro_hooks(hooks, err);

	if (result == 0)
		hooks_controls(hooks)->rested_until = monotonic_ns();
	return result;
}

uint64_t hooks_attached_ns(const struct hooks *hooks, uint64_t now)
{
	return hooks->attached_ns + (hooks->attached_at ? now - hooks->attached_at : 0);
}

int hooks_attach(struct hooks *hooks, struct error *err)
{
	struct hooks_bpf *object = hooks->object;
	struct bpf_program *program;
	int result = attach_macro_hooks(hooks, err);

	if (result < 0)
		return result;
	bpf_object__for_each_program (program, object->obj) {
		bool tracepoint = bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP;

		if (tracepoint && !hooks_macros(program) && bpf_program__autoload(program) && !attach(hooks, program))
			return explain_bpf_failure(err, -errno, "attach the BPF programs");
	}
	if (bpf_program__autoload(object->progs.sweep_threads)) {
		hooks->thread_sweep = attach(hooks, object->progs.sweep_threads);
		if (!hooks->thread_sweep)
			return explain_bpf_failure(err, -errno, "attach the BPF programs");
	}
	result = take_census(hooks);
	return result ? explain_bpf_failure(err, result, "list the running processes") : 0;
}

void hooks_enable(struct hooks *hooks)
{
	if (bpf_program__autoload(hooks->object->progs.start_counting))
		program_iterate(hooks->object->progs.start_counting);
	hooks_controls(hooks)->collecting = true;
}

int hooks_ring_fd(const struct hooks *hooks)
{
	return hooks->bell;
}

/* Where the kernel lacks the tracepoint this fails, and arrivals on Unix sockets stay unknown. */
static void watch_unix_sockets(struct hooks *hooks)
{
	struct bpf_program *program = hooks->object->progs.on_unix_data;

	if (hooks->watches_unix_sockets || !hooks->object->bss->serves_unix_sockets || !bpf_program__autoload(program))
		return;
	hooks->watches_unix_sockets = true;
	attach(hooks, program);
}

bool hooks_drain(struct hooks *hooks, void (*handle)(void *context, const struct event *event), void *context)
{
	epoll_wait(hooks->bell, &(struct epoll_event){0}, 1, 0);
	watch_unix_sockets(hooks);
	hooks->handle = handle;
	hooks->context = context;
	hooks->drain_deadline = monotonic_ns() + LONGEST_DRAIN_NS;
	return ring_buffer__consume(hooks->ring) >= 0;
}

bool hooks_sweep(struct hooks *hooks, enum sweep_step step)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	const struct bpf_program *entries = hooks->object->progs.sweep_entries;

	hooks->object->bss->unswept = 0;
	if (step == SWEEP_THREADS && hooks->thread_sweep)
		link_iterate(hooks->thread_sweep);
	else if (step == SWEEP_ENTRIES && bpf_program__autoload(entries))
		bpf_prog_test_run_opts(bpf_program__fd(entries), &run);
	return !hooks->object->bss->unswept;
}

bool hooks_has_process(const struct hooks *hooks, uint32_t key, uint64_t serial)
{
	const struct bpf_map *processes = hooks->object->maps.processes;
	AUTO_FREE uint64_t *process = xcalloc(1, bpf_map__value_size(processes));

	/* The value begins with its serial number. */
	return bpf_map_lookup_elem(bpf_map__fd(processes), &key, process) == 0 && *process == serial;
}

struct hook_counts hooks_counts(const struct hooks *hooks)
{
	const struct hooks_bpf *object = hooks->object;
	const struct bpf_program *vital[] = {object->progs.on_enter,	   object->progs.on_exit,
					     object->progs.on_return_only, object->progs.on_birth,
					     object->progs.on_exec,	   object->progs.on_death};
	struct hook_counts counts = {0};

	memcpy(counts.lost_events, object->bss->lost_events, sizeof counts.lost_events);
	memcpy(counts.counters, object->bss->counters, sizeof counts.counters);
	for (size_t i = 0; i < ARRAY_SIZE(vital); i++)
		counts.skipped += program_times_skipped(vital[i]);
	return counts;
}

uint64_t hooks_counter(const struct hooks *hooks, enum counter counter)
{
	return hooks->object->bss->counters[counter];
}

void hooks_free(struct hooks *hooks)
{
	if (!hooks)
		return;
	detach_macro_hooks(hooks);
	vec_for_each (link, &hooks->links)
		bpf_link__destroy(*link);
	free(hooks->links.items);
	ring_buffer__free(hooks->ring);
	cleanup_close(&hooks->bell);
	hooks_bpf__destroy(hooks->object);
	kernel_types_clear(&hooks->kernel_types);
	prefilter_clear(&hooks->prefilter);
	free(hooks);
}
