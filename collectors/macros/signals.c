/* Signatures of the calls that send, catch and block signals. */
#include "collectors/macros/types.h"

#include <signal.h>
#include <string.h>

#define FIRST_REAL_TIME_SIGNAL 32 /* the kernel's: libc keeps the first few to itself */
#define LAST_SIGNAL 64

/* The kernel's layout, which is not libc's. */
struct kernel_sigaction {
	uint64_t handler, flags, restorer, mask;
};

#define KERNEL_SA_RESTORER 0x04000000

static void add_short_name(struct line *line, int number)
{
	if (number < FIRST_REAL_TIME_SIGNAL) {
		line_add(line, number == SIGIO ? "IO" : sigabbrev_np(number));
	} else {
		line_add(line, "RT_");
		line_add_unsigned(line, number - FIRST_REAL_TIME_SIGNAL);
	}
}

void line_add_signal(struct line *line, int number)
{
	if (number < 1 || number > LAST_SIGNAL) {
		line_add_signed(line, number);
		return;
	}
	line_add(line, "SIG");
	add_short_name(line, number);
}

static void print_signal(struct line *line, const struct argument *argument)
{
	line_add_signal(line, (int)argument->value);
}

/* [INT TERM], or ~[KILL STOP] for all but those. */
static void print_signal_set(struct line *line, const struct argument *argument)
{
	const uint64_t *set = argument_struct(line, argument, sizeof *set);

	if (!set)
		return;
	bool inverted = __builtin_popcountll(*set) > LAST_SIGNAL / 2;

	line_add(line, inverted ? "~[" : "[");
	for (uint64_t left = inverted ? ~*set : *set; left;) {
		add_short_name(line, __builtin_ctzll(left) + 1);
		left &= left - 1;
		line_add(line, left ? " " : "");
	}
	line_add(line, "]");
}

static void print_action(struct line *line, const struct argument *argument)
{
	const struct kernel_sigaction *action = argument_struct(line, argument, sizeof *action);

	if (!action)
		return;
	line_add(line, "{");
	if (action->handler > (uintptr_t)SIG_IGN)
		line_add_hex(line, action->handler);
	else
		line_add(line, action->handler ? "SIG_IGN" : "SIG_DFL");
	line_add(line, ", ");
	line_add_flags(line,
		       SYMBOLS({KERNEL_SA_RESTORER, "SA_RESTORER"}, SYMBOL(SA_ONSTACK), SYMBOL(SA_RESTART),
			       SYMBOL(SA_NODEFER), SYMBOL(SA_RESETHAND), SYMBOL(SA_SIGINFO), SYMBOL(SA_NOCLDSTOP),
			       SYMBOL(SA_NOCLDWAIT)),
		       (uint32_t)action->flags);
	line_add(line, "}");
}

static const struct type signal_type = {.print = print_signal};
static const struct type signal_set_type = {.print = print_signal_set, .capture = {CAPTURE_STRUCT, sizeof(uint64_t)}};
static const struct type found_signal_set_type = {
	.print = print_signal_set, .capture = {CAPTURE_STRUCT, sizeof(uint64_t)}, .output = true};
static const struct type action_type = STRUCT_TYPE(print_action, struct kernel_sigaction);
static const struct type found_action_type = OUTPUT_TYPE(print_action, struct kernel_sigaction);
static const struct type mask_change_type = CONSTANT_TYPE(SYMBOL(SIG_BLOCK), SYMBOL(SIG_UNBLOCK), SYMBOL(SIG_SETMASK));

/* The size of a signal set is always 8, and is left out. */
const struct signature signal_signatures[] = {
	{"kill tkill", {&int_type, &signal_type}},
	{"tgkill", {&int_type, &int_type, &signal_type}},
	{"pidfd_send_signal", {&descriptor_type, &signal_type, &pointer_type, &hex_type}},
	{"rt_sigqueueinfo", {&int_type, &signal_type, &pointer_type}},
	{"rt_sigaction", {&signal_type, &action_type, &found_action_type}},
	{"rt_sigprocmask", {&mask_change_type, &signal_set_type, &found_signal_set_type}},
	{"rt_sigpending", {&found_signal_set_type}},
	{"rt_sigsuspend", {&signal_set_type}},
	{"rt_sigtimedwait", {&signal_set_type, &pointer_type, &timespec_type}},
	{"signalfd4", {&descriptor_type, &signal_set_type, NULL, &descriptor_flags_type}},
	{"sigaltstack", {&pointer_type, &pointer_type}},
	{"alarm", {&int_type}},
	{0},
};
