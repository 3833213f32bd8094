/*
 * Lets programs load with CAP_BPF and CAP_PERFMON alone. For a type or a function that the kernel lacks, libbpf 1.1
 * goes on to search the modules, which takes CAP_SYS_ADMIN, and gives up when it is refused. From 1.3 on it takes the
 * refusal for an empty list. Before that, this stands in for the call that libbpf lists them with, and does the same.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf_version.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#if LIBBPF_MAJOR_VERSION == 1 && LIBBPF_MINOR_VERSION < 3
int bpf_btf_get_next_id(__u32 start_id, __u32 *next_id)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof attributes);
	attributes.start_id = start_id;
	if (syscall(SYS_bpf, BPF_BTF_GET_NEXT_ID, &attributes, sizeof attributes) == 0) {
		*next_id = attributes.next_id;
		return 0;
	}
	errno = errno == EPERM ? ENOENT : errno;
	return -errno;
}
#endif
