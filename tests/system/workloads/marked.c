/* Marks its work with txprof.h. Usage: marked MODE COUNT [FILE]. */
#include "tests/system/workloads/workload.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <txprof.h>

static const char *file;

static void *finish_job(void *id)
{
	txprof_resume((uintptr_t)id);
	getppid();
	getppid();
	txprof_end((uintptr_t)id);
	getgid();
	return NULL;
}

/* A job makes one getuid here, lies aside for 2 ms, and makes two getppid on another thread. getgid is in no job. */
static void hand_over(long count)
{
	for (long id = 0; id < count; id++) {
		pthread_t thread;

		txprof_begin((uint64_t)id, id % 2 ? "odd" : "even");
		txprof_set_owner((uint64_t)id, id % 2 ? "tenant-odd" : NULL);
		getuid();
		txprof_suspend((uint64_t)id);
		getgid();
		sleep_ns(2 * NS_PER_MS);
		REQUIRE(!pthread_create(&thread, NULL, finish_job, (void *)id) && !pthread_join(thread, NULL));
	}
}

/* One entry for each way of giving, or misusing, an id or a text. FILE is mapped and never touched. */
static void texts(long count)
{
	const char *untouched = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(file, O_RDONLY), 0);
	char endless[1000];

	(void)count;
	REQUIRE(untouched != MAP_FAILED);
	memset(endless, 'x', sizeof endless);
	txprof_begin(1, untouched);
	txprof_begin(1, "before");
	txprof_set_action_n(TXPROF_CURRENT, "renamed and more", strlen("renamed"));
	txprof_end(TXPROF_CURRENT);
	txprof_begin_n(2, endless, sizeof endless);
	txprof_end(2);
	txprof_end(2);
	txprof_resume(99);
	txprof_set_action(99, "nobody's");
	txprof_begin(3, "never ended");
}

/* Two processes have the same id open at once. */
static void forks(long count)
{
	txprof_begin(0, "parent");
	if (fork() == 0) {
		for (long i = 0; i < count; i++) {
			txprof_begin(0, "child");
			txprof_end(0);
		}
		_exit(0);
	}
	wait(NULL);
	getuid();
	txprof_end(0);
}

static void on_request(long count)
{
	announce("ready");
	while (await_line()) {
		for (long id = 0; id < count; id++) {
			txprof_begin((uint64_t)id, "asked");
			txprof_end((uint64_t)id);
		}
		announce(txprof_enabled() ? "traced" : "alone");
	}
}

/* Serves itself `count` requests, names each, and has a marker entry inside each. */
static void requests(long count)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0), server;
	struct sockaddr *plain = (struct sockaddr *)&address;
	char byte = '?';

	REQUIRE(!bind(listener, plain, sizeof address) && !listen(listener, 1));
	REQUIRE(!getsockname(listener, plain, &(socklen_t){sizeof address}) && !connect(client, plain, sizeof address));
	server = accept(listener, NULL, NULL);
	for (long i = 0; i < count; i++) {
		REQUIRE(write(client, &byte, 1) == 1 && read(server, &byte, 1) == 1);
		txprof_set_action(TXPROF_CURRENT, "named request");
		txprof_set_owner(TXPROF_CURRENT, "tenant");
		txprof_begin(7, "inside");
		getppid();
		txprof_end(7);
		getuid();
		REQUIRE(write(server, &byte, 1) == 1 && read(client, &byte, 1) == 1);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} modes[] = {
		{"hand-over", hand_over},   {"texts", texts},	    {"forks", forks},
		{"on-request", on_request}, {"requests", requests},
	};

	REQUIRE(argc >= 3);
	file = argv[3];
	for (size_t i = 0; i < sizeof modes / sizeof modes[0]; i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run(number_argument(argc, argv, 2, 1));
	return 0;
}
