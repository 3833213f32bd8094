/* Lists a process's threads, and clears its Accessed bits, through /proc and process_madvise. */
#include "collectors/analyses/pr/target.h"

#include "collectors/stacks/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

#define MAX_RUNS 8192		/* each costs the target a TLB flush */
#define MAX_ADVICE (1ULL << 30) /* bytes in one call; the kernel cuts a call at 2 GiB */

void pr_target_threads(uint32_t pid, pr_threads *threads)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/task", pid);
	DIR *folder = opendir(path);

	threads->count = 0;
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			*vec_add(threads) = strtoul(entry->d_name, NULL, 10);
	closedir(folder);
}

int pr_target_open_lock(uint32_t pid)
{
	return proc_open(pid, "maps", O_RDONLY);
}

void pr_drain_page_lists(void)
{
	int node = 0;

	/* The kernel drains each CPU's batch before it moves pages, even when it is asked to move none. */
	syscall(SYS_move_pages, 0, 0, NULL, &node, NULL, 0);
}

bool pr_target_clear_runs(uint32_t pid, const pr_spans *runs)
{
	AUTO_CLOSE int process = pidfd_open((pid_t)pid, 0);

	if (process < 0 || runs->count > MAX_RUNS)
		return false;
	vec_for_each (run, runs) {
		for (uint64_t start = run->start; start < run->end;) {
			uint64_t end = MIN(run->end, roundup(start + 1, MAX_ADVICE));
			struct iovec piece = {(void *)start, end - start};

			if (process_madvise(process, &piece, 1, MADV_COLD, 0) != (ssize_t)piece.iov_len)
				return false;
			start = end;
		}
	}
	return true;
}

/* Garbage collectors that follow soft-dirty bits, such as Boehm's, keep their own clear_refs open. */
static bool uses_soft_dirty(uint32_t tid)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%u/fd/*", tid);
	glob_t links = {0};
	bool uses = false;

	glob(pattern, GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc && !uses; i++) {
		char path[PATH_MAX] = "";

		uses = readlink(links.gl_pathv[i], path, sizeof path - 1) > 0 && !strcmp(basename(path), "clear_refs");
	}
	globfree(&links);
	return uses;
}

int pr_target_clear_all(uint32_t pid)
{
	uint32_t tid = proc_live_thread(pid);

	if (uses_soft_dirty(tid))
		return -EBUSY;

	AUTO_CLOSE int fd = proc_open(tid, "clear_refs", O_WRONLY);

	/* 1 clears the bits. 4 flushes the TLB, or a CPU would go on using a page and never set its bit again. */
	return fd < 0 || write(fd, "1", 1) < 0 || write(fd, "4", 1) < 0 ? -errno : 0;
}

struct pr_scans pr_reclaim_scans(void)
{
	AUTO_FCLOSE FILE *counters = fopen("/proc/vmstat", "re");
	struct pr_scans scans = {0};
	struct sysinfo machine = {0};
	unsigned long count;
	char name[64];

	sysinfo(&machine);
	while (counters && fscanf(counters, "%63s %lu", name, &count) == 2) {
		/* Active pages are not counted by kind, but anonymous ones are scanned only where there is swap. */
		bool active = !strcmp(name, "pgrefill");

		if (active || !strcmp(name, "pgscan_file"))
			scans.file += count;
		if ((active && machine.totalswap) || !strcmp(name, "pgscan_anon"))
			scans.anonymous += count;
	}
	return scans;
}
