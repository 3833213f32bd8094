/* Switches the calling thread's file-system identity. */
#include "formats/tape/rights.h"

#include "formats/base/memory.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

struct rights rights_of(uid_t uid, gid_t gid)
{
	struct rights rights = {uid, gid, 1, xcalloc(1, sizeof gid)};
	struct passwd entry, *found = NULL;
	char text[4096];

	rights.groups[0] = gid;
	if (uid == geteuid() || getpwuid_r(uid, &entry, text, sizeof text, &found) != 0 || !found)
		return rights;
	while (getgrouplist(entry.pw_name, gid, rights.groups, &rights.group_count) < 0)
		rights.groups = xrealloc(rights.groups, rights.group_count, sizeof gid);
	return rights;
}

static int become(const struct rights *rights)
{
	/* The raw call, because libc's changes every thread. */
	if (syscall(SYS_setgroups, rights->group_count, rights->groups) < 0)
		return -errno;
	setfsgid(rights->gid);
	setfsuid(rights->uid);
	/* Neither reports failure, but each returns the identity in force. */
	return (uid_t)setfsuid(-1) == rights->uid && (gid_t)setfsgid(-1) == rights->gid ? 0 : -EPERM;
}

int rights_assume(const struct rights *rights, struct rights *saved)
{
	*saved = (struct rights){0};
	if (rights->uid == geteuid())
		return 0;

	int count = getgroups(0, NULL);
	if (count < 0)
		return -errno;
	*saved = (struct rights){geteuid(), getegid(), count, xcalloc(count, sizeof(gid_t))};
	if (getgroups(count, saved->groups) < 0)
		saved->group_count = 0;
	return become(rights);
}

void rights_restore(struct rights *saved)
{
	int code = errno;

	if (saved->groups)
		become(saved);
	free(TAKE(saved->groups));
	errno = code;
}
