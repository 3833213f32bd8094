/* Puts a session at the operator's service: describes it, and carries out what its control socket is asked. */
#pragma once

#include "collectors/control/server.h"
#include "collectors/session/session.h"

/* Empty when zeroed. */
struct service {
	const struct run_options *options;
	struct control *control; /* NULL if the run has no socket */
	char *first_path;	 /* of the first volume, from the root */
	struct run_state state;	 /* as of the last call that was given the session */
};

/* If the socket cannot be made, this fails, but the rest of the service still works. */
int service_open(struct service *service, const struct run_options *options, const struct session *session,
		 struct error *err);

void service_update(struct service *service, const struct session *session);

/* Answers the requests that are waiting. Returns whether one of them was to stop, which service_end answers. */
bool service_attend(struct service *service, struct session *session);

/* `failure` is NULL if the run ended well. With `remember`, `txprof status` shows a failure until it has been seen. */
void service_end(struct service *service, const struct error *failure, bool remember);

/* The volumes that are kept, as words for a shell, given the path of the first. The caller frees them. */
char *service_volumes(const struct service *service, const char *first_path);

void service_clear(struct service *service);
