/* The user on whose behalf txprof runs: the one who called sudo, else the one who ran it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct caller {
	uid_t uid;
	gid_t gid;
	bool through_sudo;
};

struct caller caller_find(void);

/* Gives up privilege for the caller's user, groups and home, in a child that is about to exec. Returns 0 or a negative
 * errno. */
int caller_become(const struct caller *caller);
