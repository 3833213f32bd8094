/* Launches COMMAND, and watches it and the --pid processes through pidfds. */
#include "collectors/session/targets.h"

#include "collectors/session/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SIGNALLED_STATUS 128
#define DEFAULT_PATH "/bin:/usr/bin"

struct targets {
	char **command;
	pid_t command_pid;
	int command_status;
	bool released;
	int gate; /* to the held child: it execs on a byte, and answers with an errno if it cannot */
	int poller;
	VEC(int) pidfds;
	size_t running_pids;
	uint32_t first_pid;
	char first_name[17]; /* its command's, if that could be read */
};

static int watch(struct targets *targets, pid_t pid)
{
	struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.u32 = pid};
	int fd = pidfd_open(pid, 0);

	if (fd < 0)
		return -errno;
	*vec_add(&targets->pidfds) = fd;
	return epoll_ctl(targets->poller, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static void remember_first(struct targets *targets, uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/comm", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	targets->first_pid = pid;
	if (fd >= 0 && read(fd, targets->first_name, sizeof targets->first_name - 1) > 0)
		targets->first_name[strcspn(targets->first_name, "\n")] = '\0';
}

static int watch_named(struct targets *targets, uint32_t pid, struct error *err)
{
	AUTO_FREE char *folder = xasprintf("/proc/%u", pid);
	int result = watch(targets, pid);

	if (targets->running_pids++ == 0)
		remember_first(targets, pid);
	if (result == 0)
		return 0;
	if (result == -EMFILE || result == -ENFILE || result == -ENOMEM)
		return error_system(err, -result, "cannot watch process %u", pid);
	if (access(folder, F_OK) == 0)
		return error_remedy(err, error_set(err, ESRCH, "--pid: %u is a thread, not a process", pid),
				    "give the Tgid in %s/status", folder);
	return error_remedy(err, error_set(err, ESRCH, "--pid: there is no process %u", pid),
			    "pgrep finds a process by its name, and --program selects by name");
}

static int refuse_command(const char *name, int code, struct error *err)
{
	if (code == ENOENT && !strchr(name, '/'))
		return error_remedy(err, error_set(err, code, "cannot run '%s': there is no such command", name),
				    "check its name, or give its path: sudo changes PATH");
	return error_remedy(err, error_system(err, code, "cannot run '%s'", name),
			    "check that it exists, and that its user may execute it");
}

static int executable_error(const char *path)
{
	struct stat file;

	if (stat(path, &file) || access(path, X_OK))
		return errno;
	return S_ISREG(file.st_mode) ? 0 : EACCES;
}

/* What execvp would fail with, as far as can be told beforehand; 0 if nothing. */
static int search_error(const char *name)
{
	int code = ENOENT;

	if (strchr(name, '/') || !*name)
		return executable_error(name);
	for (const char *folder = getenv("PATH") ?: DEFAULT_PATH;; folder++) {
		int length = (int)strcspn(folder, ":");
		AUTO_FREE char *path = xasprintf("%.*s%s%s", length, folder, length ? "/" : "", name);
		int problem = executable_error(path);

		if (problem == 0)
			return 0;
		code = problem == EACCES && access(path, F_OK) == 0 ? problem : code;
		folder += length;
		if (!*folder)
			return code;
	}
}

static void tell_parent(int gate, int code)
{
	if (send(gate, &code, sizeof code, MSG_NOSIGNAL) < 0 || code)
		_exit(STATUS_FAILED);
}

__attribute__((noreturn)) static void be_command(char **command, int gate)
{
	const struct caller caller = caller_find();
	char go;

	tell_parent(gate, -caller_become(&caller) ?: search_error(command[0]));
	if (read(gate, &go, 1) == 1) {
		execvp(command[0], command);
		tell_parent(gate, errno);
	}
	_exit(STATUS_FAILED);
}

/* A successful exec closes the gate with no answer. */
static int hear_child(const struct targets *targets, struct error *err)
{
	int code = 0;

	while (read(targets->gate, &code, sizeof code) < 0 && errno == EINTR)
		;
	return code ? refuse_command(targets->command[0], code, err) : 0;
}

static int launch(struct targets *targets, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_system(err, errno, "cannot start '%s'", targets->command[0]);
	/* Left ignored by our own parent, it would discard the exit status. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);

	targets->gate = ends[0];
	targets->command_pid = fork();
	if (targets->command_pid == 0) {
		signal(SIGCHLD, inherited);
		close(ends[0]);
		be_command(targets->command, ends[1]);
	}
	int result = targets->command_pid < 0 ? -errno : watch(targets, targets->command_pid);

	close(ends[1]);
	return result ? error_system(err, -result, "cannot start '%s'", targets->command[0]) : hear_child(targets, err);
}

int targets_open(const struct run_options *options, struct targets **out, struct error *err)
{
	struct targets *targets = *out = xcalloc(1, sizeof *targets);

	*targets = (struct targets){
		.command = options->command, .command_status = -1, .gate = -1, .poller = epoll_create1(EPOLL_CLOEXEC)};
	if (targets->poller < 0)
		return error_system(err, errno, "cannot watch processes");
	vec_for_each (pid, &options->selection.pids) {
		int result = watch_named(targets, *pid, err);

		if (result)
			return result;
	}
	return targets->command ? launch(targets, err) : 0;
}

uint32_t targets_command_pid(const struct targets *targets)
{
	return targets->command_pid;
}

int targets_release(struct targets *targets, struct error *err)
{
	if (!targets->command)
		return 0;
	send(targets->gate, "", 1, MSG_NOSIGNAL);

	int result = hear_child(targets, err);
	targets->released = result == 0;
	return result;
}

int targets_fd(const struct targets *targets)
{
	return targets->poller;
}

int targets_command_status(struct targets *targets)
{
	int status;

	if (targets->command_pid > 0 && targets->command_status < 0 &&
	    waitpid(targets->command_pid, &status, WNOHANG) > 0)
		targets->command_status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED_STATUS + WTERMSIG(status);
	return targets->command_status;
}

bool targets_command_is_running(struct targets *targets)
{
	return targets->released && targets_command_status(targets) < 0;
}

bool targets_have_exited(struct targets *targets)
{
	const size_t named = targets->pidfds.count - (targets->command != NULL);
	struct epoll_event event;

	while (epoll_wait(targets->poller, &event, 1, 0) == 1)
		targets->running_pids -= event.data.u32 != (uint32_t)targets->command_pid;
	return targets_command_status(targets) >= 0 || (named && !targets->running_pids);
}

char *targets_explain_exit(const struct targets *targets)
{
	const size_t named = targets->pidfds.count - (targets->command != NULL);

	if (!named || targets->running_pids)
		return NULL;

	AUTO_FREE char *who = named > 1 ? xasprintf("all %zu processes of --pid have", named)
					: xasprintf("process %u (%s) has", targets->first_pid, targets->first_name);
	return xasprintf("The run ended because %s exited. A server that restarts or upgrades its binary goes on under "
			 "another pid: to follow it, select it with --program.",
			 who);
}

void targets_free(struct targets *targets)
{
	if (!targets)
		return;
	vec_for_each (fd, &targets->pidfds)
		close(*fd);
	free(targets->pidfds.items);
	cleanup_close(&targets->gate);
	cleanup_close(&targets->poller);
	free(targets);
}
