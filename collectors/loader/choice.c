/* Whatever is not loaded costs nothing: EI alone puts no hook on system calls or on the scheduler. */
#include "collectors/loader/choice.h"

#include <bpf/btf.h>

/* --buffer also sizes the table of connections and markers, whose every bucket each sweep must visit. */
#define RING_BYTES_PER_ENTRY 256

static bool follows_work(const struct settings *settings)
{
	return settings->kinds & ~KINDS_OF_LIFE;
}

/* The change that gave sched_process_exit a record of its own, in Linux 6.16, also put it before the memory goes. */
static bool stacks_outlast_exec_and_exit(void)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	bool outlast = kernel &&
		       btf__find_by_name_kind(kernel, "trace_event_raw_sched_process_exit", BTF_KIND_STRUCT) > 0 &&
		       btf__find_by_name_kind(kernel, "btf_trace_sched_prepare_exec", BTF_KIND_TYPEDEF) > 0;

	btf__free(kernel);
	return outlast;
}

static bool returns_are_enough(const struct hooks_bpf *object)
{
	const struct settings *settings = &object->rodata->settings;

	return settings->ma && !settings->latency && !settings->ea && !settings->rc && !follows_work(settings) &&
	       !object->rodata->probes_settings.on && stacks_outlast_exec_and_exit();
}

static void size_maps(struct hooks_bpf *object)
{
	const struct settings *settings = &object->rodata->settings;

	bpf_map__set_max_entries(object->maps.thread_slots, settings->thread_slots ? 1 << THREAD_SLOT_BITS : 1);
	bpf_map__set_max_entries(object->maps.ring, settings->ring_bytes);
	bpf_map__set_max_entries(object->maps.entries,
				 follows_work(settings) ? settings->ring_bytes / RING_BYTES_PER_ENTRY : 1);
	if (!(settings->kinds & 1U << ENTRY_REQUEST)) {
		bpf_map__set_max_entries(object->maps.outbounds, 1);
		bpf_map__set_max_entries(object->maps.arrivals, 1);
	}
}

void choose_programs(struct hooks_bpf *object, bool watches_moves)
{
	struct settings *settings = &object->rodata->settings;

	settings->returns_only = returns_are_enough(object);

	const bool requests = settings->kinds & 1U << ENTRY_REQUEST;
	const bool macros = settings->ea || settings->ma || settings->rc || follows_work(settings) || watches_moves;
	const struct {
		struct bpf_program *program;
		bool needed;
	} choices[] = {
		{object->progs.census, true},
		{object->progs.on_birth, true},
		{object->progs.on_exec, true},
		{object->progs.on_death, true},
		{object->progs.on_enter, macros && !settings->returns_only},
		{object->progs.on_exit, macros && !settings->returns_only},
		{object->progs.on_return_only, settings->returns_only},
		{object->progs.on_prepare_exec, settings->returns_only},
		{object->progs.sweep_threads, macros},
		{object->progs.sweep_entries, follows_work(settings)},
		{object->progs.start_counting, settings->usage},
		{object->progs.on_switch, settings->usage},
		{object->progs.on_runtime, settings->usage},
		{object->progs.on_unix_data, settings->usage && requests},
		{object->progs.on_segment, settings->usage && requests},
	};

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		bpf_program__set_autoload(choices[i].program, choices[i].needed);
	size_maps(object);
}
