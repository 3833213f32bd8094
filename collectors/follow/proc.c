/* Reads the folders and links of /proc. */
#include "collectors/follow/proc.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#define SOCKET_LINK "socket:["

/* The number that an entry of a folder is named by, or -1. */
static long number_of(const struct dirent *entry)
{
	char *end;
	long number = strtol(entry->d_name, &end, 10);

	return end > entry->d_name && !*end ? number : -1;
}

void proc_list_processes(pid_list *out)
{
	DIR *folder = opendir("/proc");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (number_of(entry) > 0)
			*vec_add(out) = number_of(entry);
	closedir(folder);
}

struct process_facts proc_facts(uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/stat", pid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	struct process_facts facts = {0};
	char text[256] = "";

	if (!file || !fread(text, 1, sizeof text - 1, file))
		return facts;

	/* It begins "PID (NAME) STATE PARENT", and the name may hold anything. */
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	if (open && close > open && strlen(close) > strlen(") S ")) {
		snprintf(facts.name, sizeof facts.name, "%.*s", (int)(close - open - 1), open + 1);
		facts.parent = strtoul(close + strlen(") S "), NULL, 10);
	}
	return facts;
}

static bool is_interpreter(const char *name)
{
	static const char *const names[] = {"python", "node", "java", "ruby", "perl", "php"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncmp(name, names[i], strlen(names[i])) &&
		    !name[strlen(names[i]) + strspn(name + strlen(names[i]), "0123456789.")])
			return true;
	return false;
}

char *proc_describe(uint32_t pid)
{
	const struct process_facts facts = proc_facts(pid);
	AUTO_FREE char *path = xasprintf("/proc/%u/cmdline", pid);
	AUTO_FCLOSE FILE *file = is_interpreter(facts.name) ? fopen(path, "re") : NULL;
	AUTO_FREE char *word = NULL;
	size_t room = 0;

	/* After -c or -e comes a program's text, which is no name. */
	for (bool skip = true;
	     file && getdelim(&word, &room, '\0', file) > 0 && strcmp(word, "-c") != 0 && strcmp(word, "-e") != 0;) {
		if (!skip && *word && *word != '-')
			return xasprintf("%s %s", facts.name, basename(word));
		skip = !strcmp(word, "-cp") || !strcmp(word, "-classpath") || !strcmp(word, "--add-opens");
	}
	return xstrdup(facts.name);
}

uint64_t proc_network_of(uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/ns/net", pid);
	struct stat namespace;

	return stat(path, &namespace) == 0 ? namespace.st_ino : 0;
}

void proc_list_sockets(uint32_t pid, int first, inode_list *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/fd", pid);
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char link[48] = "";

		if (number_of(entry) >= first && readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1) > 0 &&
		    !strncmp(link, SOCKET_LINK, strlen(SOCKET_LINK)))
			*vec_add(out) = strtoull(link + strlen(SOCKET_LINK), NULL, 10);
	}
	closedir(folder);
	inodes_sort(out);
}

static int by_inode(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void inodes_sort(inode_list *inodes)
{
	sort_items(inodes->items, inodes->count, sizeof *inodes->items, by_inode);
}

bool inodes_hold(const inode_list *sorted, uint64_t inode)
{
	return sorted->count && bsearch(&inode, sorted->items, sorted->count, sizeof inode, by_inode);
}

bool pids_hold(const pid_list *pids, uint32_t pid)
{
	vec_for_each (item, pids)
		if (*item == pid)
			return true;
	return false;
}
