/* traced MODE: makes known system calls from known functions, for EA to trace. */
#include "modes.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#define BURST 10000
#define THREADS 3
#define SECRET "swordfish"

NAMED static void files(void)
{
	char bytes[32];
	int file = open("first", O_RDWR | O_CREAT | O_EXCL, 0640);

	REQUIRE(file >= 0 && write(file, SECRET, strlen(SECRET)) > 0);
	REQUIRE(!rename("first", "sec\"ond\n") && pread(file, bytes, sizeof bytes, 5) == 4);
	REQUIRE(!unlink("sec\"ond\n") && !close(file));
	REQUIRE(open("", O_RDONLY) < 0);
	REQUIRE(!close(open("/proc/sys/kernel", O_PATH)) && !close(eventfd(0, 0)) &&
		!close(memfd_create("scratch", 0)));
}

/* Prints the server's port and the client's. */
NAMED static void sockets(void)
{
	struct sockaddr_in server = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}, peer = {0};
	socklen_t length = sizeof server;
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct iovec parts[] = {{SECRET, strlen(SECRET)}, {"!", 1}};
	char bytes[32];

	REQUIRE(!bind(listener, (void *)&server, length) && !listen(listener, 1));
	REQUIRE(!getsockname(listener, (void *)&server, &length) && !connect(client, (void *)&server, length));

	int accepted = accept(listener, (void *)&peer, &length);

	REQUIRE(sendmsg(client, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) > 0);
	REQUIRE(recv(accepted, bytes, sizeof bytes, 0) > 0);
	printf("%d %d\n", ntohs(server.sin_port), ntohs(peer.sin_port));
}

NAMED static void local_sockets(void)
{
	struct sockaddr_un address = {AF_UNIX, "meeting"};
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);

	REQUIRE(!bind(listener, (void *)&address, sizeof address) && !listen(listener, 1));
	REQUIRE(!connect(client, (void *)&address, sizeof address) && !shutdown(client, SHUT_WR));
}

/* Opens a directory whose path is longer than PATH_MAX. */
NAMED static void long_path(void)
{
	char name[251] = "";

	memset(name, 'n', sizeof name - 1);
	for (int depth = 0; depth < 20; depth++)
		REQUIRE(!mkdir(name, 0755) && !chdir(name));
	REQUIRE(!close(open(".", O_RDONLY)));
}

NAMED static int compare_and_ask(const void *left, const void *right)
{
	return getppid() > 0 ? *(const char *)left - *(const char *)right : 0;
}

/* Makes calls from deep inside libc: an unbuffered stream is formatted through 8 KiB of stack. */
NAMED static void through_libc(void)
{
	static char letters[1 << 20];
	char pair[] = "ba";

	fprintf(stderr, "%d %f\n", getpid(), 0.5);
	qsort(pair, 2, 1, compare_and_ask);
	qsort(letters, sizeof letters, 1, (int (*)(const void *, const void *))strcmp);
	KEEP_FRAME();
}

NAMED static void burst(void)
{
	announce("ready");
	await_line();
	for (int i = 0; i < BURST; i++)
		getppid();
	announce("done");
	await_line();
}

NAMED static void *ask_thrice(void *unused)
{
	for (int i = 0; i < 3; i++)
		getppid();
	return unused;
}

/* A joined thread may still be on its way out. */
static void await_end(void)
{
	struct stat threads;

	while (!stat("/proc/self/task", &threads) && threads.st_nlink > 3)
		sleep_ns(NS_PER_MS);
}

NAMED static void threads(void)
{
	for (int i = 0; i < THREADS; i++) {
		pthread_t thread;

		REQUIRE(!pthread_create(&thread, NULL, ask_thrice, NULL) && !pthread_join(thread, NULL));
		await_end();
	}
}

NAMED static void *wait_forever(void *waiting)
{
	REQUIRE(write(*(int *)waiting, &(uint64_t){gettid()}, sizeof(uint64_t)) > 0);
	pause();
	return NULL;
}

/* Exits while another thread is in a system call. */
NAMED static void deserting(void)
{
	int waiting = eventfd(0, 0);
	pthread_t thread;
	uint64_t tid;

	REQUIRE(!pthread_create(&thread, NULL, wait_forever, &waiting) && read(waiting, &tid, sizeof tid) > 0);
	await_macro((pid_t)tid, SYS_pause);
}

/* Prints the CPU time that it burnt, and how long it then slept. */
NAMED static void timed(void)
{
	uint64_t burnt_ns = burn_cpu(100 * NS_PER_MS), began = monotonic_ns();

	sleep_ns(50 * NS_PER_MS);
	printf("%" PRIu64 " %" PRIu64 "\n", burnt_ns, monotonic_ns() - began);
}

static const struct mode modes[] = {
	MODE(files), MODE(sockets), MODE(local_sockets), MODE(long_path), MODE(through_libc),
	MODE(burst), MODE(threads), MODE(timed),	 MODE(deserting), {0}};

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	run_mode(modes, argv[1]);
	return 0;
}
