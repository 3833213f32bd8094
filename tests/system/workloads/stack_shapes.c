/* stack_shapes SHAPE...: uses 40 ms of CPU in `leaf` under each shape of stack in turn; `linger` waits. */
#include "modes.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#define WORK_NS (40 * NS_PER_MS)
#define OTHER_STACK_BYTES 65536

static NAMED void leaf(void)
{
	burn_cpu(WORK_NS);
}

static NAMED void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		leaf();
	KEEP_FRAME();
}

static NAMED void deep(void)
{
	recurse(1500);
	KEEP_FRAME();
}

static NAMED void too_deep(void)
{
	recurse(5000);
	KEEP_FRAME();
}

/* Most of the frame's pages are never touched, so they are not resident. */
static NAMED void large_frame(void)
{
	char unused[128 * 1024];

	__asm__ volatile("" ::"r"(unused));
	leaf();
	KEEP_FRAME();
}

/* gcc finds such a frame through an expression. */
static NAMED void realigned(void)
{
	_Alignas(256) char aligned[256];
	char *variable = __builtin_alloca((size_t)getpid() % 64 + 1);

	__asm__ volatile("" ::"r"(aligned), "r"(variable));
	leaf();
	KEEP_FRAME();
}

static volatile sig_atomic_t handled;

static NAMED void handler(int number)
{
	leaf();
	handled = number;
}

static NAMED void interrupted(int flags)
{
	handled = 0;
	REQUIRE(!sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
	/* This timer runs only in user mode, so it cannot fire before the call returns. */
	REQUIRE(!setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL));
	while (!handled)
		continue;
}

static NAMED void signal_frame(void)
{
	interrupted(0);
	KEEP_FRAME();
}

static NAMED void alternate_stack(void)
{
	static char stack[OTHER_STACK_BYTES];

	REQUIRE(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
	interrupted(SA_ONSTACK);
	KEEP_FRAME();
}

static NAMED __attribute__((noreturn)) void never_returns(void)
{
	leaf();
	_exit(0);
}

/* Its last instruction is the call, so the return address lies outside it. */
static NAMED void ends_in_call(void)
{
	never_returns();
}

static NAMED void vforked(void)
{
	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (!child)
		ends_in_call(); /* NOLINT(clang-analyzer-unix.Vfork) */
	REQUIRE(waitpid(child, NULL, 0) == child);
}

/* Code without CFI that keeps a frame pointer, as JIT compilers' does, and calls its argument. */
static NAMED void generated(void)
{
	static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
	void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof code);
	REQUIRE(!mprotect(page, sizeof code, PROT_READ | PROT_EXEC));
	((void (*)(void (*)(void)))page)(leaf);
	KEEP_FRAME();
}

/* With neither CFI nor a frame pointer, and its return behind a computed jump. */
void ruleless_call(void (*function)(void));
#ifdef __x86_64__
__asm__(".pushsection .text; .type ruleless_call, @function; ruleless_call:"
	"push %rbp; mov $1, %ebp; call *%rdi; lea 1f(%rip), %rax; jmp *%rax;"
	"1: pop %rbp; ret; .size ruleless_call, . - ruleless_call; .popsection");
#else
void ruleless_call(void (*function)(void))
{
	function();
}
#endif

static NAMED void ruleless(void)
{
	ruleless_call(leaf);
	KEEP_FRAME();
}

#ifdef __GLIBC__
static NAMED void fiber_body(void)
{
	leaf();
	KEEP_FRAME();
}

static NAMED void fiber(void)
{
	static char stack[OTHER_STACK_BYTES];
	ucontext_t home, away;

	REQUIRE(!getcontext(&away));
	away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	away.uc_link = &home;
	makecontext(&away, fiber_body, 0);
	REQUIRE(!swapcontext(&home, &away));
}
#endif

static NAMED void *survivor(void *main_thread)
{
	REQUIRE(!pthread_join((pthread_t)main_thread, NULL));
	leaf();
	return NULL;
}

static NAMED void outlive_main(void)
{
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, survivor, (void *)pthread_self()));
	pthread_exit(NULL);
}

static void linger(void)
{
	announce("done");
	await_line();
}

static const struct mode shapes[] = {
#ifdef __GLIBC__
	MODE(fiber),
#endif
	MODE(deep),	    MODE(too_deep),	   MODE(large_frame), MODE(realigned),
	MODE(signal_frame), MODE(alternate_stack), MODE(vforked),     MODE(generated),
	MODE(ruleless),	    MODE(outlive_main),	   MODE(linger),      {0}};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		run_mode(shapes, argv[i]);
	return 0;
}
