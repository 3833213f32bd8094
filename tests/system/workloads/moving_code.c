/*
 * moving_code load LIBRARY...: loads, calls and unloads each in turn, and prints where it was.
 * moving_code memfd PROGRAM ARGUMENT...: runs a copy of the program that has no path.
 * moving_code jit NAME...: gives the code at one address each name in turn, in its perf map. It runs the code, which
 *   makes one getppid call, for each character read, and goes on to the next name at the end of a line.
 */
#include "workload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

static void load(char **libraries)
{
	for (; *libraries; libraries++) {
		void *library = dlopen(*libraries, RTLD_NOW);
		REQUIRE(library);
		void *entry = dlsym(library, "plugin_entry");
		REQUIRE(entry);
		((void (*)(void))entry)();
		printf("%p\n", entry);
		dlclose(library);
	}
}

static void run_from_memory(char **command)
{
	int copy = memfd_create("ghost", MFD_CLOEXEC);

	REQUIRE(sendfile(copy, open(command[0], O_RDONLY | O_CLOEXEC), NULL, 1 << 30) > 0);
	REQUIRE(!fexecve(copy, command, environ));
}

static void generate(char **names)
{
	static const unsigned char code[] = {0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3};
	void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");
	REQUIRE(map);
	memcpy(page, code, sizeof code);
	for (; *names; names++) {
		fprintf(map, "%" PRIxPTR " %zx %s\n", (uintptr_t)page, sizeof code, *names);
		REQUIRE(!fflush(map));
		announce(*names);
		for (char step; read(STDIN_FILENO, &step, 1) == 1 && step != '\n';)
			((void (*)(void))page)();
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	if (!strcmp(argv[1], "load"))
		load(argv + 2);
	else if (!strcmp(argv[1], "memfd"))
		run_from_memory(argv + 2);
	else
		generate(argv + 2);
	return 0;
}
