/* The operator's end of the control socket. */
#include "collectors/control/client.h"

#include "formats/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define STATUS_SECONDS 3
#define WORK_SECONDS 120 /* closing a volume waits for names, and those may wait for a debug file */
#define STOPPED_SECONDS 2
#define MOTIONLESS_SECONDS 20 /* a frozen cgroup's process looks like one that waits for a slow disk */
#define GLANCE_MS 100

#define TERMINATE(text) ((text)[sizeof(text) - 1] = 0)

int run_connect(struct run_place place, unsigned seconds)
{
	/* Root looks in users' folders, where a link could lead to any socket on the machine. */
	AUTO_CLOSE int file =
		openat(place.folder, run_file_name(place.id, SOCKET_SUFFIX).text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0)
		return -errno;
	if (!S_ISSOCK(status.st_mode))
		return -ECONNREFUSED;

	struct sockaddr_un address = address_through(file, "");
	struct timeval patience = {.tv_sec = seconds};
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
	    connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
		return fd;

	int result = -errno;
	cleanup_close(&fd);
	return result;
}

/* Checks the `size` bytes that were read into `state`. */
static void take_state(struct run_state *state, ssize_t size, uint32_t id)
{
	if (size != sizeof *state || state->layout != RUN_STATE_LAYOUT || state->condition > RUN_FAILED)
		*state = (struct run_state){.condition = RUN_FOREIGN};
	state->id = id;
	TERMINATE(state->thinned);
	TERMINATE(state->analyses);
	TERMINATE(state->selection);
	TERMINATE(state->tape);
	TERMINATE(state->closed);
	TERMINATE(state->volumes);
	TERMINATE(state->error.cause);
	TERMINATE(state->error.remedy);
	state->error.usage = false;
}

static int read_state(struct run_place place, struct run_state *state)
{
	AUTO_CLOSE int fd = openat(place.folder, run_file_name(place.id, STATE_SUFFIX).text,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? -ENOENT : -EACCES;
	take_state(state, read(fd, state, sizeof *state), place.id);
	return 0;
}

static bool is_stopped(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	const char *name_end = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;

	return name_end && name_end[1] && (name_end[2] == 'T' || name_end[2] == 't');
}

/* Waits as long as the collector may be working on the request, which one that uses no CPU time is not. */
static bool await_answer(int fd, unsigned seconds)
{
	struct ucred peer = {0};
	clockid_t cpu_clock;
	const bool visible = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
			     peer.pid > 0 && clock_getcpuclockid(peer.pid, &cpu_clock) == 0;
	const uint64_t began = monotonic_ns();
	uint64_t moved = began, cpu_ns = 0;

	while (poll(&(struct pollfd){fd, POLLIN, 0}, 1, GLANCE_MS) <= 0) {
		const uint64_t now = monotonic_ns(), earlier_ns = cpu_ns;

		cpu_ns = visible ? clock_ns(cpu_clock) : now;
		if (cpu_ns != earlier_ns)
			moved = now;
		if (now - began >= seconds * NS_PER_SECOND || now - moved >= MOTIONLESS_SECONDS * NS_PER_SECOND ||
		    (now - moved >= STOPPED_SECONDS * NS_PER_SECOND && is_stopped(peer.pid)))
			return false;
	}
	return true;
}

static int exchange(struct run_place place, enum request request, struct run_state *state)
{
	AUTO_CLOSE int fd = run_connect(place, STATUS_SECONDS);

	if (fd < 0)
		return fd;
	/* A run that is ending may have answered already, and hung up. */
	send(fd, &(char){(char)request}, 1, MSG_NOSIGNAL);
	if (!await_answer(fd, request == REQUEST_STATUS ? STATUS_SECONDS : WORK_SECONDS))
		return -ETIMEDOUT;

	ssize_t size = recv(fd, state, sizeof *state, MSG_TRUNC);
	if (size <= 0)
		return size ? -errno : -ECONNRESET;
	take_state(state, size, place.id);
	return 0;
}

static bool nobody_listens(int result)
{
	return result == -ECONNREFUSED || result == -ENOENT;
}

int run_ask(struct run_place place, enum request request, struct run_state *state)
{
	int asked = exchange(place, request, state);

	if (asked == 0 || asked == -EACCES)
		return asked;
	if (asked == -ECONNRESET) {
		/* It has just ended, or died, or turned us away. */
		AUTO_CLOSE int fd = run_connect(place, STATUS_SECONDS);

		asked = fd < 0 ? fd : asked;
	}

	int result = read_state(place, state);
	if (result == 0 && state->condition != RUN_FAILED)
		state->condition = nobody_listens(asked) ? RUN_DEAD : RUN_SILENT;
	return result;
}

static int choose_run(const run_places *places, uint32_t id, const struct run_place **chosen, struct error *err)
{
	const struct run_place *over = NULL;
	struct run_state state;
	size_t alive = 0;

	vec_for_each (place, places) {
		if (id && place->id != id)
			continue;
		if (!id && read_state(*place, &state) < 0)
			continue;

		AUTO_CLOSE int fd = run_connect(*place, STATUS_SECONDS);
		if (nobody_listens(fd)) {
			over = place;
		} else {
			*chosen = place;
			alive++;
		}
	}
	if (alive > 1 && !id)
		return error_remedy(err, error_usage(err, "%zu runs are collecting", alive),
				    "name one by its id, which 'txprof status' shows");
	if (!alive)
		*chosen = over;
	if (*chosen)
		return 0;
	if (id)
		return error_remedy(err, error_set(err, ESRCH, "there is no run %u", id),
				    "it may have ended; 'txprof status' lists those that have not");
	return error_remedy(err, error_set(err, ESRCH, "no run%s is collecting", geteuid() ? " of yours" : ""),
			    "begin one with 'txprof start'");
}

int run_find(uint32_t id, struct run_place *place, struct error *err)
{
	run_places places = registry_list();
	const struct run_place *chosen = NULL;
	int result = choose_run(&places, id, &chosen, err);

	if (result == 0 && chosen)
		*place = (struct run_place){fcntl(chosen->folder, F_DUPFD_CLOEXEC, 0), chosen->id};
	registry_list_clear(&places);
	return result;
}

int run_demand(struct run_place place, enum request request, struct run_state *state, struct error *err)
{
	int result = run_ask(place, request, state);

	if (result == -EACCES)
		return error_remedy(err, error_set(err, EACCES, "run %u belongs to another user", place.id),
				    "only root and the user who started a run may control it");
	if (result < 0 || (state->condition == RUN_ENDED && request != REQUEST_STOP))
		return error_set(err, ENOENT, "run %u has ended", place.id);
	if (run_is_over(state))
		registry_remove(place);

	switch (state->condition) {
	case RUN_FAILED:
		return error_remedy(err, error_set(err, ESRCH, "run %u failed: %s", place.id, state->error.cause), "%s",
				    state->error.remedy);
	case RUN_DEAD:
		return error_remedy(err,
				    error_set(err, ESRCH, "run %u has died, leaving its tape unfinished", place.id),
				    "what it wrote still reports: txreport %s", state->volumes);
	case RUN_SILENT:
		result = error_set(err, ETIMEDOUT, "run %u does not answer", place.id);
		if (is_stopped((pid_t)place.id))
			return error_remedy(err, result,
					    "it is stopped, and will act once 'kill -CONT %u' lets it go on", place.id);
		return error_remedy(err, result,
				    "it may be frozen, or waiting for its disk; it will act when it goes on");
	case RUN_FOREIGN:
		return error_remedy(err, error_set(err, EPROTO, "run %u is of another version of txprof", place.id),
				    "it took the request, but only that version can read its answer");
	default:
		if (state->refused)
			*err = state->error;
		return state->refused ? -ECANCELED : 0;
	}
}
