/* Gathers where the selected processes connect to, looks those places up in batches, and selects their servers. */
#include "collectors/follow/follow.h"

#include "collectors/follow/survey.h"
#include "collectors/requests/claims.h"
#include "formats/base/clock.h"

#include <string.h>

/* A server may be restarted, or begin late, so what an address leads to is looked up again after this long. */
#define REMEMBERED_NS (2 * NS_PER_SECOND)
#define MOST_DESTINATIONS 4096
#define MOST_LISTENERS 65536
/* After the first few surveys, which find the tiers, each is followed by a rest this many times as long. */
#define REST_FACTOR 50
#define PROMPT_SURVEYS 16
/* The servers that are found this soon after the first request are the usual tiers. */
#define SETTLING_NS NS_PER_SECOND
/* The requests from before then are worth leaving out only if this many times as many came after. */
#define SETTLED_FACTOR 4
#define UNIX_PREFIX "unix:"

/* Its key in the map is the caller's pid, then the address as text. */
struct destination {
	uint32_t caller, listener_pid;
	struct endpoint endpoint;
	uint64_t surveyed; /* 0 while it waits for that */
};

struct follow {
	struct collection *collection;
	pid_list newcomers; /* whose open connections are yet to be looked at */
	struct map destinations;
	bool has_waiting;
	struct map listeners; /* the sockets whose servers have been dealt with */
	pid_list followed;
	unsigned surveys;
	uint64_t rest_until;
	uint64_t first_request, settled; /* times; 0 until then */
	uint64_t requests, unsettled_requests;
};

static int configure(struct collection *collection, void **state, struct error *err)
{
	(void)err;
	if (collection->options->follow && !collection->options->selection.all) {
		struct follow *follow = *state = xcalloc(1, sizeof *follow);

		follow->collection = collection;
	}
	return 0;
}

/* Any other process has only the connections that its parent had, or that it is seen to make. */
static void take_process(void *state, const struct process *process)
{
	struct follow *follow = state;

	if (process->origin == PROCESS_FOUND && !process->ended)
		*vec_add(&follow->newcomers) = process->who.pid;
}

static void take_event(void *state, const struct event *event, const struct origin *origin)
{
	const struct connection_event *connection = (const void *)event;
	struct follow *follow = state;
	char key[sizeof event->who.pid + sizeof connection->address];
	bool added;

	(void)origin;
	if (event->type == EVENT_ENTRY && ((const struct entry_event *)event)->kind == ENTRY_REQUEST &&
	    !follow->requests++)
		follow->first_request = monotonic_ns();
	if (event->type != EVENT_CONNECTION || map_count(&follow->destinations) >= MOST_DESTINATIONS)
		return;

	const char *end = mempcpy(mempcpy(key, &event->who.pid, sizeof event->who.pid), connection->address,
				  strnlen(connection->address, sizeof connection->address));
	struct destination *destination = map_get(&follow->destinations, key, end - key, sizeof *destination, &added);
	if (added) {
		*destination =
			(struct destination){event->who.pid, connection->listener_pid, {.port = connection->port}, 0};
		memcpy(&destination->endpoint.address, connection->peer, sizeof connection->peer);
		follow->has_waiting = true;
	}
}

static bool is_selected(const struct follow *follow, uint32_t pid)
{
	const struct processes *processes = follow->collection->processes;

	for (const struct process *process = NULL; (process = processes_next(processes, process));)
		if (process->who.pid == pid && !process->ended)
			return true;
	return pids_hold(&follow->followed, pid);
}

static void select_server(struct follow *follow, uint32_t pid)
{
	const struct process_facts facts = proc_facts(pid);
	struct collection *collection = follow->collection;
	struct error err;

	if (!*facts.name || is_system_service(facts.name) || is_selected(follow, pid))
		return;
	*vec_add(&follow->followed) = pid;

	AUTO_FREE char *text = hooks_add_root(collection->hooks, pid, &err)
				       ? xasprintf("%s is called, but was not followed: %s", facts.name, err.cause)
				       : xasprintf("following calls to %s (pid %u)", facts.name, pid);
	collection_note(collection, "run", text, 0);
	collection->say(text);

	const uint64_t now = monotonic_ns();
	if (!follow->requests || now < follow->first_request + SETTLING_NS) {
		follow->settled = now;
		follow->unsettled_requests = follow->requests;
	}
}

static void look_up(struct follow *follow, struct survey *survey, const struct destination *destination,
		    inode_list *out)
{
	const char *address = (const char *)map_key(destination) + sizeof destination->caller;
	/* A caller that has gone was most likely in txprof's own namespace. */
	struct namespace *from =
		survey_namespace_of(survey, destination->caller) ?: survey_namespace_of(survey, getpid());

	if (!from)
		return;
	if (strncmp(address, UNIX_PREFIX, strlen(UNIX_PREFIX)) != 0) {
		survey_find_listeners(survey, from, &destination->endpoint, out);
		return;
	}

	/* The process that began to listen may have left that to a child, as a daemon does, so the socket comes first.
	 */
	const uint32_t opener = destination->listener_pid;
	if (!namespace_find_unix_listeners(survey_namespace_of(survey, opener) ?: from, address + strlen(UNIX_PREFIX),
					   out) &&
	    opener)
		select_server(follow, opener);
}

static void select_servers(struct follow *follow, struct survey *survey, inode_list *listeners)
{
	holder_list servers = {0};
	size_t unknown = 0;

	if (map_count(&follow->listeners) > MOST_LISTENERS)
		map_clear(&follow->listeners);
	vec_for_each (inode, listeners) {
		bool added;

		map_get(&follow->listeners, inode, sizeof *inode, 0, &added);
		if (added)
			listeners->items[unknown++] = *inode;
	}
	listeners->count = unknown;
	survey_find_servers(survey, listeners, &servers);
	vec_for_each (server, &servers)
		select_server(follow, server->pid);
	free(servers.items);
}

static void take_survey(struct follow *follow, uint64_t now)
{
	__attribute__((cleanup(survey_clear))) struct survey survey = {0};
	inode_list listeners = {0};

	vec_for_each (pid, &follow->newcomers)
		survey_find_callees(&survey, *pid, &listeners);
	follow->newcomers.count = 0;
	map_for_each (struct destination, destination, &follow->destinations) {
		if (!destination->surveyed) {
			look_up(follow, &survey, destination, &listeners);
			destination->surveyed = now;
		}
	}
	follow->has_waiting = false;
	select_servers(follow, &survey, &listeners);
	free(listeners.items);
}

static uint64_t poll_follow(void *state, uint64_t now)
{
	struct follow *follow = state;

	if ((!follow->newcomers.count && !follow->has_waiting) || now < follow->rest_until)
		return 0;

	const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	take_survey(follow, now);
	if (++follow->surveys > PROMPT_SURVEYS)
		follow->rest_until = now + REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	return 0;
}

static void tick(void *state, uint64_t now)
{
	struct follow *follow = state;

	map_for_each (struct destination, destination, &follow->destinations)
		if (destination->surveyed && now > destination->surveyed + REMEMBERED_NS)
			map_remove(&follow->destinations, destination);
}

/* The last events are still polled, and no server is worth adding then. */
static void disable(void *state)
{
	((struct follow *)state)->rest_until = UINT64_MAX;
}

static int finish(void *state, struct error *err)
{
	struct follow *follow = state;

	(void)err;
	if (follow->requests > (SETTLED_FACTOR + 1) * (follow->unsettled_requests + 1))
		follow->collection->settled = follow->settled;
	return 0;
}

static void free_follow(void *state)
{
	struct follow *follow = state;

	free(follow->newcomers.items);
	free(follow->followed.items);
	map_clear(&follow->destinations);
	map_clear(&follow->listeners);
	free(follow);
}

const struct analysis follow_analysis = {
	.configure = configure,
	.process = take_process,
	.event = take_event,
	.poll = poll_follow,
	.tick = tick,
	.disable = disable,
	.finish = finish,
	.free = free_follow,
};
