/* Takes each analysis through a whole run, onto a tape that is then thrown away. */
#include "collectors/doctor/trials.h"

#include "collectors/collection/analysis.h"
#include "collectors/session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Returns the pid of a child that lives until `*leash` is closed, and that is as unprivileged as a target would be. */
static pid_t start_subject(int *leash)
{
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[1]);
		syscall(SYS_capset, &(struct __user_cap_header_struct){.version = _LINUX_CAPABILITY_VERSION_3}, none);
		prctl(PR_SET_DUMPABLE, 1);
		_exit(read(ends[0], &(char){0}, 1) != 0);
	}
	close(ends[0]);
	*leash = ends[1];
	return pid;
}

static void say_nothing(const char *message)
{
	(void)message;
}

static int try_run(const struct run_options *options, struct error *err)
{
	AUTO(session) session = NULL;
	int result = session_open(options, 0, say_nothing, &session, err) ?: session_step(session, err);

	return result < 0 ? result : session_close(session, err);
}

static void try_analysis(findings *found, enum analysis_id id, pid_t subject, const char *tape)
{
	struct run_options options = {.analyses = 1U << id, .tape = tape, .rate = 1};
	struct error err;

	*vec_add(&options.selection.pids) = subject;
	if (try_run(&options, &err) == 0)
		finding_add(found, analysis_names[id], VERDICT_OK, NULL, "works");
	else
		finding_add(found, analysis_names[id], VERDICT_BROKEN,
			    strstr(err.remedy, "txprof doctor")
				    ? "mend anything marked above; TXPROF_DEBUG=1 shows libbpf's messages"
				    : err.remedy,
			    "%s", err.cause);
	unlink(tape);
	run_options_clear(&options);
}

void try_analyses(findings *found)
{
	AUTO_FREE char *folder = xasprintf("%s/txprof-doctor-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	int leash = -1;
	pid_t subject = start_subject(&leash);

	if (subject > 0 && mkdtemp(folder)) {
		AUTO_FREE char *tape = xasprintf("%s/trial.rta", folder);

		unsetenv("SUDO_UID"); /* the folder is root's, so the tape must be too */
		for (int id = 0; id < ANALYSES; id++)
			try_analysis(found, id, subject, tape);
		rmdir(folder);
	} else {
		finding_add(found, "analyses", VERDICT_BROKEN, "set TMPDIR to a folder that you may write to",
			    "they cannot be tried: %s", strerror(errno));
	}
	cleanup_close(&leash);
	if (subject > 0)
		waitpid(subject, NULL, 0);
}
