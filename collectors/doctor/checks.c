/* The checks of the machine. They explain; whether an analysis works is settled by trying it. */
#include "collectors/doctor/checks.h"

#include "collectors/control/registry.h"
#include "collectors/loader/choice.h"
#include "collectors/loader/lockdown.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

/* The kernel gives its first namespaces fixed inode numbers. */
#define FIRST_USER_NAMESPACE 0xeffffffdU
#define FIRST_PID_NAMESPACE 0xeffffffcU

#define USUAL_RATE 1000
#define DESCRIPTORS_PER_CPU 8
#define OTHER_DESCRIPTORS 512

void finding_add(findings *found, const char *subject, enum verdict verdict, const char *remedy, const char *format,
		 ...)
{
	struct finding *finding = vec_add(found);
	va_list arguments;

	finding->subject = subject;
	finding->verdict = verdict;
	snprintf(finding->remedy, sizeof finding->remedy, "%s", remedy && verdict != VERDICT_OK ? remedy : "");
	va_start(arguments, format);
	vsnprintf(finding->text, sizeof finding->text, format, arguments);
	va_end(arguments);
}

/* 0 if the file cannot be read. */
static long read_number(const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char text[32];

	return file && fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : 0;
}

static bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static void check_kernel(findings *found)
{
	struct utsname system = {0};
	char *rest;

	uname(&system);
	unsigned long major = strtoul(system.release, &rest, 10), minor = strtoul(rest + (*rest == '.'), NULL, 10);
	bool recent = major > 6 || (major == 6 && minor >= 1);
	bool typed = access("/sys/kernel/btf/vmlinux", R_OK) == 0;

	finding_add(found, "kernel", recent ? VERDICT_OK : VERDICT_LIMITED,
		    "if an analysis fails below, move to Linux 6.1 or later", "Linux %s on %s%s", system.release,
		    system.machine, recent ? "" : ", which is older than txprof is made for");
	finding_add(found, "BTF", typed ? VERDICT_OK : VERDICT_BROKEN,
		    "use a kernel built with CONFIG_DEBUG_INFO_BTF, as distributions' are, and mount /sys",
		    "/sys/kernel/btf/vmlinux is %s", typed ? "there" : "missing");
}

static void check_capabilities(findings *found)
{
	static const struct {
		unsigned number;
		const char *name;
		enum verdict without;
		const char *consequence;
	} wanted[] = {
		{CAP_BPF, "CAP_BPF", VERDICT_BROKEN, "no probe can be loaded"},
		{CAP_PERFMON, "CAP_PERFMON", VERDICT_BROKEN, "no probe can be attached"},
		{CAP_SYS_PTRACE, "CAP_SYS_PTRACE", VERDICT_LIMITED, "other users' processes have no names or stacks"},
		{CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH", VERDICT_LIMITED,
		 "programs that you cannot read have no names or stacks"},
		{CAP_SYSLOG, "CAP_SYSLOG", VERDICT_LIMITED, "kernel frames may have no names"},
		{CAP_SYS_NICE, "CAP_SYS_NICE", VERDICT_LIMITED,
		 "pr must clear the Accessed bits of whole processes, and only of your own"},
		{CAP_SYS_ADMIN, "CAP_SYS_ADMIN", VERDICT_LIMITED,
		 "the probes' cost is not measured, and the kernel may refuse uprobes"},
	};
	size_t before = found->count;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		unsigned number = wanted[i].number;
		bool implied = ((number == CAP_BPF || number == CAP_PERFMON) && has_capability(CAP_SYS_ADMIN)) ||
			       (number == CAP_DAC_READ_SEARCH && has_capability(CAP_DAC_OVERRIDE));

		if (!implied && !has_capability(number))
			finding_add(found, "capabilities", wanted[i].without, NULL, "without %s, %s", wanted[i].name,
				    wanted[i].consequence);
	}
	if (found->count == before)
		finding_add(found, "capabilities", VERDICT_OK, NULL, "all that txprof uses");
	else
		snprintf(found->items[found->count - 1].remedy, sizeof found->items->remedy, "%s",
			 geteuid() == 0
				 ? "grant them to this container or service"
				 : "run txprof with sudo, or grant them with setcap or systemd's AmbientCapabilities");
}

static void check_restrictions(findings *found)
{
	struct lockdown lockdown = lockdown_read();
	long paranoia = read_number("/proc/sys/kernel/perf_event_paranoid");
	bool paranoid = paranoia > 2 && !has_capability(CAP_SYS_ADMIN);
	bool hidden = read_number("/proc/sys/kernel/kptr_restrict") >= 2;

	finding_add(found, "lockdown", lockdown.forbids_probes ? VERDICT_BROKEN : VERDICT_OK,
		    "boot with lockdown=integrity or none: confidentiality forbids probes to read the kernel", "%s",
		    lockdown.mode[0] ? lockdown.mode : "not shown in /sys/kernel/security");
	finding_add(found, "perf events", paranoid ? VERDICT_LIMITED : VERDICT_OK,
		    "if an analysis fails below, run sysctl kernel.perf_event_paranoid=2",
		    "kernel.perf_event_paranoid is %ld%s", paranoia,
		    paranoid ? ", at which some kernels ask for CAP_SYS_ADMIN" : "");
	finding_add(found, "kernel names", hidden ? VERDICT_LIMITED : VERDICT_OK, "run sysctl kernel.kptr_restrict=1",
		    "%s",
		    hidden ? "kernel.kptr_restrict hides the kernel's addresses from everyone"
			   : "kernel.kptr_restrict allows them");
}

static void check_sampling(findings *found)
{
	const long most = read_number("/proc/sys/kernel/perf_event_max_sample_rate");
	/* The timer runs a little faster than its rate at times, and the kernel's limit holds for each tick. */
	const bool throttles = most && most < 2L * USUAL_RATE;

	if (most)
		finding_add(found, "sampling", throttles ? VERDICT_LIMITED : VERDICT_OK,
			    "lower --rate, or run sysctl kernel.perf_event_max_sample_rate=100000",
			    "the kernel throttles a timer that passes %ld Hz%s", most,
			    throttles ? ", so EI may lose samples at its usual rate" : "");
}

static void check_scheduler(findings *found)
{
	const bool counts = access("/proc/self/schedstat", F_OK) == 0;

	finding_add(
		found, "scheduler", counts ? VERDICT_OK : VERDICT_BROKEN,
		"use a kernel built with CONFIG_SCHED_INFO, which CONFIG_SCHEDSTATS or CONFIG_TASK_DELAY_ACCT selects",
		"%s",
		counts ? "it counts the time that threads wait for a CPU"
		       : "without CONFIG_SCHED_INFO, RC cannot tell how long threads wait for a CPU");
}

static void check_light(findings *found)
{
	const bool light = kernel_has_socket_source();

	finding_add(found, "--light", light ? VERDICT_OK : VERDICT_LIMITED, "move to Linux 6.16 or later", "%s",
		    light ? "requests are followed with no hook on system calls"
			  : "it falls back to hooks on system calls, so it and 'txprof why' cost more");
}

static void check_event_source(findings *found, const char *source, const char *subject, const char *users,
			       const char *remedy)
{
	AUTO_FREE char *path = xasprintf("/sys/bus/event_source/devices/%s", source);
	bool present = access(path, F_OK) == 0;

	finding_add(found, subject, present ? VERDICT_OK : VERDICT_LIMITED, remedy, "%s, for %s",
		    present ? "there" : "missing", users);
}

static void check_limits(findings *found)
{
	unsigned long wanted = OTHER_DESCRIPTORS + DESCRIPTORS_PER_CPU * sysconf(_SC_NPROCESSORS_CONF);
	struct rlimit files = {0}, size = {0};

	getrlimit(RLIMIT_NOFILE, &files);
	getrlimit(RLIMIT_FSIZE, &size);
	finding_add(found, "open files", files.rlim_max >= wanted ? VERDICT_OK : VERDICT_LIMITED,
		    "raise the hard limit, with ulimit -Hn or LimitNOFILE",
		    "up to %lu; a run may want %lu, and more with --functions", files.rlim_max, wanted);
	if (size.rlim_cur != RLIM_INFINITY)
		finding_add(found, "file size", VERDICT_LIMITED,
			    "raise it with ulimit -f, or set --volume-size below it",
			    "a run stops when its volume reaches %lu bytes", size.rlim_cur);
}

static bool is_in_namespace(const char *path, ino_t inode)
{
	struct stat status;

	return stat(path, &status) < 0 || status.st_ino == inode;
}

static bool is_cgroup2(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

static void check_namespaces(findings *found)
{
	char self[16] = "";
	bool own_proc = readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
	bool cgroups = is_cgroup2("/sys/fs/cgroup") || is_cgroup2("/sys/fs/cgroup/unified");

	if (!own_proc)
		finding_add(found, "namespaces", VERDICT_BROKEN, "mount this pid namespace's own /proc",
			    "/proc is missing, or is another pid namespace's");
	else if (!is_in_namespace("/proc/self/ns/user", FIRST_USER_NAMESPACE))
		finding_add(found, "namespaces", VERDICT_BROKEN,
			    "run txprof on the host, or in a container with --userns=host",
			    "this is a user namespace, whose capabilities do not count for probes");
	else if (!is_in_namespace("/proc/self/ns/pid", FIRST_PID_NAMESPACE))
		finding_add(found, "namespaces", VERDICT_LIMITED,
			    "to see others, run txprof on the host, or in a container with --pid=host",
			    "only the processes of this pid namespace can be selected");
	else
		finding_add(found, "namespaces", VERDICT_OK, NULL, "the machine's own users and pids");
	finding_add(found, "cgroups", cgroups ? VERDICT_OK : VERDICT_LIMITED,
		    "if --cgroup fails, mount cgroup2 on /sys/fs/cgroup/unified", "v2 is %s under /sys/fs/cgroup",
		    cgroups ? "mounted" : "not mounted");
}

static void check_control(findings *found)
{
	struct error err;
	AUTO_CLOSE int folder = registry_open_own(&err);

	if (folder < 0)
		finding_add(found, "control", VERDICT_LIMITED, err.remedy, "%s", err.cause);
	else
		finding_add(found, "control", VERDICT_OK, NULL, "there is a safe folder for control sockets");
}

void check_machine(findings *found)
{
	check_kernel(found);
	check_capabilities(found);
	check_restrictions(found);
	check_sampling(found);
	check_scheduler(found);
	check_light(found);
	check_event_source(found, "uprobe", "uprobes", "--functions, --tls, and marker and function entries",
			   "use a kernel built with CONFIG_UPROBE_EVENTS");
	check_event_source(found, "breakpoint", "watchpoints", "pr --who",
			   "use a kernel and a hypervisor that offer debug registers");
	check_limits(found);
	check_namespaces(found);
	check_control(found);
}
