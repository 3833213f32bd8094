/* Loads each library named, then calls each one's plugin_entry, twice over, with a line of input before each round. */
#include "workload.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		REQUIRE(dlopen(argv[i], RTLD_NOW));
	for (int round = 0;; round++) {
		puts("ready");
		REQUIRE(!fflush(stdout));
		if (!await_line())
			return 0;
		for (int i = 1; i < argc && round < 2; i++)
			((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW), "plugin_entry"))();
	}
}
