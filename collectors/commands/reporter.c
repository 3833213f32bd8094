/* Starts txreport with its output in a memory file, so that it never waits for a reader. */
#include "collectors/commands/reporter.h"

#include "collectors/session/caller.h"
#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define NOT_RUN_STATUS 127
#define SIGNALLED_STATUS 128
#define LOWEST_PRIORITY 19

/* It is opened before any privilege is given up, as the caller may not be able to reach the folder. */
static int open_beside_txprof(const char *name)
{
	char self[PATH_MAX] = "";
	const char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
	AUTO_FREE char *path = slash ? xasprintf("%.*s/%s", (int)(slash - self), self, name) : NULL;

	return path ? open(path, O_PATH | O_CLOEXEC) : -1;
}

__attribute__((noreturn)) static void be_reporter(char *const *words, int program, int output,
						  enum reporter_manner manner)
{
	const struct caller caller = caller_find();
	struct error err;
	sigset_t none;
	int result = 0;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(output, STDOUT_FILENO);
	if (manner == REPORTER_IN_BACKGROUND) {
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
		setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
	} else {
		result = caller_become(&caller);
	}
	if (result == 0) {
		if (program >= 0)
			fexecve(program, words, environ);
		execvp(words[0], words);
	}
	error_remedy(&err, error_system(&err, result ? -result : errno, "cannot run %s", words[0]),
		     "install it beside txprof, or in a folder on PATH");
	error_print(&err, "txprof");
	_exit(NOT_RUN_STATUS);
}

int reporter_start(struct reporter *reporter, const char *const *words, enum reporter_manner manner, struct error *err)
{
	AUTO_CLOSE int program = open_beside_txprof(words[0]);
	int output = memfd_create("report", MFD_CLOEXEC);

	/* Left ignored by our own parent, it would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = output < 0 ? -1 : fork();
	if (pid == 0)
		be_reporter((char *const *)words, program, output, manner);
	if (pid < 0) {
		int result = error_system(err, errno, "cannot start %s", words[0]);

		cleanup_close(&output);
		return result;
	}
	*reporter = (struct reporter){pid, output};
	return 0;
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

bool reporter_finish(struct reporter *reporter, bool wait, struct printed_report *out)
{
	struct rusage usage;
	int status;

	if (!reporter->pid || wait4(reporter->pid, &status, wait ? 0 : WNOHANG, &usage) <= 0)
		return false;

	const off_t size = lseek(reporter->output, 0, SEEK_END);
	*out = (struct printed_report){
		.text = xcalloc(size > 0 ? size + 1 : 1, 1),
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED_STATUS + WTERMSIG(status),
		.cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime),
	};
	if (size > 0 && pread(reporter->output, out->text, size, 0) != size)
		out->status = STATUS_FAILED;
	close(reporter->output);
	*reporter = (struct reporter){0};
	return true;
}

void reporter_cancel(struct reporter *reporter)
{
	struct printed_report report;

	if (reporter->pid && kill(reporter->pid, SIGKILL) == 0 && reporter_finish(reporter, true, &report))
		free(report.text);
}
