/* Resolves the selection's names to what the kernel knows: pids, uids and cgroup ids. */
#include "collectors/loader/prefilter.h"

#include "bpf/abi/cgroup_hash.h"
#include "collectors/loader/glob.h"

#include <errno.h>
#include <fnmatch.h>
#include <mntent.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

static int set_roots(struct settings *settings, struct controls *controls, const struct selection *selection,
		     uint32_t command_pid, struct error *err)
{
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace))
		return error_remedy(err, error_system(err, errno, "cannot read /proc/self/ns/pid"),
				    "mount /proc for this pid namespace");
	if (selection->pids.count >= MAX_ROOTS)
		return error_remedy(err, error_usage(err, "--pid: at most %d processes can be named", MAX_ROOTS - 1),
				    "name their parent, or select with --program or --cgroup");
	settings->pid_namespace = namespace.st_ino;
	settings->collector_pid = getpid();
	settings->command_pid = command_pid;
	vec_for_each (pid, &selection->pids)
		controls->roots.pids[controls->roots.count++] = *pid;
	if (command_pid && (!selection->all || controls->roots.count))
		controls->roots.pids[controls->roots.count++] = command_pid;
	settings->rooted = controls->roots.count > 0;
	return 0;
}

/* Where cgroup v2 is mounted, alone or beside v1; NULL if it is not. The caller frees it. */
static char *cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *found = NULL;

	while (mounts && !found && (mount = getmntent(mounts)))
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			found = xstrdup(mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return found;
}

static uint64_t hash_path(const char *path)
{
	uint64_t hash = 0;

	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		uint64_t name = 0;

		while (*path && *path != '/')
			name = cgroup_name_hash(name, *path++);
		hash = hash * CGROUP_FACTOR + name;
	}
	return hash;
}

static int set_cgroups(struct settings *settings, const struct selection *selection, struct error *err)
{
	AUTO_FREE char *mount = cgroup_mount();
	struct stat directory;

	/* A cgroup's id is the inode number of its directory. */
	if (mount && stat(mount, &directory) == 0)
		settings->top_cgroup = directory.st_ino;
	if (selection->cgroups.count > MAX_CGROUPS)
		return error_remedy(err, error_usage(err, "--cgroup: at most %d can be named", MAX_CGROUPS),
				    "name a cgroup above them");
	if (selection->cgroups.count && !mount)
		return error_remedy(err, error_set(err, ENOENT, "--cgroup needs cgroup v2, which is not mounted"),
				    "mount it, or select with --pid or --program");
	vec_for_each (cgroup, &selection->cgroups) {
		AUTO_FREE char *path = xasprintf("%s%s", mount, *cgroup);

		if (stat(path, &directory) || !S_ISDIR(directory.st_mode))
			return error_remedy(
				err, error_set(err, ENOENT, "--cgroup: there is no cgroup %s under %s", *cgroup, mount),
				"the line of /proc/PID/cgroup that begins 0:: shows a process's cgroup");
		settings->cgroups[settings->cgroup_count++] = hash_path(*cgroup);
	}
	return 0;
}

static void judge_user(struct prefilter *prefilter, const struct selection *selection, uint32_t uid, const char *name)
{
	struct owner_verdict *verdict = NULL;

	vec_for_each (known, &prefilter->owners)
		verdict = known->uid == uid ? known : verdict;
	verdict = verdict ?: vec_add(&prefilter->owners);
	verdict->uid = uid;
	vec_for_each (glob, &selection->owners)
		verdict->matches |= fnmatch(*glob, name, 0) == 0;
}

/* A plain name is looked up. A pattern is tried on the users that can be listed, which may not be all. */
static void set_owners(struct prefilter *prefilter, struct settings *settings, const struct selection *selection)
{
	const struct passwd *user;

	settings->by_owner = selection->owners.count > 0;
	vec_for_each (glob, &selection->owners) {
		if (strpbrk(*glob, "*?[\\"))
			settings->unlisted_owners = true;
		else if ((user = getpwnam(*glob)))
			judge_user(prefilter, selection, user->pw_uid, *glob);
		else if (strspn(*glob, "0123456789") == strlen(*glob))
			judge_user(prefilter, selection, strtoul(*glob, NULL, 10), *glob);
	}
	if (!settings->unlisted_owners)
		return;
	while ((user = getpwent()))
		judge_user(prefilter, selection, user->pw_uid, user->pw_name);
	endpwent();
}

/* The analyses add the kinds that they follow unasked. */
static void set_kinds(struct settings *settings, const struct selection *selection)
{
	settings->kinds = selection->kinds & ~KINDS_OF_LIFE;
	if (selection_needs_entries(selection) && !selection->kinds)
		settings->kinds = 1U << ENTRY_REQUEST | 1U << ENTRY_MARKER;
	settings->entries_only =
		selection_needs_entries(selection) || (selection->kinds && !(selection->kinds & KINDS_OF_LIFE));
}

int prefilter_build(struct prefilter *prefilter, const struct selection *selection, uint32_t command_pid,
		    struct settings *settings, struct controls *controls, struct error *err)
{
	settings->by_program = selection->programs.count > 0;
	if (!glob_compile(&selection->programs, &settings->programs))
		return error_remedy(
			err, error_usage(err, "--program: the patterns come to more than %d characters", GLOB_PLACES),
			"shorten them with *");
	set_owners(prefilter, settings, selection);
	set_kinds(settings, selection);
	return set_roots(settings, controls, selection, command_pid, err) ?: set_cgroups(settings, selection, err);
}

void prefilter_clear(struct prefilter *prefilter)
{
	free(prefilter->owners.items);
}
