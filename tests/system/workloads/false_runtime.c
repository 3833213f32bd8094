/*
 * Exports what makes txprof take it for CPython 3.MINOR, or with -DPHP for PHP, or with -DRUBY for Ruby. But its
 * state is a tangle of pointers, small numbers and noise, which keeps changing. It works between two lines of input.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef MINOR
#define MINOR 11
#endif
#define WORDS 512
#define CALLS 1500

static uint64_t *tangle;
static volatile int calls;

void execute_ex(void);
void zend_gc_collect_cycles(void);
uint64_t rb_thread_current(void);
void _PyEval_EvalFrameDefault(void);

#if defined(PHP)
uint64_t executor_globals[WORDS];
const char banner[] = "X-Powered-By: PHP/8.2.0";
#define STATE executor_globals

void execute_ex(void)
{
	calls++;
}

void zend_gc_collect_cycles(void)
{
	calls--;
}
#elif defined(RUBY)
static uint64_t state[WORDS];
static __thread uint64_t *volatile context = state;
const int ruby_api_version[] = {3, 1, 0};
#define STATE state

uint64_t rb_thread_current(void)
{
	return context[6];
}
#else
uint64_t _PyRuntime[WORDS];
const unsigned long Py_Version = 3 << 24 | MINOR << 16;
#define STATE _PyRuntime

void _PyEval_EvalFrameDefault(void)
{
	calls++;
}
#endif

static uint64_t any_word(void)
{
	switch (random() % 16) {
	case 0:
		return (uint64_t)random() << 33 ^ (uint64_t)random();
	case 1:
		return (uint64_t)random() % 256;
	case 2:
	case 3:
		return (uint64_t)pthread_self();
	default:
		return (uint64_t)(tangle + random() % (WORDS / 2));
	}
}

int main(void)
{
	tangle = STATE;
	puts("ready");
	fflush(stdout);
	getchar();
	for (int call = 0; call < CALLS; call++) {
		for (int i = 0; i < WORDS; i++)
			tangle[i] = any_word();
		getppid();
	}
	printf("%d\n", CALLS);
	fflush(stdout);
	getchar();
}
