/* Loads, attaches and drives the shared BPF object. */
#include "collectors/loader/hooks.h"

#include "bpf/abi/runtimes.h"
#include "collectors/loader/choice.h"
#include "collectors/loader/landmark.h"
#include "collectors/loader/prefilter.h"
#include "collectors/loader/roles.h"
#include "formats/base/clock.h"

#include <bpf/bpf.h>
#include <hooks.skel.h>
#include <string.h>
#include <sys/epoll.h>

#define DEFAULT_RING_BYTES (UINT64_C(16) << 20)
#define RING_BYTES_PER_CPU (UINT64_C(2) << 20)
#define LARGEST_DEFAULT_RING (UINT64_C(256) << 20)
#define MOST_CENSUSES 8

struct hooks {
	struct hooks_bpf *object;
	struct prefilter prefilter;
	struct program_choices chosen;
	bool watches_unix_sockets, watches_uring;
	uint64_t attached_at, attached_ns; /* of the hooks on macros: 0 while they rest, and the total before */
	struct ring ring;
	int bell; /* the ring is readable whenever it holds anything, so only the edges of its wake-ups are of use */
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

	programs_quieten_libbpf();
	hooks->bell = epoll_create1(EPOLL_CLOEXEC);
	hooks->object = hooks_bpf__open();
	if (!hooks->object)
		return explain_bpf_failure(err, -errno, "open the BPF programs");

	struct settings *settings = hooks_settings(hooks);
	settings->ring_bytes = ring_bytes(options);
	settings->tls = options->tls;
	settings->light = options->light;
	/* PR's own programs look for threads in their storage, and EI alone looks too seldom to gain. */
	settings->thread_slots = !runs(options, ANALYSIS_PR) && !only_samples(options);
	strcpy(settings->kernel_program, "[kernel]");
	settings->watches_moves =
		runs(options, ANALYSIS_PR) && (options->selection.owners.count || options->selection.cgroups.count);
	roles_fill(settings->roles);
	*hooks_controls(hooks) = (struct controls){.site_weight = 1, .entry_weight = 1, .wait_thinning = 1};
	return prefilter_build(&hooks->prefilter, &options->selection, command_pid, settings, hooks_controls(hooks),
			       err);
}

const struct bpf_object *hooks_object(const struct hooks *hooks)
{
	return hooks->object->obj;
}

struct probes_settings *hooks_probes_settings(const struct hooks *hooks)
{
	return &hooks->object->rodata->probes_settings;
}

void hooks_size_map(const struct hooks *hooks, const char *name, uint32_t entries)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(hooks->object->obj, name), entries);
}

int hooks_map_fd(const struct hooks *hooks, const char *name)
{
	return bpf_object__find_map_fd_by_name(hooks->object->obj, name);
}

struct bpf_program *hooks_program(const struct hooks *hooks, const char *name)
{
	return bpf_object__find_program_by_name(hooks->object->obj, name);
}

struct hook_variables hooks_variables(const struct hooks *hooks)
{
	struct hooks_bpf__bss *bss = hooks->object->bss;

	return (struct hook_variables){&bss->feedback,	 &bss->ea_controls,	&bss->ea_found_server,
				       bss->lost_events, &bss->probes_counters, &bss->forks_need_probes};
}

struct settings *hooks_settings(const struct hooks *hooks)
{
	return &hooks->object->rodata->settings;
}

struct controls *hooks_controls(const struct hooks *hooks)
{
	return &hooks->object->bss->controls;
}

int hooks_load(struct hooks *hooks, struct error *err)
{
	const int cpus = count_possible_cpus(err);

	if (cpus < 0)
		return cpus;
	hooks_size_map(hooks, "word_buffers", cpus * WORD_BUFFERS);
	choose_programs(hooks->object->obj, hooks_settings(hooks), hooks_probes_settings(hooks), &hooks->chosen);
	bpf_map__set_max_entries(hooks->object->maps.owners, hooks->prefilter.owners.count + 1);
	int result = hooks_bpf__load(hooks->object);

	vec_for_each (owner, &hooks->prefilter.owners)
		result = result
				 ?: bpf_map_update_elem(bpf_map__fd(hooks->object->maps.owners), &owner->uid,
							&owner->matches, BPF_ANY);
	if (result)
		return explain_bpf_failure(err, result, "load the BPF programs");
	/* Where this fails, as in Xen's PV mode, samples copy what they read as other snapshots do. */
	if (bpf_program__autoload(hooks->object->progs.find_memory))
		landmark_show(hooks->object->progs.find_memory);
	const int ring_fd = bpf_map__fd(hooks->object->maps.ring);

	result = ring_open(&hooks->ring, ring_fd, bpf_map__max_entries(hooks->object->maps.ring));
	if (!result &&
	    epoll_ctl(hooks->bell, EPOLL_CTL_ADD, ring_fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET}))
		result = -errno;
	return result ? explain_bpf_failure(err, result, "map the ring buffer") : 0;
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

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define for_each_choice(choice, hooks) for (__auto_type choice = (hooks)->chosen.items; choice->name; choice++)

/* Attaches the programs that are attached in this way. Returns 0, or the last failure. */
static int attach_all(struct hooks *hooks, enum attachment attachment)
{
	int result = 0;

	for_each_choice (choice, hooks)
		if (choice->attachment == attachment && !(choice->link = bpf_program__attach(choice->program)))
			result = -errno;
	return result;
}

static int attach_macro_hooks(struct hooks *hooks, struct error *err)
{
	hooks->attached_at = monotonic_ns();

	const int result = attach_all(hooks, ATTACH_TO_MACROS);

	return result ? explain_bpf_failure(err, result, "attach the BPF programs") : 0;
}

static void detach_macro_hooks(struct hooks *hooks)
{
	for_each_choice (choice, hooks)
		if (choice->attachment == ATTACH_TO_MACROS)
			bpf_link__destroy(TAKE(choice->link));
}

/* Where the kernel lacks a tracepoint this fails, and arrivals on Unix sockets or io_uring's transfers stay unknown. */
static void attach_on_demand(struct hooks *hooks)
{
	const struct controls *controls = hooks_controls(hooks);

	if (controls->needs.unix_arrivals && !hooks->watches_unix_sockets) {
		hooks->watches_unix_sockets = true;
		attach_all(hooks, ATTACH_FOR_UNIX);
	}
	if (controls->needs.uring && !hooks->watches_uring) {
		hooks->watches_uring = true;
		attach_all(hooks, ATTACH_FOR_URING);
		attach_all(hooks, ATTACH_FOR_SOCKETS);
	}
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
	int result = attach_macro_hooks(hooks, err);

	if (result < 0)
		return result;
	result = attach_all(hooks, ATTACH_ALWAYS);
	if (result < 0)
		return explain_bpf_failure(err, result, "attach the BPF programs");
	attach_all(hooks, ATTACH_IF_KNOWN);
	result = take_census(hooks);
	attach_on_demand(hooks);
	return result ? explain_bpf_failure(err, result, "list the running processes") : 0;
}

int hooks_add_root(struct hooks *hooks, uint32_t pid, struct error *err)
{
	struct controls *controls = hooks_controls(hooks);

	if (controls->followed.count == MAX_ROOTS)
		return error_set(err, ENOSPC, "cannot add process %u: a run follows at most %d", pid, MAX_ROOTS);
	controls->followed.pids[controls->followed.count++] = pid;

	const int result = take_census(hooks);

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

bool hooks_drain(struct hooks *hooks, event_handler *handle, void *context, uint64_t deadline)
{
	epoll_wait(hooks->bell, &(struct epoll_event){0}, 1, 0);
	attach_on_demand(hooks);
	return ring_drain(&hooks->ring, handle, context, deadline);
}

static void run_if_loaded(const struct bpf_program *program)
{
	if (bpf_program__autoload(program))
		program_run(program, NULL, 0);
}

bool hooks_sweep(struct hooks *hooks)
{
	hooks->object->bss->unswept = 0;
	for_each_choice (choice, hooks)
		if (choice->program == hooks->object->progs.sweep_threads && choice->link)
			link_iterate(choice->link);
	if (hooks_controls(hooks)->needs.named_sweep)
		run_if_loaded(hooks->object->progs.sweep_named);
	return !hooks->object->bss->unswept;
}

void hooks_check_sockets(const struct hooks *hooks)
{
	run_if_loaded(hooks->object->progs.check_sockets);
}

bool hooks_is_on_macros(const struct hooks *hooks, uint32_t id)
{
	for_each_choice (choice, hooks)
		if (choice->attachment == ATTACH_TO_MACROS && program_id(choice->program) == id)
			return true;
	return false;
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
	struct hook_counts counts = {0};

	memcpy(counts.lost_events, object->bss->lost_events, sizeof counts.lost_events);
	memcpy(counts.counters, object->bss->counters, sizeof counts.counters);
	for_each_choice (choice, hooks)
		counts.skipped += program_times_skipped(choice->program);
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
	for_each_choice (choice, hooks)
		bpf_link__destroy(choice->link);
	ring_close(&hooks->ring);
	cleanup_close(&hooks->bell);
	hooks_bpf__destroy(hooks->object);
	prefilter_clear(&hooks->prefilter);
	free(hooks);
}
