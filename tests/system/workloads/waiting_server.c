/*
 * waiting_server LISTEN [UPSTREAM]: an HTTP server with a thread for each connection. An address is a path or
 * IPV4:PORT. A request for /nap, /work, /atlas or /upstream has its fault only if it ends with ?slow. /holder keeps the
 * lock that /locked takes, and prints a line once it has it. /atlas touches each page of the file "atlas".
 */
#include "workload.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>

#define FAULT_NS (600 * NS_PER_MS)
#define WORK_NS (100 * NS_PER_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *upstream;

static int open_socket(const char *text, int (*attach)(int, const struct sockaddr *, socklen_t))
{
	struct sockaddr_un local = {.sun_family = AF_UNIX};
	struct sockaddr_in remote = {.sin_family = AF_INET};
	const char *colon = strchr(text, ':');
	int fd = socket(colon ? AF_INET : AF_UNIX, SOCK_STREAM, 0);

	snprintf(local.sun_path, sizeof local.sun_path, "%.*s", (int)strcspn(text, ":"), text);
	if (colon) {
		remote.sin_port = htons(strtol(colon + 1, NULL, 10));
		REQUIRE(inet_pton(AF_INET, local.sun_path, &remote.sin_addr) == 1);
	}
	REQUIRE(fd >= 0 &&
		attach(fd, colon ? (void *)&remote : (void *)&local, colon ? sizeof remote : sizeof local) == 0);
	return fd;
}

static int bind_to(int fd, const struct sockaddr *address, socklen_t size)
{
	return bind(fd, address, size);
}

static int connect_to(int fd, const struct sockaddr *address, socklen_t size)
{
	return connect(fd, address, size);
}

NAMED static void read_cache(void)
{
	sleep_ns(FAULT_NS);
	KEEP_FRAME();
}

NAMED static void price_rules(void)
{
	burn_cpu(WORK_NS);
}

NAMED static void rebuild_index(void)
{
	pthread_mutex_lock(&lock);
	announce("held");
	sleep_ns(FAULT_NS);
	pthread_mutex_unlock(&lock);
	KEEP_FRAME();
}

NAMED static void take_stock(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	KEEP_FRAME();
}

NAMED static void scan_atlas(void)
{
	const int fd = open("atlas", O_RDONLY);
	const off_t size = lseek(fd, 0, SEEK_END);
	char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	REQUIRE(pages != MAP_FAILED && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0 &&
		madvise(pages, size, MADV_RANDOM) == 0);
	for (off_t at = 0; at < size; at += 4096)
		(void)*(volatile char *)(pages + at);
	munmap(pages, size);
	close(fd);
}

NAMED static void ask_upstream(int *connection, const char *query)
{
	char reply[256];

	if (*connection < 0)
		*connection = open_socket(upstream, connect_to);
	REQUIRE(dprintf(*connection, "GET /nap%s HTTP/1.1\r\n\r\n", query) > 0 &&
		read(*connection, reply, sizeof reply) > 0);
}

static void *serve(void *argument)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
	int client = (int)(intptr_t)argument, connection = -1;
	char request[1024];

	for (ssize_t size; (size = read(client, request, sizeof request - 1)) > 0;) {
		request[size] = '\0';
		if (strstr(request, "/nap?slow"))
			read_cache();
		else if (strstr(request, "/work?slow"))
			price_rules();
		else if (strstr(request, "/atlas?slow"))
			scan_atlas();
		else if (strstr(request, "/holder"))
			rebuild_index();
		else if (strstr(request, "/locked"))
			take_stock();
		else if (strstr(request, "/upstream"))
			ask_upstream(&connection, strstr(request, "?slow") ? "?slow" : "");
		REQUIRE(write(client, reply, sizeof reply - 1) > 0);
	}
	close(client);
	return NULL;
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);

	int listener = open_socket(argv[1], bind_to);
	upstream = argv[2];
	REQUIRE(listen(listener, 16) == 0);
	announce("listening");
	for (pthread_t thread; !pthread_create(&thread, NULL, serve, (void *)(intptr_t)accept(listener, NULL, NULL));)
		pthread_detach(thread);
	return 1;
}
