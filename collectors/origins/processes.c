/* Keeps the tables of processes, cgroups and users. */
#include "collectors/origins/processes.h"

#include "formats/base/clock.h"
#include "formats/base/map.h"

#include <pwd.h>
#include <string.h>

#define KEPT_AFTER_END_NS (4 * NS_PER_SECOND)
/* Well above what the kernel side remembers, so that it announces a cgroup again before it is forgotten here. */
#define MOST_CGROUPS 16384

struct processes {
	struct map by_serial; /* struct process */
	struct map cgroups;   /* id to path, least recently used first */
	struct map users;     /* uid to name */
	uint64_t seen;
};

struct processes *processes_new(void)
{
	return xcalloc(1, sizeof(struct processes));
}

static const char *put_text(struct map *map, const void *key, size_t key_size, const char *text)
{
	size_t size = strlen(text) + 1;

	return memcpy(map_get(map, key, key_size, size, NULL), text, size);
}

static void hear_cgroup(struct processes *processes, const struct cgroup_event *event)
{
	const uint64_t id = event->event.who.cgroup;
	char path[sizeof event->names + sizeof "/..."], *start = path + sizeof path - 1;

	*start = '\0';
	for (const char *name = event->names; name < event->names + event->length; name += strlen(name) + 1) {
		start -= strlen(name);
		memcpy(start, name, strlen(name));
		*--start = '/';
	}
	if (event->cut)
		start = memcpy(start - strlen("/..."), "/...", strlen("/..."));

	void *old = map_find(&processes->cgroups, &id, sizeof id);
	if (old || map_count(&processes->cgroups) == MOST_CGROUPS)
		map_remove(&processes->cgroups, old ?: map_first(&processes->cgroups));
	put_text(&processes->cgroups, &id, sizeof id, *start ? start : "/");
}

static const struct process *hear_process(struct processes *processes, const struct process_event *event)
{
	const struct identity *identity = &event->identity;
	size_t generations = 0;
	bool added;

	while (generations < MAX_ANCESTORS && identity->ancestors[generations])
		generations++;
	size_t program_size = strnlen(identity->program, NAME_SIZE - 1) + 1,
	       executable_size = strnlen(identity->executable, NAME_SIZE - 1) + 1;
	size_t size = sizeof(struct process) + generations * sizeof(uint64_t) + program_size + executable_size;
	struct process *process =
		map_get(&processes->by_serial, &event->event.who.process, sizeof(uint64_t), size, &added);
	if (!added)
		return NULL;

	uint64_t *ancestors = (uint64_t *)(process + 1);
	char *names = (char *)(ancestors + generations);
	for (size_t i = 0; i < generations; i++)
		ancestors[i] = identity->ancestors[i];
	*process = (struct process){
		.who = event->event.who,
		.key = event->key,
		.origin = event->origin,
		.started = event->event.time,
		.program = memcpy(names, identity->program, program_size - 1),
		.executable = memcpy(names + program_size, identity->executable, executable_size - 1),
		.ancestors = {ancestors, generations},
	};
	/* A process can overwrite the path that it was started by. */
	if (!*process->program)
		process->program = process->executable;
	processes->seen++;
	return process;
}

const struct process *processes_hear(struct processes *processes, const struct event *event)
{
	if (event->type == EVENT_PROCESS)
		return hear_process(processes, (const struct process_event *)event);
	if (event->type == EVENT_CGROUP) {
		hear_cgroup(processes, (const struct cgroup_event *)event);
		return NULL;
	}
	struct process *process = map_find(&processes->by_serial, &event->who.process, sizeof(uint64_t));
	if (!process || process->ended)
		return NULL;
	process->ended = event->time;
	return process;
}

const struct process *processes_find(const struct processes *processes, uint64_t serial)
{
	return map_find(&processes->by_serial, &serial, sizeof serial);
}

const struct process *processes_next(const struct processes *processes, const struct process *process)
{
	return process ? map_next(process) : map_first(&processes->by_serial);
}

uint64_t processes_seen(const struct processes *processes)
{
	return processes->seen;
}

void processes_prune(struct processes *processes, uint64_t now)
{
	map_for_each (struct process, process, &processes->by_serial)
		if (process->ended && process->ended + KEPT_AFTER_END_NS < now)
			map_remove(&processes->by_serial, process);
}

const char *processes_cgroup(struct processes *processes, uint64_t id)
{
	char *path = map_find(&processes->cgroups, &id, sizeof id);

	if (!path || map_count(&processes->cgroups) < MOST_CGROUPS / 2)
		return path;
	AUTO_FREE char *copy = xstrdup(path);
	map_remove(&processes->cgroups, path);
	return put_text(&processes->cgroups, &id, sizeof id, copy);
}

const char *processes_user(struct processes *processes, uint32_t uid)
{
	const char *name = map_find(&processes->users, &uid, sizeof uid);

	if (name)
		return name;
	const struct passwd *user = getpwuid(uid);
	AUTO_FREE char *text = user ? xstrdup(user->pw_name) : xasprintf("%u", uid);
	return put_text(&processes->users, &uid, sizeof uid, text);
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	map_clear(&processes->by_serial);
	map_clear(&processes->cgroups);
	map_clear(&processes->users);
	free(processes);
}
