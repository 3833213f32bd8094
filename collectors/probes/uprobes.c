/* Attaches through multi-uprobe links, which libbpf 1.1 has no call for, or else through trace events. */
#include "collectors/probes/uprobes.h"

#include "collectors/probes/closer.h"
#include "collectors/probes/trace_events.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>

#define ATTACH_UPROBE_MULTI 48

/* BPF_LINK_CREATE's part of union bpf_attr, as Linux 6.6 extended it. */
struct multi_link_request {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, multi_flags, pid, padding;
};

struct uprobes {
	bool multi;
	struct trace_events *events; /* opened at the first need */
	struct closer *closer;
};

static int create_link(struct multi_link_request *request)
{
	int link;

	request->attach_type = ATTACH_UPROBE_MULTI;
	link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof *request);
	return link < 0 ? -errno : link;
}

/*
 * A kernel that has the links gets as far as finding that "/" is no regular file. At first their pid filter let only
 * the main thread through; the change that mended it also refuses a negative pid, before it looks at the path.
 */
static bool has_sound_multi_links(void)
{
	const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
	struct bpf_prog_load_opts options = {.sz = sizeof options, .expected_attach_type = ATTACH_UPROBE_MULTI};
	AUTO_CLOSE int program =
		bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero, ARRAY_SIZE(return_zero), &options);
	uint64_t offset = 0;
	struct multi_link_request request = {
		.program = (uint32_t)program, .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset, .count = 1};

	if (program < 0 || create_link(&request) != -EBADF)
		return false;
	request.pid = UINT32_MAX;
	return create_link(&request) == -EINVAL;
}

struct uprobes *uprobes_new(void)
{
	struct uprobes *uprobes = xcalloc(1, sizeof *uprobes);

	uprobes->multi = has_sound_multi_links();
	uprobes->closer = closer_new();
	return uprobes;
}

unsigned uprobes_attach_type(const struct uprobes *uprobes)
{
	return uprobes->multi ? ATTACH_UPROBE_MULTI : 0;
}

static int attach_multi(int program, const struct uprobe_places *places, uint32_t pid, struct error *err)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", places->file);
	AUTO_FREE uint64_t *cookies = xcalloc(places->count, sizeof *cookies);
	struct multi_link_request request = {
		.program = (uint32_t)program,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)places->offsets,
		.semaphore_offsets = (uintptr_t)places->semaphore_offsets,
		.cookies = (uintptr_t)cookies,
		.count = (uint32_t)places->count,
		.pid = pid,
	};
	int link;

	for (size_t i = 0; i < places->count; i++)
		cookies[i] = places->cookie + places->offsets[i];
	link = create_link(&request);
	return link < 0 ? error_system(err, -link, "the kernel refused the probes") : link;
}

int uprobes_attach(struct uprobes *uprobes, int program, struct uprobe_places *places, uint32_t pid, struct error *err)
{
	if (uprobes->multi)
		return attach_multi(program, places, pid, err);
	if (!uprobes->events) {
		int result = trace_events_open(&uprobes->events, err);

		if (result < 0)
			return result;
	}
	return trace_events_attach(uprobes->events, program, places, pid, err);
}

void uprobes_detach(struct uprobes *uprobes, int descriptor)
{
	closer_close(uprobes->closer, descriptor);
}

void uprobes_retire(struct uprobes *uprobes, struct uprobe_places *places)
{
	if (places->anchor)
		uprobes_detach(uprobes, places->anchor);
	places->anchor = 0;
}

void uprobes_free(struct uprobes *uprobes)
{
	if (!uprobes)
		return;
	closer_free(uprobes->closer);
	trace_events_free(uprobes->events);
	free(uprobes);
}
