/* Debian and Ubuntu build PACKAGE-dbgsym for each package, but for a few that have a -dbg of their own. */
#include "postproc/analyses/tail/debug_package.h"

#include "formats/base/memory.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#define FILE_LISTS "/var/lib/dpkg/info/*.list"

/* Where /usr is merged, dpkg may know /usr/lib/x as /lib/x. */
static bool lists_path(const char *list, const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(list, "re");
	AUTO_FREE char *line = NULL;
	const char *unmerged = strncmp(path, "/usr/", 5) == 0 ? path + 4 : path;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!strcmp(line, path) || !strcmp(line, unmerged))
			return true;
	}
	return false;
}

static char *with_debug_suffix(const char *package)
{
	if (!strcmp(package, "libc6"))
		return xstrdup("libc6-dbg");
	if (!fnmatch("*python3.*", package, 0))
		return xasprintf("%.*s-dbg", (int)strcspn(strstr(package, "python"), "-"), strstr(package, "python"));
	if (!fnmatch("openjdk-*-j*", package, 0))
		return xasprintf("%.*s-dbg", (int)(strstr(package, "-j") - package), package);
	return xasprintf("%s-dbgsym", package);
}

char *debug_package_of(const struct module *module)
{
	glob_t lists = {0};
	char *found = NULL;

	if (!module->path || glob(FILE_LISTS, 0, NULL, &lists) != 0)
		return NULL;
	for (size_t i = 0; !found && i < lists.gl_pathc; i++) {
		if (!lists_path(lists.gl_pathv[i], module->path))
			continue;

		const char *name = strrchr(lists.gl_pathv[i], '/') + 1;
		AUTO_FREE char *package = xstrndup(name, (strchr(name, ':') ?: strrchr(name, '.')) - name);
		found = with_debug_suffix(package);
	}
	globfree(&lists);
	return found;
}
