/* with_pid PID COMMAND...: runs COMMAND as a process with that pid, and waits for it. */
#include "workload.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
	pid_t wanted = (pid_t)number_argument(argc, argv, 1, 0);
	struct clone_args arguments = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
	int status = 1;

	REQUIRE(argc > 2);
	if (syscall(SYS_clone3, &arguments, sizeof arguments) == 0)
		execv(argv[2], argv + 2);
	else
		REQUIRE(wait(&status) == wanted);
	return status != 0;
}
