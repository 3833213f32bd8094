/* Finds that instruction in each Go server, and keeps a probe on it for as long as that is cheap. */
#include "collectors/probes/handovers.h"

#include "collectors/probes/flow_x86_64.h"
#include "collectors/probes/uprobes.h"
#include "collectors/stacks/proc.h"
#include "formats/base/clock.h"
#include "formats/elf/go_table.h"

#include <errno.h>
#include <fcntl.h>

#define LARGEST_RELEASE_BYTES 4096
#define MOST_HITS_A_SECOND 5000
#define REST_NS (30 * NS_PER_SECOND)

#define UNKNOWN_HOLDERS "The holders of some Go mutexes are unknown, because "

struct go_server {
	uint32_t pid;
	uint64_t offset, no_semaphore;
	struct uprobe_places places; /* its `count` is 0 if it cannot be probed */
	int link;
};

struct handovers {
	int program;
	struct remarks *remarks;
	struct uprobes *uprobes; /* the watcher's thread has its own; NULL until the first server */
	struct map servers;	 /* by process */
	uint64_t placed;	 /* how many have been */
	uint64_t ticked, hits;
	uint64_t rests_until; /* 0 while the probes are in place */
};

struct handovers *handovers_new(int program, struct remarks *remarks)
{
	struct handovers *handovers = xcalloc(1, sizeof *handovers);

	*handovers = (struct handovers){program, remarks, .ticked = monotonic_ns()};
	return handovers;
}

/* The function that is called serves sync.Cond too, which net/http uses for each request. So the call is probed. */
static bool find_waking_call(struct image *image, uint64_t *offset)
{
	AUTO(go_table) table = go_table_open(image);
	struct go_function release, ready;
	uint8_t bytes[LARGEST_RELEASE_BYTES];
	struct flow flow;

	if (!table || !go_table_find(table, "runtime.semrelease1", &release) ||
	    !go_table_find(table, "runtime.readyWithTime", &ready) || release.size > sizeof bytes)
		return false;
	const size_t size = image_read(image, release.address, bytes, release.size);

	for (size_t at = 0; at < size && flow_decode(bytes + at, size - at, release.address + at, &flow);
	     at += flow.length)
		if (flow.kind == FLOW_CALL && flow.target == ready.address)
			return flow.probeable && image_offset_of(image, release.address + at, offset);
	return false;
}

static void attach(struct handovers *handovers, struct go_server *server)
{
	struct error err;

	if (!server->places.count)
		return;
	handovers->uprobes = handovers->uprobes ?: uprobes_new();
	server->places.event = 0;
	server->places.cookie = COOKIE_HANDOVER | ++handovers->placed << COOKIE_OFFSET_BITS;
	server->link = uprobes_attach(handovers->uprobes, handovers->program, &server->places, server->pid, &err);
	if (server->link < 0 && server->link != -ESRCH)
		remarks_add(handovers->remarks, 0, UNKNOWN_HOLDERS "%s.", err.cause);
}

static void detach(struct handovers *handovers, struct go_server *server)
{
	if (server->link >= 0)
		uprobes_detach(handovers->uprobes, server->link);
	uprobes_retire(handovers->uprobes, &server->places);
	server->link = -1;
}

void handovers_cover(struct handovers *handovers, uint64_t process, uint32_t pid)
{
	bool added;
	struct go_server *server = map_get(&handovers->servers, &process, sizeof process, sizeof *server, &added);
	AUTO(image) image = NULL;
	struct error ignored;

	if (!added)
		return;
	const uint32_t thread = proc_live_thread(pid);

	*server = (struct go_server){
		pid,
		.places = {proc_open(thread, "exe", O_RDONLY), 0, &server->offset,
			   .semaphore_offsets = &server->no_semaphore},
		.link = -1,
	};
	server->places.count = server->places.file >= 0 &&
			       image_from_fd(server->places.file, "a Go program", &image, &ignored) == 0 &&
			       find_waking_call(image, &server->offset);
	if (thread && !server->places.count)
		remarks_add(handovers->remarks, 0,
			    UNKNOWN_HOLDERS "txprof cannot find where their runtime hands them over.");
	if (!handovers->rests_until)
		attach(handovers, server);
}

static void forget(struct handovers *handovers, struct go_server *server)
{
	detach(handovers, server);
	cleanup_close(&server->places.file);
	map_remove(&handovers->servers, server);
}

void handovers_forget(struct handovers *handovers, uint64_t process)
{
	struct go_server *server = map_find(&handovers->servers, &process, sizeof process);

	if (server)
		forget(handovers, server);
}

void handovers_tick(struct handovers *handovers, uint64_t now, uint64_t hits)
{
	const uint64_t since_ns = now > handovers->ticked + NS_PER_SECOND ? now - handovers->ticked : NS_PER_SECOND;
	const bool is_dear = hits - handovers->hits > MOST_HITS_A_SECOND * (since_ns / NS_PER_MS) / 1000;

	handovers->ticked = now;
	handovers->hits = hits;
	if (!handovers->rests_until && is_dear) {
		handovers->rests_until = now + REST_NS;
		remarks_add(handovers->remarks, 0,
			    UNKNOWN_HOLDERS
			    "over %d were handed over in a second, and the probe that sees that was rested.",
			    MOST_HITS_A_SECOND);
		map_for_each (struct go_server, server, &handovers->servers)
			detach(handovers, server);
	} else if (handovers->rests_until && now > handovers->rests_until) {
		handovers->rests_until = 0;
		map_for_each (struct go_server, server, &handovers->servers)
			attach(handovers, server);
	}
}

void handovers_free(struct handovers *handovers)
{
	if (!handovers)
		return;
	map_for_each (struct go_server, server, &handovers->servers)
		forget(handovers, server);
	map_clear(&handovers->servers);
	uprobes_free(handovers->uprobes);
	free(handovers);
}
