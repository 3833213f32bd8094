/*
 * pages [ORDER...]: touches exactly the pages that it is told to, by its arguments or else by lines of input, and
 * answers each order with "done". An order is a verb, a place, and for some verbs a first page, a count and a stride.
 * The place "area" is at a fixed address, and exists once it is mapped. "plugin" is a table in a loaded library.
 */
#include "workload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define PAGE 4096L
#define TABLE_PAGES 64
#define AREA ((char *)0x40000000)
#define PAGE_ALIGNED __attribute__((aligned(PAGE)))

#ifdef PLUGIN
char plugin_table[TABLE_PAGES * PAGE] PAGE_ALIGNED;
char plugin_spare[TABLE_PAGES * PAGE] PAGE_ALIGNED;
#else
char first_table[TABLE_PAGES * PAGE] PAGE_ALIGNED;
char second_table[TABLE_PAGES * PAGE] PAGE_ALIGNED;
char third_table[TABLE_PAGES * PAGE] PAGE_ALIGNED;
char file_table[TABLE_PAGES * PAGE] PAGE_ALIGNED = {1};

/* Neighbours on one page. */
__attribute__((section("counters"), aligned(64))) volatile long busy_counter = 1;
__attribute__((section("counters"))) volatile long idle_counter = 1, input_counter = 1;

static void *plugin;

struct order {
	char verb[16], place[256];
	long first, count, stride;
};

static bool is(const char *word, const char *expected)
{
	return !strcmp(word, expected);
}

static char *find_place(const char *name)
{
	return is(name, "first")    ? first_table
	       : is(name, "second") ? second_table
	       : is(name, "third")  ? third_table
	       : is(name, "file")   ? file_table
	       : is(name, "plugin") ? dlsym(plugin, "plugin_table")
				    : AREA;
}

static void map_area(const char *kind, long size)
{
	int file = is(kind, "file") ? open("/proc/self/exe", O_RDONLY) : -1;
	int flags = (is(kind, "shared") ? MAP_SHARED : MAP_PRIVATE) | (file < 0 ? MAP_ANONYMOUS : 0) |
		    (is(kind, "hugetlb") ? MAP_HUGETLB : MAP_NORESERVE);

	REQUIRE(mmap(AREA, size, file < 0 ? PROT_READ | PROT_WRITE : PROT_READ, flags | MAP_FIXED, file, 0) == AREA);
	madvise(AREA, size, is(kind, "huge") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

NAMED static void *count_up(void *unused)
{
	busy_counter += 1;
	return unused;
}

/* Has the kernel write to a counter. */
static void take_input(void)
{
	int file = open("/proc/self/exe", O_RDONLY);

	REQUIRE(read(file, (void *)&input_counter, 1) == 1 && !close(file));
}

static bool obey_for_memory(const struct order *order)
{
	char *start = find_place(order->place) + order->first * PAGE;
	long size = order->count * PAGE;

	if (is(order->verb, "read"))
		for (long at = 0; at < size; at += order->stride * PAGE)
			(void)*(volatile char *)(start + at);
	else if (is(order->verb, "write"))
		for (long at = 0; at < size; at += order->stride * PAGE)
			*(volatile char *)(start + at) = 2;
	else if (is(order->verb, "map"))
		map_area(order->place, size);
	else if (is(order->verb, "unmap"))
		REQUIRE(!munmap(start, size));
	else if (is(order->verb, "discard"))
		REQUIRE(!madvise(start, size, MADV_DONTNEED));
	else if (is(order->verb, "move"))
		REQUIRE(mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, AREA + (1 << 30)) != MAP_FAILED);
	else if (is(order->verb, "lock"))
		REQUIRE(!mlock(start, size));
	else if (is(order->verb, "protect"))
		REQUIRE(!mprotect(start, size, PROT_NONE));
	else
		return false;
	return true;
}

/* After "fork" the child takes the orders, until it ends. */
static void obey_for_process(const struct order *order)
{
	pthread_t thread;

	if (is(order->verb, "count"))
		REQUIRE(!pthread_create(&thread, NULL, count_up, NULL) && !pthread_join(thread, NULL));
	else if (is(order->verb, "input"))
		take_input();
	else if (is(order->verb, "load"))
		REQUIRE(plugin = dlopen(order->place, RTLD_NOW));
	else if (is(order->verb, "unload"))
		REQUIRE(!dlclose(plugin));
	else if (is(order->verb, "open"))
		REQUIRE(open(order->place, O_WRONLY) >= 0);
	else if (is(order->verb, "fork"))
		REQUIRE(!fork() || wait(NULL) > 0);
	else if (is(order->verb, "exec"))
		REQUIRE(!execl("/bin/true", "true", NULL));
	else if (is(order->verb, "kill"))
		raise(SIGKILL);
	else if (is(order->verb, "exit"))
		exit(0);
	else
		REQUIRE(!"a known verb");
}

/* Returns what is left of the line after its first order; a semicolon joins several with no pause between. */
static const char *obey(const char *line)
{
	struct order order = {.count = TABLE_PAGES, .stride = 1};
	char words[512] = "";
	size_t length = strcspn(line, ";\n");

	snprintf(words, sizeof words, "%.*s", (int)length, line);
	sscanf(words, "%15s %255s %ld %ld %ld", order.verb, order.place, &order.first, &order.count, &order.stride);
	if (!obey_for_memory(&order))
		obey_for_process(&order);
	return line[length] == ';' ? line + length + 1 : NULL;
}

int main(int argc, char **argv)
{
	char line[1024];

	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	while (argc == 1 && fgets(line, sizeof line, stdin)) {
		for (const char *rest = line; rest;)
			rest = obey(rest);
		announce("done");
	}
	return 0;
}
#endif
