/*
 * Calls functions in ways that upset tracers, and prints a sum that any interference would change.
 * Usage: probed MODE ROUNDS [LIBRARY]. Each function that matters makes a system call of its own.
 */
#include "tests/system/workloads/probed_x86_64.h"
#include "tests/system/workloads/workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>

#define BREAKPOINT 0xcc
#define LEAF_BYTES 16
#define WORKERS 3
#define FIBER_STACK_BYTES (64 * 1024)

static long sum;
static const char *library;

static NAMED long leaf(long number)
{
	getppid();
	KEEP_FRAME();
	return number + 1;
}

static NAMED long descend(long depth)
{
	long below = depth > 1 ? descend(depth - 1) : leaf(0);

	KEEP_FRAME();
	return below + 1;
}

static void leaves(long rounds)
{
	for (long i = 0; i < rounds; i++)
		__atomic_add_fetch(&sum, leaf(i), __ATOMIC_RELAXED);
}

static void recursion(long rounds)
{
	for (long i = 0; i < rounds; i++)
		sum += descend(3);
}

static void exits(long rounds)
{
	long (*const table[])(long) = {plus_one};

	for (long i = 0; i < rounds; i++)
		sum += by_jump(i) + by_condition(i) + by_register(i, plus_one) + by_memory(i, table) + by_switch(i) +
		       by_cold_part(i) + by_looping(5) + locked_first(&(long){0}) + holds_data();
}

static NAMED void nap(void)
{
	sleep_ns(2 * NS_PER_MS);
	KEEP_FRAME();
}

/* These two end in tail calls: within the module, and out of it. */
static NAMED void hand_on(void)
{
	nap();
}

static NAMED int hand_out(void)
{
	return usleep(2000);
}

static void tail_calls(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		hand_on();
		getuid();
		sum += hand_out() + 1;
		getuid();
	}
}

static jmp_buf landing;

static NAMED void jump_inner(void)
{
	getgid();
	longjmp(landing, 1);
}

static NAMED void jump_outer(void)
{
	jump_inner();
	KEEP_FRAME();
}

static NAMED void jump_catcher(void)
{
	if (!setjmp(landing))
		jump_outer();
	getuid();
	sum += leaf(0);
}

static void jumps(long rounds)
{
	for (long i = 0; i < rounds; i++)
		jump_catcher();
}

static ucontext_t scheduler, fibers[2];

static NAMED void fiber_yield(int fiber)
{
	swapcontext(&fibers[fiber], &scheduler);
	getgid();
	KEEP_FRAME();
}

static NAMED void fiber_task(int fiber)
{
	fiber_yield(fiber);
	sum += leaf(fiber);
}

static void fiber_main(int fiber)
{
	for (;;)
		fiber_task(fiber);
}

static NAMED void fiber_resume(int fiber)
{
	swapcontext(&scheduler, &fibers[fiber]);
	getuid();
	KEEP_FRAME();
}

/* Each fiber finishes `rounds` tasks, and is left in the middle of one more. */
static void switches(long rounds)
{
	static char stacks[2][FIBER_STACK_BYTES];

	for (int fiber = 0; fiber < 2; fiber++) {
		getcontext(&fibers[fiber]);
		fibers[fiber].uc_stack = (stack_t){.ss_sp = stacks[fiber], .ss_size = FIBER_STACK_BYTES};
		makecontext(&fibers[fiber], (void (*)(void))fiber_main, 1, fiber);
	}
	for (long i = 0; i < 2 * (rounds + 1); i++)
		fiber_resume((int)(i % 2));
}

static void *leaves_thread(void *rounds)
{
	leaves((long)rounds);
	return NULL;
}

/* WORKERS threads and WORKERS processes each make `rounds` calls, from their first moment. */
static void workers(long rounds)
{
	for (int i = 0; i < WORKERS; i++) {
		pid_t child = fork();
		pthread_t thread;
		int status;

		if (child == 0) {
			leaves(rounds);
			_exit(0);
		}
		REQUIRE(waitpid(child, &status, 0) == child && status == 0);
		REQUIRE(!pthread_create(&thread, NULL, leaves_thread, (void *)rounds) && !pthread_join(thread, NULL));
	}
}

/* Probes arrive and leave one by one. */
static const char *state_of_leaf(void)
{
	static const char *const states[] = {"clean", "half", "probed"};
	const unsigned char *code = (const unsigned char *)leaf;

	return states[(code[0] == BREAKPOINT) + (memchr(code + 1, BREAKPOINT, LEAF_BYTES - 1) != NULL)];
}

/* For each line but "look", makes `rounds` calls. Then says whether probes are on the start and the end of `leaf`. */
static void on_request(long rounds)
{
	char line[16];

	announce("ready");
	while (fgets(line, sizeof line, stdin)) {
		if (strcmp(line, "look\n") != 0)
			leaves(rounds);
		announce(state_of_leaf());
	}
}

static void *on_request_thread(void *rounds)
{
	on_request((long)rounds);
	return NULL;
}

static void headless(long rounds)
{
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, on_request_thread, (void *)rounds));
	pthread_exit(NULL);
}

/* Loads LIBRARY, which is this file again, and runs its copy of on_request. */
static void load(long rounds)
{
	void *handle = dlopen(library, RTLD_NOW);
	void (*serve)(long) = handle ? (void (*)(long))dlsym(handle, "serve_from_library") : NULL;

	REQUIRE(serve);
	serve(rounds);
}

#ifdef AS_LIBRARY
void serve_from_library(long rounds);

void serve_from_library(long rounds)
{
	on_request(rounds);
	KEEP_FRAME();
}

__attribute__((constructor)) static void before_main(void)
{
	leaves(1);
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long rounds);
	} modes[] = {
		{"leaves", leaves}, {"recursion", recursion}, {"exits", exits},	    {"tail-calls", tail_calls},
		{"jumps", jumps},   {"switches", switches},   {"workers", workers}, {"on-request", on_request},
		{"load", load},	    {"headless", headless},
	};

	REQUIRE(argc >= 3);
	library = argv[3];
	for (size_t i = 0; i < sizeof modes / sizeof modes[0]; i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run(number_argument(argc, argv, 2, 1));
	printf("%ld\n", sum);
	return 0;
}
