/* libdebuginfod is loaded only when it is wanted: it brings curl and thirty more libraries, which slow every start. */
#include "formats/elf/debuginfod.h"

#include "formats/base/clock.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

/* One file holds up the names of all others, and the end of the run. */
#define PATIENCE_NS (20 * NS_PER_SECOND)

static struct {
	void *(*begin)(void);
	void (*set_progress)(void *client, int (*progress)(void *client, long done, long total));
	int (*find)(void *client, const unsigned char *build_id, int size, char **path);
	void (*end)(void *client);
} library;

static _Thread_local uint64_t deadline;
static _Thread_local bool given_up;

static void load_library(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (!handle)
		return;
	library.begin = dlsym(handle, "debuginfod_begin");
	library.set_progress = dlsym(handle, "debuginfod_set_progressfn");
	library.find = dlsym(handle, "debuginfod_find_debuginfo");
	library.end = dlsym(handle, "debuginfod_end");
}

static int out_of_patience(void *client, long done, long total)
{
	(void)client, (void)done, (void)total;
	given_up = monotonic_ns() > deadline;
	return given_up;
}

int debuginfod_open(const char *build_id)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (!servers || !*servers || given_up)
		return -ENOENT;
	pthread_once(&once, load_library);
	if (!library.begin || !library.set_progress || !library.find || !library.end)
		return -ENOSYS;

	void *client = library.begin();
	if (!client)
		return -ENOMEM;
	deadline = monotonic_ns() + PATIENCE_NS;
	library.set_progress(client, out_of_patience);
	int fd = library.find(client, (const unsigned char *)build_id, 0, NULL); /* size 0: in hexadecimal */
	library.end(client);
	return fd;
}
