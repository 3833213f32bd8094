/* odd_macros MODE: makes the system calls that profilers miscount or misname. */
#include "modes.h"

#include <linux/io_uring.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ROUNDS 5
#define I386_GETPID 20 /* writev, in the 64-bit table */
#define I386_ACCESS 33
#define MSEAL 462
#define UNASSIGNED 511
#define X32_BIT 0x40000000

static int channel[2];

static inline __attribute__((always_inline)) int call_32_bit(int number, uintptr_t first, long second)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second) : "r8", "r9", "r10", "r11", "memory");
	return number;
}

NAMED static void compat(void)
{
	char *low = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	REQUIRE(low != MAP_FAILED);
	memcpy(low, "absent", sizeof "absent");
	for (int i = 0; i < ROUNDS; i++)
		REQUIRE(call_32_bit(I386_GETPID, 0, 0) > 0);
	/* The kernel ignores the upper half of each register. */
	REQUIRE(call_32_bit(I386_ACCESS, (uintptr_t)low | 1UL << 40, R_OK) == -ENOENT);
}

NAMED static void numbers(void)
{
	syscall(MSEAL, 1, 0, 0);
	syscall(UNASSIGNED, 1, 2, 3, 4, 5, 6L);
	syscall(100000);
	syscall(-1);
	syscall(X32_BIT | SYS_getpid);
	KEEP_FRAME();
}

static void fill_channel(int number)
{
	(void)number;
	if (write(channel[1], "x", 1) != 1)
		_exit(1);
}

/* Signals the main thread once it is inside a read. */
static void *interrupt_read(void *unused)
{
	await_macro(getpid(), SYS_read);
	REQUIRE(!tgkill(getpid(), getpid(), SIGUSR1));
	return unused;
}

NAMED static void restart(void)
{
	struct sigaction action = {.sa_handler = fill_channel, .sa_flags = SA_RESTART};
	pthread_t other;
	char byte;

	REQUIRE(!pipe(channel) && !sigaction(SIGUSR1, &action, NULL));
	REQUIRE(!pthread_create(&other, NULL, interrupt_read, NULL));
	REQUIRE(read(channel[0], &byte, 1) == 1);
	REQUIRE(!pthread_join(other, NULL));
}

static void do_nothing(int number)
{
	(void)number;
}

/* Each handler returns into a sigsuspend that has failed, so that rt_sigreturn leaves -EINTR as if it were a result. */
NAMED static void signals(void)
{
	sigset_t blocked, none;

	sigemptyset(&none);
	sigfillset(&blocked);
	REQUIRE(signal(SIGUSR1, do_nothing) != SIG_ERR && !sigprocmask(SIG_BLOCK, &blocked, NULL));
	for (int i = 0; i < ROUNDS; i++)
		REQUIRE(!kill(getpid(), SIGUSR1) && sigsuspend(&none) < 0);
}

NAMED static void children(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		long child = syscall(SYS_fork);

		if (!child)
			_exit(getppid() > 0 ? 7 : 1);
		REQUIRE(child > 0 && waitpid((pid_t)child, &(int){0}, 0) == child);
	}
}

/* Returns the text in a page that this process has not touched. */
static const char *untouched(const char *text)
{
	int file = memfd_create("text", 0);

	REQUIRE(file >= 0 && write(file, text, strlen(text)) > 0);

	const char *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);

	REQUIRE(page != MAP_FAILED);
	return page;
}

NAMED static void unmapped(void)
{
	REQUIRE(access(untouched("not/yet/mapped"), F_OK) < 0);
	REQUIRE(syscall(SYS_unlink, 4096) < 0);
	execl(untouched("/bin/true"), "true", NULL);
	exit(1);
}

NAMED static void blocked(void)
{
	announce("ready");
	while (await_line()) {
		getppid();
		announce("done");
	}
}

NAMED static void uring(void)
{
	struct io_uring_params parameters = {0};
	long ring = syscall(SYS_io_uring_setup, 4, &parameters);

	syscall(SYS_io_uring_enter, ring, 0, 0, 0, NULL, 0L);
	KEEP_FRAME();
}

static const struct mode modes[] = {MODE(compat),  MODE(numbers),  MODE(restart),
				    MODE(signals), MODE(children), MODE(unmapped),
				    MODE(blocked), MODE(uring),	   {0}};

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	run_mode(modes, argv[1]);
	return 0;
}
