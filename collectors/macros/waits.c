/* Signatures of the calls that sleep, wait for descriptors or futexes, and read clocks. */
#include "collectors/macros/types.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>

#define NANOSECOND_DIGITS 9
#define MICROSECOND_DIGITS 6

/* 1.5s. A fraction that is out of range, which the call refuses, is shown apart. */
static void add_seconds(struct line *line, int64_t seconds, int64_t fraction, unsigned digits)
{
	int64_t whole = 1;

	for (unsigned i = 0; i < digits; i++)
		whole *= 10;
	if (seconds < 0 || fraction < 0 || fraction >= whole) {
		line_add(line, "{");
		line_add_signed(line, seconds);
		line_add(line, ", ");
		line_add_signed(line, fraction);
		line_add(line, "}");
		return;
	}
	line_add_signed(line, seconds);
	if (fraction) {
		for (; fraction % 10 == 0; digits--)
			fraction /= 10;
		line_add(line, ".");
		line_add_digits(line, fraction, 10, digits);
	}
	line_add(line, "s");
}

static void print_timespec(struct line *line, const struct argument *argument)
{
	const struct timespec *time = argument_struct(line, argument, sizeof *time);

	if (time)
		add_seconds(line, time->tv_sec, time->tv_nsec, NANOSECOND_DIGITS);
}

static void print_timeval(struct line *line, const struct argument *argument)
{
	const struct timeval *time = argument_struct(line, argument, sizeof *time);

	if (time)
		add_seconds(line, time->tv_sec, time->tv_usec, MICROSECOND_DIGITS);
}

static void print_milliseconds(struct line *line, const struct argument *argument)
{
	print_int(line, argument);
	if ((int)argument->value >= 0)
		line_add(line, "ms");
}

static void print_poll_event(struct line *line, const struct argument *argument)
{
	const uint32_t *events = argument_struct(line, argument, sizeof *events);

	if (events)
		line_add_flags(line, argument->type->symbols, *events);
}

static bool removes_from_poll(const struct call *call)
{
	return (int)call->values[1] == EPOLL_CTL_DEL;
}

static void print_futex_operation(struct line *line, const struct argument *argument)
{
	line_add_field_and_flags(line, argument->type->symbols, (uint32_t)FUTEX_CMD_MASK,
				 SYMBOLS(SYMBOL(FUTEX_PRIVATE_FLAG), SYMBOL(FUTEX_CLOCK_REALTIME)),
				 (uint32_t)argument->value);
}

static bool futex_has_no_timeout(const struct call *call)
{
	int operation = (int)call->values[1] & FUTEX_CMD_MASK;

	return operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET && operation != FUTEX_LOCK_PI &&
	       operation != FUTEX_LOCK_PI2 && operation != FUTEX_WAIT_REQUEUE_PI;
}

const struct type timespec_type = STRUCT_TYPE(print_timespec, struct timespec);
static const struct type found_timespec_type = OUTPUT_TYPE(print_timespec, struct timespec);
static const struct type timeval_type = STRUCT_TYPE(print_timeval, struct timeval);
static const struct type milliseconds_type = {.print = print_milliseconds};
static const struct type clock_type =
	CONSTANT_TYPE(SYMBOL(CLOCK_REALTIME), SYMBOL(CLOCK_MONOTONIC), SYMBOL(CLOCK_PROCESS_CPUTIME_ID),
		      SYMBOL(CLOCK_THREAD_CPUTIME_ID), SYMBOL(CLOCK_MONOTONIC_RAW), SYMBOL(CLOCK_REALTIME_COARSE),
		      SYMBOL(CLOCK_MONOTONIC_COARSE), SYMBOL(CLOCK_BOOTTIME), SYMBOL(CLOCK_TAI));
static const struct type timer_flags_type = FLAGS_TYPE(SYMBOL(TIMER_ABSTIME));
static const struct type timer_descriptor_flags_type = FLAGS_TYPE(SYMBOL(TFD_CLOEXEC), SYMBOL(TFD_NONBLOCK));
static const struct type event_flags_type =
	FLAGS_TYPE(SYMBOL(EFD_SEMAPHORE), SYMBOL(EFD_CLOEXEC), SYMBOL(EFD_NONBLOCK));
static const struct type poll_flags_type = FLAGS_TYPE(SYMBOL(EPOLL_CLOEXEC));
static const struct type poll_change_type =
	CONSTANT_TYPE(SYMBOL(EPOLL_CTL_ADD), SYMBOL(EPOLL_CTL_MOD), SYMBOL(EPOLL_CTL_DEL));
static const struct type poll_event_type = {
	.print = print_poll_event,
	.unused = removes_from_poll,
	.capture = {CAPTURE_STRUCT, sizeof(uint32_t)},
	.symbols = SYMBOLS(SYMBOL(EPOLLIN), SYMBOL(EPOLLPRI), SYMBOL(EPOLLOUT), SYMBOL(EPOLLERR), SYMBOL(EPOLLHUP),
			   SYMBOL(EPOLLRDHUP), SYMBOL(EPOLLEXCLUSIVE), SYMBOL(EPOLLONESHOT), SYMBOL(EPOLLET)),
};
static const struct type futex_operation_type = {
	.print = print_futex_operation,
	.symbols = SYMBOLS(SYMBOL(FUTEX_WAIT), SYMBOL(FUTEX_WAKE), SYMBOL(FUTEX_REQUEUE), SYMBOL(FUTEX_CMP_REQUEUE),
			   SYMBOL(FUTEX_WAKE_OP), SYMBOL(FUTEX_LOCK_PI), SYMBOL(FUTEX_LOCK_PI2),
			   SYMBOL(FUTEX_UNLOCK_PI), SYMBOL(FUTEX_TRYLOCK_PI), SYMBOL(FUTEX_WAIT_BITSET),
			   SYMBOL(FUTEX_WAKE_BITSET), SYMBOL(FUTEX_WAIT_REQUEUE_PI), SYMBOL(FUTEX_CMP_REQUEUE_PI)),
};
static const struct type futex_timeout_type = {.print = print_timespec,
					       .unused = futex_has_no_timeout,
					       .capture = {CAPTURE_STRUCT, sizeof(struct timespec)},
					       .native_only = true};

const struct signature wait_signatures[] = {
	{"nanosleep", {&timespec_type, &pointer_type}},
	{"clock_nanosleep", {&clock_type, &timer_flags_type, &timespec_type, &pointer_type}},
	{"clock_gettime clock_getres", {&clock_type, &found_timespec_type}},
	{"futex", {&pointer_type, &futex_operation_type, &int_type, &futex_timeout_type}},
	{"poll", {&pointer_type, &int_type, &milliseconds_type}},
	{"ppoll", {&pointer_type, &int_type, &timespec_type, &pointer_type}},
	{"select", {&int_type, &pointer_type, &pointer_type, &pointer_type, &timeval_type}},
	{"pselect6", {&int_type, &pointer_type, &pointer_type, &pointer_type, &timespec_type, &pointer_type}},
	{"epoll_create eventfd", {&int_type}},
	{"epoll_create1", {&poll_flags_type}},
	{"inotify_init1", {&descriptor_flags_type}},
	{"epoll_ctl", {&descriptor_type, &poll_change_type, &descriptor_type, &poll_event_type}},
	{"epoll_wait", {&descriptor_type, &pointer_type, &int_type, &milliseconds_type}},
	{"epoll_pwait", {&descriptor_type, &pointer_type, &int_type, &milliseconds_type, &pointer_type}},
	{"epoll_pwait2", {&descriptor_type, &pointer_type, &int_type, &timespec_type, &pointer_type}},
	{"eventfd2", {&int_type, &event_flags_type}},
	{"timerfd_create", {&clock_type, &timer_descriptor_flags_type}},
	{"timerfd_settime", {&descriptor_type, &timer_flags_type, &pointer_type, &pointer_type}},
	{"timerfd_gettime", {&descriptor_type, &pointer_type}},
	{0},
};
