/* Signatures of the calls that start, change, end and wait for processes. */
#include "collectors/macros/types.h"

#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static const struct symbol clone_flags[] = {
	SYMBOL(CLONE_VM),
	SYMBOL(CLONE_FS),
	SYMBOL(CLONE_FILES),
	SYMBOL(CLONE_SIGHAND),
	SYMBOL(CLONE_PIDFD),
	SYMBOL(CLONE_PTRACE),
	SYMBOL(CLONE_VFORK),
	SYMBOL(CLONE_PARENT),
	SYMBOL(CLONE_THREAD),
	SYMBOL(CLONE_NEWNS),
	SYMBOL(CLONE_SYSVSEM),
	SYMBOL(CLONE_SETTLS),
	SYMBOL(CLONE_PARENT_SETTID),
	SYMBOL(CLONE_CHILD_CLEARTID),
	SYMBOL(CLONE_UNTRACED),
	SYMBOL(CLONE_CHILD_SETTID),
	SYMBOL(CLONE_NEWCGROUP),
	SYMBOL(CLONE_NEWUTS),
	SYMBOL(CLONE_NEWIPC),
	SYMBOL(CLONE_NEWUSER),
	SYMBOL(CLONE_NEWPID),
	SYMBOL(CLONE_NEWNET),
	SYMBOL(CLONE_NEWTIME),
	SYMBOL(CLONE_IO),
	SYMBOL(CLONE_CLEAR_SIGHAND),
	SYMBOL(CLONE_INTO_CGROUP),
	{0},
};

static void add_clone_flags(struct line *line, uint64_t flags, int exit_signal)
{
	if (flags || !exit_signal)
		line_add_flags(line, clone_flags, flags);
	if (exit_signal) {
		line_add(line, flags ? "|" : "");
		line_add_signal(line, exit_signal);
	}
}

static void print_clone_flags(struct line *line, const struct argument *argument)
{
	add_clone_flags(line, (uint32_t)argument->value & ~CSIGNAL, (int)(argument->value & CSIGNAL));
}

static void print_clone_arguments(struct line *line, const struct argument *argument)
{
	const struct clone_args *clone = argument_struct(line, argument, CLONE_ARGS_SIZE_VER0);

	if (!clone)
		return;
	line_add(line, "{");
	add_clone_flags(line, clone->flags, (int)clone->exit_signal);
	line_add(line, ", stack_size=");
	line_add_unsigned(line, clone->stack_size);
	line_add(line, "}");
}

/* A list that was not captured is printed as [...], like one that was cut before its first item. */
static void print_string_list(struct line *line, const struct argument *argument)
{
	const struct piece *end = argument_piece(argument, PART_VECTOR, NULL);
	const char *separator = "";

	if (!argument->value) {
		print_pointer(line, argument);
		return;
	}
	line_add(line, "[");
	for (const struct piece *item = NULL; (item = argument_piece(argument, PART_BYTES, item)); separator = ", ") {
		line_add(line, separator);
		line_add_quoted(line, piece_bytes(item), item->length, item->flags & PIECE_CUT);
	}
	if (!end || end->flags & PIECE_CUT) {
		line_add(line, separator);
		line_add(line, "...");
	}
	line_add(line, "]");
}

static void print_wait_status(struct line *line, const struct argument *argument)
{
	/* With no child to report, the status is left as it was. */
	if (!argument->call->values[CALL_RESULT]) {
		print_pointer(line, argument);
		return;
	}
	const int *status = argument_struct(line, argument, sizeof *status);

	if (!status)
		return;
	if (WIFEXITED(*status)) {
		line_add(line, "[exited ");
		line_add_signed(line, WEXITSTATUS(*status));
	} else if (WIFCONTINUED(*status)) {
		line_add(line, "[continued");
	} else {
		line_add(line, WIFSTOPPED(*status) ? "[stopped by " : "[killed by ");
		line_add_signal(line, WIFSTOPPED(*status) ? WSTOPSIG(*status) : WTERMSIG(*status));
	}
	line_add(line, "]");
}

static void print_limits(struct line *line, const struct argument *argument)
{
	const struct rlimit *limits = argument_struct(line, argument, sizeof *limits);
	const struct symbol *infinity = SYMBOLS(SYMBOL(RLIM_INFINITY));

	if (!limits)
		return;
	line_add(line, "{");
	line_add_constant(line, infinity, (int64_t)limits->rlim_cur);
	line_add(line, ", ");
	line_add_constant(line, infinity, (int64_t)limits->rlim_max);
	line_add(line, "}");
}

static const struct type clone_flags_type = {.print = print_clone_flags};
static const struct type namespaces_type = {.print = print_flags, .symbols = clone_flags};
static const struct type clone_arguments_type = {.print = print_clone_arguments,
						 .capture = {CAPTURE_STRUCT, CLONE_ARGS_SIZE_VER0}};
static const struct type string_list_type = {.print = print_string_list,
					     .capture = {CAPTURE_STRING_LIST, PAYLOAD_BYTES},
					     .private = true,
					     .native_only = true};
static const struct type wait_status_type = {
	.print = print_wait_status, .capture = {CAPTURE_STRUCT, sizeof(int)}, .output = true};
static const struct type wait_options_type =
	FLAGS_TYPE(SYMBOL(WNOHANG), SYMBOL(WEXITED), SYMBOL(WSTOPPED), SYMBOL(WCONTINUED), SYMBOL(WNOWAIT),
		   SYMBOL(__WNOTHREAD), SYMBOL(__WALL), SYMBOL(__WCLONE));
static const struct type wait_kind_type = CONSTANT_TYPE(SYMBOL(P_ALL), SYMBOL(P_PID), SYMBOL(P_PGID), SYMBOL(P_PIDFD));
static const struct type limits_type = STRUCT_TYPE(print_limits, struct rlimit);
static const struct type found_limits_type = OUTPUT_TYPE(print_limits, struct rlimit);
static const struct type resource_type = CONSTANT_TYPE(
	SYMBOL(RLIMIT_CPU), SYMBOL(RLIMIT_FSIZE), SYMBOL(RLIMIT_DATA), SYMBOL(RLIMIT_STACK), SYMBOL(RLIMIT_CORE),
	SYMBOL(RLIMIT_RSS), SYMBOL(RLIMIT_NPROC), SYMBOL(RLIMIT_NOFILE), SYMBOL(RLIMIT_MEMLOCK), SYMBOL(RLIMIT_AS),
	SYMBOL(RLIMIT_SIGPENDING), SYMBOL(RLIMIT_NICE), SYMBOL(RLIMIT_RTPRIO));
static const struct type usage_type =
	CONSTANT_TYPE(SYMBOL(RUSAGE_SELF), SYMBOL(RUSAGE_CHILDREN), SYMBOL(RUSAGE_THREAD));
static const struct type process_option_type = CONSTANT_TYPE(
	SYMBOL(PR_SET_PDEATHSIG), SYMBOL(PR_GET_DUMPABLE), SYMBOL(PR_SET_DUMPABLE), SYMBOL(PR_SET_KEEPCAPS),
	SYMBOL(PR_SET_NAME), SYMBOL(PR_GET_NAME), SYMBOL(PR_SET_SECCOMP), SYMBOL(PR_CAPBSET_READ),
	SYMBOL(PR_CAPBSET_DROP), SYMBOL(PR_SET_TIMERSLACK), SYMBOL(PR_SET_CHILD_SUBREAPER), SYMBOL(PR_SET_NO_NEW_PRIVS),
	SYMBOL(PR_SET_THP_DISABLE), SYMBOL(PR_CAP_AMBIENT), SYMBOL(PR_SET_VMA));

/* clone's last three arguments, whose order depends on the mode, are the thread library's own and are left out. */
const struct signature process_signatures[] = {
	{"clone", {&clone_flags_type, &pointer_type}},
	{"clone3", {&clone_arguments_type, &size_type}},
	{"unshare", {&namespaces_type}},
	{"setns", {&descriptor_type, &namespaces_type}},
	{"execve", {&path_type, &string_list_type, &string_list_type}},
	{"execveat", {&directory_type, &path_type, &string_list_type, &string_list_type, &hex_type}},
	{"exit exit_group getpgid getsid setuid setgid setfsuid setfsgid", {&int_type}},
	{"setpgid setreuid setregid getpriority", {&int_type, &int_type}},
	{"setresuid setresgid setpriority", {&int_type, &int_type, &int_type}},
	{"wait4", {&int_type, &wait_status_type, &wait_options_type, &pointer_type}},
	{"waitid", {&wait_kind_type, &int_type, &pointer_type, &wait_options_type, &pointer_type}},
	{"pidfd_open", {&int_type, &hex_type}},
	{"getrlimit", {&resource_type, &found_limits_type}},
	{"setrlimit", {&resource_type, &limits_type}},
	{"prlimit64", {&int_type, &resource_type, &limits_type, &found_limits_type}},
	{"getrusage", {&usage_type, &pointer_type}},
	{"prctl", {&process_option_type, &hex_type, &hex_type, &hex_type, &hex_type}},
	{"sched_getaffinity sched_setaffinity", {&int_type, &size_type, &pointer_type}},
	{0},
};
