/* Loads PR's BPF object beside the hooks', and runs its programs. */
#include "collectors/analyses/pr/walker.h"

#include "collectors/loader/hooks.h"
#include "collectors/loader/landmark.h"
#include "collectors/macros/names.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pr.skel.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#define MAX_STALLS 1000 /* requests in a row that get nowhere, as when other CPUs keep the ring full */

struct pr_walker {
	struct pr_bpf *skeleton;
	struct ring_buffer *ring;
	uint64_t *read_to, *reserved_to; /* the ring's two positions */
	void (*handle)(void *receiver, const struct pr_event *event);
	void *receiver;
	uint64_t skipped; /* as last reported */
};

static void list_unmappings(uint8_t *unmappings)
{
	static const struct {
		const char *macro;
		enum pr_unmapping unmapping;
	} list[] = {
		{"munmap", PR_MUNMAP}, {"madvise", PR_MADVISE}, {"mmap", PR_MMAP},
		{"mmap2", PR_MMAP},    {"mremap", PR_MREMAP},	{"brk", PR_BRK},
		{"shmdt", PR_SHMDT},   {"execve", PR_EXEC},	{"execveat", PR_EXEC},
	};

	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		int wide = macro_number(list[i].macro, false), narrow = macro_number(list[i].macro, true);

		if (wide >= 0)
			unmappings[wide] = list[i].unmapping;
		if (narrow >= 0)
			unmappings[narrow | MACRO_COMPAT] = list[i].unmapping;
	}
}

/* The maps that come from the headers which both objects include. */
static int share_maps(struct bpf_object *object, const struct bpf_object *hooks)
{
	struct bpf_map *map;

	bpf_object__for_each_map (map, object) {
		const struct bpf_map *theirs = bpf_object__find_map_by_name(hooks, bpf_map__name(map));

		if (!theirs || bpf_map__is_internal(map))
			continue;

		int result = bpf_map__autocreate(theirs) ? bpf_map__reuse_fd(map, bpf_map__fd(theirs))
							 : bpf_map__set_autocreate(map, false);

		if (result)
			return result;
	}
	return 0;
}

static int on_event(void *context, void *event, size_t size)
{
	struct pr_walker *walker = context;

	(void)size;
	walker->handle(walker->receiver, event);
	return 0;
}

/* Each position has a page at the start of the ring's map. Returns NULL on failure. */
static uint64_t *map_position(const struct bpf_map *ring, int page)
{
	void *position = mmap(NULL, PR_PAGE, PROT_READ, MAP_SHARED, bpf_map__fd(ring), (off_t)(page * PR_PAGE));

	return position == MAP_FAILED ? NULL : position;
}

int pr_walker_open(const struct pr_walker_options *options, struct pr_walker **out, struct error *err)
{
	AUTO(pr_walker) walker = xcalloc(1, sizeof *walker);
	struct pr_bpf *skeleton = pr_bpf__open();

	*walker = (struct pr_walker){.skeleton = skeleton, .handle = options->handle, .receiver = options->receiver};
	if (!skeleton)
		return error_system(err, errno, "cannot open PR's BPF programs");
	skeleton->rodata->wants_modules = options->wants_modules;
	skeleton->bss->first_plan = options->first_plan;
	list_unmappings(skeleton->rodata->unmappings);
	bpf_program__set_autoload(skeleton->progs.pr_on_hit, options->watchpoints);
	bpf_program__set_autoattach(skeleton->progs.pr_adopt, false);

	int result = share_maps(skeleton->obj, options->hooks);

	if (result || (result = pr_bpf__load(skeleton)))
		return explain_bpf_failure(err, result, "load PR's BPF programs");
	walker->ring = ring_buffer__new(bpf_map__fd(skeleton->maps.pr_ring), on_event, walker, NULL);
	if (!walker->ring || !(walker->read_to = map_position(skeleton->maps.pr_ring, 0)) ||
	    !(walker->reserved_to = map_position(skeleton->maps.pr_ring, 1)))
		return error_system(err, errno, "cannot map PR's ring buffer");
	if (!landmark_show(skeleton->progs.pr_find_layout))
		return error_remedy(err, error_set(err, ENOTSUP, "PR cannot find where this kernel keeps page tables"),
				    "it needs CONFIG_VMAP_STACK and CONFIG_SPARSEMEM_VMEMMAP, and not Xen's PV mode");
	*out = TAKE(walker);
	return 0;
}

int pr_walker_attach(struct pr_walker *walker, struct error *err)
{
	int result = pr_bpf__attach(walker->skeleton);

	return result ? explain_bpf_failure(err, result, "attach PR's BPF programs") : 0;
}

void pr_walker_adopt(struct pr_walker *walker, uint32_t pid)
{
	union bpf_iter_link_info threads = {.task.pid = pid};
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &threads, .iter_info_len = sizeof threads);
	AUTO_CLOSE int link =
		bpf_link_create(bpf_program__fd(walker->skeleton->progs.pr_adopt), 0, BPF_TRACE_ITER, &options);
	AUTO_CLOSE int iterator = link < 0 ? link : bpf_iter_create(link);
	char nothing;

	if (iterator < 0 || read(iterator, &nothing, 1) < 0)
		__atomic_add_fetch(&walker->skeleton->bss->spaces_lost, 1, __ATOMIC_RELAXED);
}

/* Reading stops at an event that another CPU is still filling in, and a look's own tables may lie behind it. */
void pr_walker_drain(struct pr_walker *walker)
{
	const uint64_t end = __atomic_load_n(walker->reserved_to, __ATOMIC_ACQUIRE);

	while (ring_buffer__consume(walker->ring) >= 0 && *walker->read_to < end)
		sched_yield();
}

int pr_walker_look(struct pr_walker *walker, struct pr_request *request)
{
	for (int stalls = 0; request->span.start < request->span.end;) {
		uint64_t before = request->span.start;
		int outcome = program_run(walker->skeleton->progs.pr_look, request, sizeof *request);

		pr_walker_drain(walker);
		if (outcome != PR_LOOKED)
			return outcome;
		stalls = request->span.start == before ? stalls + 1 : 0;
		if (stalls == MAX_STALLS)
			return -EAGAIN;
	}
	return PR_LOOKED;
}

bool pr_walker_plan(struct pr_walker *walker, uint64_t serial, const struct pr_plan *plan)
{
	int plans = bpf_map__fd(walker->skeleton->maps.pr_plans);

	return !(plan ? bpf_map_update_elem(plans, &serial, plan, BPF_ANY) : bpf_map_delete_elem(plans, &serial));
}

int pr_walker_hit_program(const struct pr_walker *walker)
{
	return bpf_program__fd(walker->skeleton->progs.pr_on_hit);
}

struct pr_losses pr_walker_take_losses(struct pr_walker *walker)
{
	const struct pr_bpf *skeleton = walker->skeleton;
	uint64_t before = walker->skipped;

	walker->skipped =
		program_times_skipped(skeleton->progs.pr_on_exec) + program_times_skipped(skeleton->progs.pr_on_fork) +
		program_times_skipped(skeleton->progs.pr_on_macro) + program_times_skipped(skeleton->progs.pr_on_lock);
	return (struct pr_losses){__atomic_exchange_n(&walker->skeleton->bss->spaces_lost, 0, __ATOMIC_RELAXED),
				  __atomic_exchange_n(&walker->skeleton->bss->hits_lost, 0, __ATOMIC_RELAXED),
				  walker->skipped - before};
}

void pr_walker_free(struct pr_walker *walker)
{
	if (!walker)
		return;
	if (walker->read_to)
		munmap(walker->read_to, PR_PAGE);
	if (walker->reserved_to)
		munmap(walker->reserved_to, PR_PAGE);
	ring_buffer__free(walker->ring);
	pr_bpf__destroy(walker->skeleton);
	free(walker);
}
