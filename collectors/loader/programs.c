/* Wraps libbpf. */
#include "collectors/loader/programs.h"

#include "collectors/loader/lockdown.h"
#include "formats/base/memory.h"

#include <bpf/bpf.h>
#include <errno.h>

/* libbpf's own account of a failure is for developers, who ask for it with TXPROF_DEBUG=1. */
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && getenv("TXPROF_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

void programs_quieten_libbpf(void)
{
	libbpf_set_print(print_libbpf);
}

int explain_bpf_failure(struct error *err, int result, const char *what)
{
	if (lockdown_read().forbids_probes)
		return error_remedy(err,
				    error_set(err, EPERM,
					      "cannot %s: the kernel is in lockdown, which forbids probes to read it",
					      what),
				    "boot with lockdown=integrity or none");
	if (result == -EPERM)
		return error_remedy(
			err,
			error_set(err, EPERM,
				  "cannot %s: this process lacks CAP_BPF and CAP_PERFMON, or the kernel forbids it",
				  what),
			"run it with sudo; 'txprof doctor' checks everything else");
	return error_remedy(err, error_system(err, -result, "cannot %s", what),
			    "'txprof doctor' checks the kernel; TXPROF_DEBUG=1 shows libbpf's messages");
}

int count_possible_cpus(struct error *err)
{
	const int cpus = libbpf_num_possible_cpus();

	return cpus < 0 ? error_system(err, -cpus, "cannot count the CPUs in /sys/devices/system/cpu") : cpus;
}

int link_iterate(const struct bpf_link *link)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));
	char nothing;

	if (fd < 0)
		return fd;
	while (read(fd, &nothing, 1) < 0)
		if (errno != EAGAIN && errno != EINTR)
			return -errno;
	return 0;
}

int program_iterate(struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach(program);
	int result = link ? link_iterate(link) : -errno;

	bpf_link__destroy(link);
	return result;
}

static struct bpf_prog_info info_of(const struct bpf_program *program)
{
	struct bpf_prog_info info = {0};
	uint32_t size = sizeof info;

	if (bpf_program__autoload(program))
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info;
}

int program_run(const struct bpf_program *program, void *context, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = context, .ctx_size_in = size);
	int result = bpf_prog_test_run_opts(bpf_program__fd(program), &run);

	return result ? result : (int)run.retval;
}

uint32_t program_id(const struct bpf_program *program)
{
	return info_of(program).id;
}

uint64_t program_times_skipped(const struct bpf_program *program)
{
	return info_of(program).recursion_misses;
}
