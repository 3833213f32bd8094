/* Whatever is not loaded costs nothing: EI alone puts no hook on system calls or on the scheduler. */
#include "collectors/loader/choice.h"

#include "bpf/abi/ea.h"
#include "formats/base/memory.h"

#include <bpf/btf.h>

/* --buffer also sizes the table of markers and function entries that are open. */
#define RING_BYTES_PER_ENTRY 256
#define MOST_URING_SOCKETS 4096

/* What a run may need programs for. */
enum need {
	NEED_ALWAYS,
	NEED_TIMER,
	NEED_ENTERS,	   /* both ends of each system call */
	NEED_RETURNS_ONLY, /* only its return */
	NEED_SWEEP,
	NEED_USAGE,
	NEED_WAKERS,
	NEED_FRAMES,
	NEED_REQUESTS,
	NEED_ARRIVALS,
	NEED_PROBES,
	NEED_FIND_SERVER,
	NEEDS,
};

static const struct {
	const char *name;
	enum need need;
	enum attachment attachment;
} programs[] = {
	{"on_birth", NEED_ALWAYS, ATTACH_ALWAYS},
	{"on_exec", NEED_ALWAYS, ATTACH_ALWAYS},
	{"on_death", NEED_ALWAYS, ATTACH_ALWAYS},
	{"census", NEED_ALWAYS, ATTACH_BY_ITS_USER},
	{"start_counting", NEED_USAGE, ATTACH_BY_ITS_USER},
	{"sweep_threads", NEED_SWEEP, ATTACH_ALWAYS},
	{"on_timer", NEED_TIMER, ATTACH_BY_ITS_USER},
	{"find_memory", NEED_TIMER, ATTACH_BY_ITS_USER},

	{"on_enter", NEED_ENTERS, ATTACH_TO_MACROS},
	{"on_exit", NEED_ENTERS, ATTACH_TO_MACROS},
	{"on_return_only", NEED_RETURNS_ONLY, ATTACH_TO_MACROS},
	{"on_prepare_exec", NEED_RETURNS_ONLY, ATTACH_ALWAYS},
	{"on_page", NEED_FRAMES, ATTACH_ALWAYS},

	{"on_switch", NEED_USAGE, ATTACH_ALWAYS},
	{"on_runtime", NEED_USAGE, ATTACH_ALWAYS},
	{"on_resume", NEED_USAGE, ATTACH_IF_KNOWN},
	{"on_waking", NEED_WAKERS, ATTACH_ALWAYS},
	{"on_timeout", NEED_WAKERS, ATTACH_ALWAYS},
	{"on_timeout_done", NEED_WAKERS, ATTACH_ALWAYS},

	{"on_receive", NEED_REQUESTS, ATTACH_FOR_SOCKETS},
	{"on_send", NEED_REQUESTS, ATTACH_FOR_SOCKETS},
	{"on_uring_submit", NEED_REQUESTS, ATTACH_FOR_URING},
	{"on_uring_retry", NEED_REQUESTS, ATTACH_FOR_URING},
	{"on_connect", NEED_REQUESTS, ATTACH_ALWAYS},
	{"check_sockets", NEED_REQUESTS, ATTACH_BY_ITS_USER},
	{"on_segment", NEED_ARRIVALS, ATTACH_ALWAYS},
	{"on_unix_data", NEED_ARRIVALS, ATTACH_FOR_UNIX},

	{"on_probe", NEED_PROBES, ATTACH_BY_ITS_USER},
	{"sweep_named", NEED_PROBES, ATTACH_BY_ITS_USER},
	{"find_server", NEED_FIND_SERVER, ATTACH_BY_ITS_USER},
};

_Static_assert(ARRAY_SIZE(programs) < MOST_PROGRAMS, "a run may have them all");

static bool kernel_has(const char *const *names)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	bool has = kernel;

	for (; has && *names; names++)
		has = btf__find_by_name(kernel, *names) > 0;
	btf__free(kernel);
	return has;
}

/* The change that gave sched_process_exit a record of its own, in Linux 6.16, also put it before the memory goes. */
static bool stacks_outlast_exec_and_exit(void)
{
	return kernel_has((const char *[]){"trace_event_raw_sched_process_exit", "btf_trace_sched_prepare_exec", NULL});
}

bool kernel_has_socket_source(void)
{
	return kernel_has((const char *[]){"btf_trace_sock_recv_length", "btf_trace_sched_exit_tp", NULL});
}

static void size_map(struct bpf_object *object, const char *name, bool needed, uint32_t size)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, name), needed ? size : 1);
}

void choose_programs(struct bpf_object *object, struct settings *settings, const struct probes_settings *probes,
		     struct program_choices *chosen)
{
	const bool follows_work = settings->kinds & ~KINDS_OF_LIFE, requests = settings->kinds & 1U << ENTRY_REQUEST;

	/* Only the scheduler shows a request's waits, and which thread it hands its work to. */
	settings->usage |= requests;
	settings->returns_only = settings->ma && !settings->latency && !settings->ea && !settings->rc &&
				 !follows_work && !probes->on && stacks_outlast_exec_and_exit();

	const bool counts = settings->ea || settings->ma || settings->rc || follows_work || settings->watches_moves;
	const bool needs[NEEDS] = {
		[NEED_ALWAYS] = true,
		[NEED_TIMER] = settings->ei,
		[NEED_ENTERS] = counts && !settings->returns_only && !(settings->light && settings->socket_source),
		[NEED_RETURNS_ONLY] = settings->returns_only,
		[NEED_SWEEP] = counts,
		[NEED_USAGE] = settings->usage,
		[NEED_WAKERS] = settings->rc || requests,
		[NEED_FRAMES] = settings->rc && !settings->light,
		[NEED_REQUESTS] = requests,
		[NEED_ARRIVALS] = requests && (settings->rc || settings->ea),
		[NEED_PROBES] = probes->on,
		[NEED_FIND_SERVER] = settings->finds_server,
	};
	struct program_choice *choice = chosen->items;

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct bpf_program *program = bpf_object__find_program_by_name(object, programs[i].name);
		const bool is_source = settings->socket_source && programs[i].attachment == ATTACH_FOR_SOCKETS;

		bpf_program__set_autoload(program, needs[programs[i].need]);
		if (needs[programs[i].need])
			*choice++ = (struct program_choice){programs[i].name,
							    is_source ? ATTACH_ALWAYS : programs[i].attachment,
							    .program = program};
	}
	size_map(object, "ring", true, settings->ring_bytes);
	size_map(object, "thread_slots", settings->thread_slots, 1 << THREAD_SLOT_BITS);
	size_map(object, "named_entries", probes->on, settings->ring_bytes / RING_BYTES_PER_ENTRY);
	size_map(object, "arrivals", needs[NEED_ARRIVALS], 1 << ARRIVAL_BITS);
	size_map(object, "waiting_requests", requests, MOST_URING_SOCKETS);
}
