/* Recognises the cgroups that container runtimes and systemd make. */
#include "postproc/replay/cgroup.h"

#include "formats/base/memory.h"

#include <stdbool.h>
#include <string.h>

#define CONTAINER_ID_LENGTH 64

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* Runtimes call it ID or RUNTIME-ID.scope, by their cgroup driver. */
static char *container_name(const char *path, const char *leaf)
{
	const char *dash = strrchr(leaf, '-'), *id = dash ? dash + 1 : leaf;

	if (strspn(id, "0123456789abcdef") != CONTAINER_ID_LENGTH)
		return NULL;
	if (dash)
		return xasprintf("%.*s:%.12s", (int)(dash - leaf), leaf, id);
	return xasprintf("%s:%.12s", strstr(path, "/docker/") ? "docker" : "container", id);
}

char *cgroup_short_name(const char *path)
{
	const char *slash = strrchr(path, '/'), *leaf = slash ? slash + 1 : path;
	char *container = container_name(path, leaf);

	if (container)
		return container;
	return xstrdup(ends_with(leaf, ".service") || ends_with(leaf, ".scope") ? leaf : path);
}
