/* The system calls that have a role, by name, for both conventions. */
#include "collectors/loader/roles.h"

#include "collectors/macros/names.h"
#include "formats/base/memory.h"

#define MOST_NAMES 10

static const char *const names[][MOST_NAMES] = {
	[ROLE_READ] = {"read", "pread64"},
	[ROLE_RECV] = {"recvfrom"},
	[ROLE_READV] = {"readv", "preadv", "preadv2"},
	[ROLE_RECVMSG] = {"recvmsg"},
	[ROLE_RECVMMSG] = {"recvmmsg", "recvmmsg_time64"},
	[ROLE_WRITE] = {"write", "pwrite64", "sendto"},
	[ROLE_WRITEV] = {"writev", "pwritev", "pwritev2"},
	[ROLE_SENDMSG] = {"sendmsg"},
	[ROLE_SENDMMSG] = {"sendmmsg"},
	[ROLE_SENDFILE] = {"sendfile", "sendfile64"},
	[ROLE_SPLICE] = {"splice", "copy_file_range"},
	[ROLE_OPEN] = {"open", "openat", "openat2", "creat"},
	[ROLE_FALLOCATE] = {"fallocate"},
	[ROLE_SYNC] = {"fsync", "fdatasync", "sync_file_range", "msync", "syncfs", "sync"},
	[ROLE_LOCK] = {"flock", "fcntl", "fcntl64"},
	[ROLE_SLEEP] = {"nanosleep", "clock_nanosleep", "clock_nanosleep_time64"},
	[ROLE_CLOSE] = {"close"},
	[ROLE_ACCEPT] = {"accept", "accept4"},
	[ROLE_EPOLL] = {"epoll_wait", "epoll_pwait"},
	[ROLE_SELECT] = {"epoll_pwait2", "select", "_newselect", "pselect6", "pselect6_time64"},
	[ROLE_POLL] = {"poll", "ppoll", "ppoll_time64"},
	[ROLE_URING] = {"io_uring_setup", "io_uring_enter"},
	[ROLE_SIGRETURN] = {"rt_sigreturn", "sigreturn"},
	[ROLE_EXEC] = {"execve", "execveat"},
	[ROLE_EXIT] = {"exit", "exit_group"},
};

void roles_fill(__u8 roles[MACROS])
{
	for (size_t role = 0; role < ARRAY_SIZE(names); role++) {
		for (const char *const *name = names[role]; *name; name++) {
			int native = macro_number(*name, false), compat = macro_number(*name, true);

			if (native >= 0)
				roles[native] = role;
			if (compat >= 0)
				roles[compat | MACRO_COMPAT] = role;
		}
	}
}
