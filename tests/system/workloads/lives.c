/* lives WAY [ARGUMENT...]: lives and dies in one of the ways in `ways`. */
#include "modes.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define PAGE 4096
#define HUGE_PAGE (2L << 20)

static char **rest;

static char *touch(long bytes, int advice)
{
	char *memory = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	memory += -(uintptr_t)memory % HUGE_PAGE;
	REQUIRE(madvise(memory, bytes, advice) == 0);
	for (long at = 0; at < bytes; at += PAGE)
		((volatile char *)memory)[at] = 1;
	return memory;
}

/* Beyond what any process does: 3 getfcs, 6 files of 450 bytes in all, and 4 finds. */
static void use_files(void)
{
	char bytes[100] = "";
	int ends[2], fd = open("data", O_RDWR | O_CREAT | O_EXCL, 0600), copy = creat("copy", 0600);

	REQUIRE(fd >= 0 && copy >= 0 && open("data", O_RDWR | O_CREAT, 0600) >= 0 && fallocate(fd, 0, 0, PAGE) == 0);
	for (int i = 0; i < 3; i++)
		REQUIRE(write(fd, bytes, 100) == 100 && pread(fd, bytes, 10, 0) == 10);
	REQUIRE(pwrite(fd, bytes, 50, 0) == 50 && writev(fd, &(struct iovec){bytes, 50}, 1) == 50);
	REQUIRE(sendfile(copy, fd, &(off_t){0}, 50) == 50);
	REQUIRE(read(copy, bytes, 1) < 0 && pipe(ends) == 0 && write(ends[1], "", 1) == 1 &&
		read(ends[0], bytes, 1) == 1);
}

/* Touches 32 MiB of small pages, and gives them back before it exits. */
static void use_small_pages(void)
{
	REQUIRE(munmap(touch(32L << 20, MADV_NOHUGEPAGE), 32L << 20) == 0);
}

/* Prints how many huge pages it got. */
static void use_huge_pages(void)
{
	char line[256];
	FILE *status = fopen("/proc/self/smaps_rollup", "r");

	touch(8 * HUGE_PAGE, MADV_HUGEPAGE);
	while (status && fgets(line, sizeof line, status))
		if (strncmp(line, "AnonHugePages:", 14) == 0)
			printf("%ld\n", strtol(line + 14, NULL, 10) * 1024 / HUGE_PAGE);
}

static void *burn_and_sleep(void *unused)
{
	burn_cpu(30 * NS_PER_MS);
	sleep_ns(20 * NS_PER_MS);
	return unused;
}

/* Prints the CPU time of its work, and all that it has had since its fork. */
static void work(void)
{
	uint64_t before = thread_cpu_ns();

	burn_and_sleep(NULL);
	printf("%" PRIu64 " %" PRIu64 "\n", thread_cpu_ns() - before, thread_cpu_ns());
}

static void start_thread(void *(*function)(void *))
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, function, NULL) == 0);
}

static void leave_threads(void)
{
	start_thread(burn_and_sleep);
	start_thread(burn_and_sleep);
	pthread_exit(NULL);
}

static void *exec_rest(void *unused)
{
	use_small_pages();
	burn_cpu(strtol(rest[0], NULL, 10) * NS_PER_MS);
	execv(rest[1], rest + 1);
	return unused;
}

static void exec_from_thread(void)
{
	start_thread(exec_rest);
	pause();
}

static void fork_after_work(void)
{
	use_files();
	burn_cpu(60 * NS_PER_MS);
	if (fork() == 0)
		_exit(7);
	wait(NULL);
}

static void be_killed(void)
{
	raise(SIGKILL);
}

static void nothing(void)
{
}

static const struct mode ways[] = {
	{"idle", nothing},
	{"files", use_files},
	{"small", use_small_pages},
	{"huge", use_huge_pages},
	{"work", work},
	{"threads", leave_threads},
	{"exec", exec_from_thread},
	{"fork", fork_after_work},
	{"killed", be_killed},
	{0},
};

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	rest = argv + 2;
	run_mode(ways, argv[1]);
	return 0;
}
