/* Reads sudo's variables. */
#include "collectors/session/caller.h"

#include "formats/text/quantity.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static bool read_id(const char *variable, uint64_t *id)
{
	const char *text = getenv(variable);
	struct error ignored;

	return text && parse_count(variable, text, 0, UINT32_MAX - 1, id, &ignored) == 0;
}

struct caller caller_find(void)
{
	uint64_t uid, gid;

	if (getuid() == 0 && read_id("SUDO_UID", &uid) && read_id("SUDO_GID", &gid) && uid != 0)
		return (struct caller){uid, gid, true};
	return (struct caller){getuid(), getgid(), false};
}

int caller_become(const struct caller *caller)
{
	if (!caller->through_sudo)
		return 0;
	const struct passwd *user = getpwuid(caller->uid);

	if ((user ? initgroups(user->pw_name, caller->gid) : setgroups(0, NULL)) || setgid(caller->gid) ||
	    setuid(caller->uid))
		return -errno;
	if (user && (setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
		     setenv("LOGNAME", user->pw_name, 1)))
		return -errno;
	return 0;
}
