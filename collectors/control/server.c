/* Listens for requests. A connection carries one request and one answer. */
#include "collectors/control/server.h"

#include "collectors/control/client.h"
#include "collectors/control/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define MAX_CLIENTS 32

struct client {
	int fd;
	bool heard;
};

struct control {
	struct run_place place;
	int listener;
	uid_t starter;
	bool registered;
	struct client clients[MAX_CLIENTS]; /* oldest first */
	size_t client_count, current;
};

DEFINE_AUTO(control)

static int hand_over(const struct control *control, const char *name)
{
	if (control->starter == geteuid())
		return 0;
	return fchownat(control->place.folder, name, control->starter, -1, AT_SYMLINK_NOFOLLOW);
}

/* By renaming, so that nobody reads half of it. */
static int write_state(const struct control *control, const struct run_state *state)
{
	struct run_file_name draft = run_file_name(control->place.id, ".new");
	int folder = control->place.folder;

	unlinkat(folder, draft.text, 0);
	AUTO_CLOSE int fd = openat(folder, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	errno = fd < 0 ? errno : ENOSPC; /* which a short write does not set */
	if (fd >= 0 && write(fd, state, sizeof *state) == sizeof *state && hand_over(control, draft.text) == 0 &&
	    renameat(folder, draft.text, folder, run_file_name(control->place.id, STATE_SUFFIX).text) == 0)
		return 0;

	int result = -errno;
	unlinkat(folder, draft.text, 0);
	return result;
}

static int start_listening(struct control *control)
{
	struct run_file_name name = run_file_name(control->place.id, SOCKET_SUFFIX);
	struct sockaddr_un address = address_through(control->place.folder, name.text);
	AUTO_CLOSE int other = run_connect(control->place, 1);

	/* Pids are unique only within a namespace, and containers may share the folder. */
	if (other >= 0)
		return -EADDRINUSE;
	registry_remove(control->place);
	control->registered = true;
	control->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/* The file that bind makes takes its mode from the socket. */
	if (control->listener < 0 || fchmod(control->listener, 0600) < 0 ||
	    bind(control->listener, (struct sockaddr *)&address, sizeof address) < 0 ||
	    hand_over(control, name.text) < 0 || listen(control->listener, MAX_CLIENTS) < 0)
		return -errno;
	return 0;
}

int control_open(const struct run_state *state, struct control **out, struct error *err)
{
	AUTO(control) control = xcalloc(1, sizeof *control);

	*control = (struct control){{registry_open_own(err), state->id}, .listener = -1, .starter = state->starter};
	if (control->place.folder < 0)
		return control->place.folder;

	int result = start_listening(control);
	if (result < 0 || (result = write_state(control, state)) < 0)
		return error_remedy(err,
				    error_system(err, -result, "cannot make the control socket of run %u", state->id),
				    "set TXPROF_RUN_DIR to another folder, for every txprof command");
	*out = TAKE(control);
	return 0;
}

static void drop_client(struct control *control, size_t index)
{
	close(control->clients[index].fd);
	control->client_count--;
	memmove(&control->clients[index], &control->clients[index + 1],
		(control->client_count - index) * sizeof *control->clients);
}

/* The socket's mode keeps others out; this holds even if somebody loosens it. */
static bool may_control(const struct control *control, int fd)
{
	struct ucred peer;
	socklen_t size = sizeof peer;

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == 0 || peer.uid == control->starter);
}

static bool accept_client(struct control *control)
{
	/* The kernel makes a socket before it finds that nobody is waiting, which costs more than asking. */
	if (poll(&(struct pollfd){control->listener, POLLIN, 0}, 1, 0) <= 0)
		return false;
	int fd = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return false;
	if (!may_control(control, fd)) {
		close(fd);
		return true;
	}
	if (control->client_count == MAX_CLIENTS)
		drop_client(control, 0); /* so that clients that never speak cannot shut others out */
	control->clients[control->client_count++] = (struct client){.fd = fd};
	return true;
}

static enum request hear(struct control *control)
{
	for (size_t i = control->client_count; i-- > 0;) {
		struct client *client = &control->clients[i];
		char request;

		if (client->heard)
			continue;
		ssize_t got = recv(client->fd, &request, 1, 0);
		if (got == 1 && request) {
			client->heard = true;
			control->current = i;
			return (enum request)request;
		}
		if (got >= 0 || errno != EAGAIN)
			drop_client(control, i);
	}
	return 0;
}

enum request control_next(struct control *control)
{
	if (!control)
		return 0;

	enum request request = hear(control);
	for (int i = 0; !request && i < MAX_CLIENTS && accept_client(control); i++)
		request = hear(control);
	return request;
}

static void answer(struct control *control, size_t index, const struct run_state *state)
{
	send(control->clients[index].fd, state, sizeof *state, MSG_NOSIGNAL);
	drop_client(control, index);
}

void control_answer(struct control *control, const struct run_state *state)
{
	if (control)
		answer(control, control->current, state);
}

void control_record(struct control *control, const struct run_state *state)
{
	/* If it fails, the last one stays. */
	if (control)
		write_state(control, state);
}

void control_end(struct control *control, const struct run_state *state, bool remember)
{
	if (!control)
		return;
	if (remember)
		write_state(control, state);
	else
		registry_remove(control->place);
	control->registered = false;
	for (int i = 0; i < MAX_CLIENTS && control_next(control); i++)
		control_answer(control, state);
	while (control->client_count)
		answer(control, 0, state);
	cleanup_close(&control->listener);
	control->listener = -1;
}

void control_free(struct control *control)
{
	if (!control)
		return;
	if (control->registered)
		registry_remove(control->place);
	while (control->client_count)
		drop_client(control, 0);
	cleanup_close(&control->listener);
	cleanup_close(&control->place.folder);
	free(control);
}
