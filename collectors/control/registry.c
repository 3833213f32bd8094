/* Finds, makes and clears the folders of runs. */
#include "collectors/control/registry.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define ROOT_FOLDER "/run/txprof"
#define USER_FOLDER_PREFIX "/tmp/txprof-"
#define FOLDER_VARIABLE "TXPROF_RUN_DIR"

static const char *chosen_folder(void)
{
	const char *path = getenv(FOLDER_VARIABLE);

	return path && *path ? path : NULL;
}

static char *own_folder(void)
{
	if (chosen_folder())
		return xstrdup(chosen_folder());
	return geteuid() == 0 ? xstrdup(ROOT_FOLDER) : xasprintf(USER_FOLDER_PREFIX "%u", geteuid());
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int registry_open_own(struct error *err)
{
	AUTO_FREE char *path = own_folder();
	/* Those who start runs through sudo must be able to reach their own sockets in root's. */
	mode_t mode = geteuid() == 0 ? 0755 : 0700;
	bool made = mkdir(path, mode) == 0;
	int fd = made || errno == EEXIST ? open_folder(path) : -1, result;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || (made && fchmod(fd, mode) < 0))
		result = error_system(err, errno, "cannot keep the run's control socket in %s", path);
	else if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		result =
			error_set(err, EPERM, "another user can write to %s, so no control socket is safe there", path);
	else
		return fd;
	cleanup_close(&fd);
	return error_remedy(err, result, "set " FOLDER_VARIABLE " to a folder of your own, for every txprof command");
}

struct run_file_name run_file_name(uint32_t id, const char *suffix)
{
	struct run_file_name name;

	snprintf(name.text, sizeof name.text, "%u%s", id, suffix);
	return name;
}

static void list_folder(const char *path, run_places *places)
{
	int fd = open_folder(path);
	struct stat status;
	bool trusted = fd >= 0 && fstat(fd, &status) == 0 &&
		       (geteuid() == 0 || status.st_uid == 0 || status.st_uid == geteuid());
	DIR *folder = trusted ? fdopendir(fd) : NULL;

	if (!folder) {
		cleanup_close(&fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(folder));) {
		uint32_t id = (uint32_t)strtoul(entry->d_name, NULL, 10);

		if (strcmp(entry->d_name, run_file_name(id, STATE_SUFFIX).text) == 0)
			*vec_add(places) = (struct run_place){fcntl(fd, F_DUPFD_CLOEXEC, 0), id};
	}
	closedir(folder);
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct run_place *)a)->id, ((const struct run_place *)b)->id);
}

run_places registry_list(void)
{
	AUTO_FREE char *own = own_folder();
	run_places places = {0};
	glob_t others = {0};

	list_folder(own, &places);
	if (!chosen_folder() && geteuid() != 0)
		list_folder(ROOT_FOLDER, &places);
	if (!chosen_folder() && geteuid() == 0 && glob(USER_FOLDER_PREFIX "[1-9]*", 0, NULL, &others) == 0)
		for (size_t i = 0; i < others.gl_pathc; i++)
			list_folder(others.gl_pathv[i], &places);
	globfree(&others);
	sort_items(places.items, places.count, sizeof *places.items, compare_places);
	return places;
}

void registry_list_clear(run_places *places)
{
	vec_for_each (place, places)
		cleanup_close(&place->folder);
	free(places->items);
	*places = (run_places){0};
}

struct sockaddr_un address_through(int fd, const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s%s", fd, *name ? "/" : "", name);
	return address;
}

void registry_remove(struct run_place place)
{
	/* In this order: a state with no socket is a dead run. */
	unlinkat(place.folder, run_file_name(place.id, STATE_SUFFIX).text, 0);
	unlinkat(place.folder, run_file_name(place.id, SOCKET_SUFFIX).text, 0);
}
