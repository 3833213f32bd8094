/* Classifies a wait by its reason, its macro and the names on its stack, in that order of trust. */
#include "postproc/analyses/tail/waits.h"

#include "postproc/analyses/tail/site.h"

#include <string.h>

#define LOCKING_CALLERS 6 /* a database waits for a row through this many functions of its own */

static bool is_one_of(const char *text, const char *const *words)
{
	for (; text && *words; words++)
		if (!strcmp(text, *words))
			return true;
	return false;
}

#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

bool is_garbage_collection(const struct stack *stack)
{
	return stack && IS_ONE_OF(stack->activity, "garbage collection");
}

bool is_waiting_for_gil(const struct stack *stack)
{
	return stack && IS_ONE_OF(stack->activity, "GIL");
}

/* A function's name without its class or package: Java parks every idle thread in LockSupport. */
static const char *own_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (strchr(".:#", *at) && at[1])
			name = at + 1;
	return name;
}

static bool names_a_lock(const char *name)
{
	name = own_name(name);
	for (const char *at = name; (at = strcasestr(at, "lock")); at++)
		if (at == name || *at == 'L' || !strchr("bBcCn", at[-1]) ||
		    (at - name >= 4 && !strncmp(at - 4, "spin", 4)))
			return true;
	return strcasestr(name, "mutex") || !strcmp(name, "synchronize");
}

static bool names_a_sleep(const char *name)
{
	return strcasestr(own_name(name), "sleep") && !strstr(name, "futexsleep") && !strstr(name, "notesleep") &&
	       !strstr(name, "notetsleep");
}

/* A script's library builds all its waits on locks, so only the call that the application made is asked. */
static bool library_has(const struct stack *stack, bool (*test)(const char *name))
{
	const struct site site = site_of(stack);

	if (site.library && (test(site.library) || site.frame->module->kind == MODULE_SCRIPT))
		return test(site.library);
	for (; stack && stack->frame != site.frame; stack = stack->caller)
		if (stack->frame->module->kind == MODULE_FILE && test(stack->frame->real.function->name))
			return true;
	return false;
}

static bool callers_take_a_lock(const struct stack *stack)
{
	const struct frame *site = stack->call_site;

	while (stack && stack->frame != site)
		stack = stack->caller;
	for (unsigned i = 0; stack && i < LOCKING_CALLERS && site->module->kind == MODULE_FILE; i++) {
		if (stack->frame->real.function->named && names_a_lock(stack->frame->real.function->name))
			return true;
		stack = stack->caller;
	}
	return false;
}

static enum wait_class class_by_words(const char *reason, const struct stack *stack)
{
	if (is_waiting_for_gil(stack) || IS_ONE_OF(reason, "GIL"))
		return WAIT_GIL;
	if (IS_ONE_OF(reason, "major fault", "reclaim"))
		return WAIT_MEMORY;
	if (is_garbage_collection(stack) || (reason && (strstr(reason, "GC") || strstr(reason, "garbage collection"))))
		return WAIT_GARBAGE;
	if (IS_ONE_OF(reason, "timer"))
		return WAIT_TIMER;
	if (IS_ONE_OF(reason, "await"))
		return WAIT_AWAIT;
	if (IS_ONE_OF(stack->activity, "safepoint"))
		return WAIT_SAFEPOINT;
	if (IS_ONE_OF(reason, "sleep") || IS_ONE_OF(stack->activity, "Thread.sleep"))
		return WAIT_SLEEP;
	if (IS_ONE_OF(stack->activity, "monitor") || (reason && names_a_lock(reason)))
		return WAIT_LOCK;
	return WAIT_OTHER;
}

enum wait_class classify_wait(const struct event *event)
{
	const struct record_wait *wait = &event->record->wait;
	enum wait_class class = class_by_words(event_text(event, wait->reason), event->stack);
	bool woken = wait->waker == WAKER_THREAD || wait->waker == WAKER_OUTSIDER;

	if (class != WAIT_OTHER)
		return class;
	if (IS_ONE_OF(event->macro, "nanosleep", "clock_nanosleep"))
		return WAIT_SLEEP;
	if (IS_ONE_OF(event->macro, "flock", "fcntl"))
		return WAIT_LOCK;
	if (wait->file || IS_ONE_OF(event->macro, "fsync", "fdatasync", "sync", "syncfs", "msync", "sync_file_range"))
		return WAIT_DISK;
	if (wait->waker == WAKER_THREAD && wait->entry && wait->waker_entry == wait->entry)
		return WAIT_HELPER;
	/* A runtime that gives reasons would have said so if it were a lock. */
	if (wait->reason)
		return WAIT_OTHER;
	if (!woken && library_has(event->stack, names_a_sleep))
		return WAIT_SLEEP;
	if (library_has(event->stack, names_a_lock) || (woken && callers_take_a_lock(event->stack)))
		return WAIT_LOCK;
	return WAIT_OTHER;
}
