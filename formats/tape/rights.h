/* Lets one thread of a privileged process use files as an ordinary user, so that the kernel does the checks. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct rights {
	uid_t uid;
	gid_t gid;
	int group_count;
	gid_t *groups;
};

/* Looks up the user's other groups. */
struct rights rights_of(uid_t uid, gid_t gid);

/* Takes on the rights until rights_restore(`saved`), which must follow even on failure. Returns a negative errno. */
int rights_assume(const struct rights *rights, struct rights *saved);

/* Does nothing for rights that were not changed, and frees `saved`. It keeps errno. */
void rights_restore(struct rights *saved);

#define AUTO_RESTORE __attribute__((cleanup(rights_restore)))
