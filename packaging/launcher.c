/*
 * The archive's bin/txprof and bin/txreport. A program names its dynamic loader by an absolute path, so this static one
 * finds where the archive was unpacked, and runs the real program under the loader and libraries that came with it.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define LOADER_WORDS 6

static char *joined(const char *root, const char *folder, const char *name)
{
	char *path;

	return asprintf(&path, "%s/%s%s", root, folder, name) < 0 ? "" : path;
}

/* Cuts off the last part of a path, and returns it. */
static const char *cut_last(char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash)
		return "";
	*slash = '\0';
	return slash + 1;
}

int main(int argc, char **argv)
{
	char root[PATH_MAX];
	char **words = calloc(LOADER_WORDS + argc, sizeof *words);

	if (argc < 1 || !words || !realpath((const char *)getauxval(AT_EXECFN), root)) {
		perror("txprof: cannot find where it was unpacked");
		return 1;
	}
	const char *name = cut_last(root);
	cut_last(root);

	/* A process is named after the file that it executes, so the loader has a link for each program's name. */
	words[0] = joined(root, "lib/loader/", name);
	words[1] = "--library-path";
	words[2] = joined(root, "lib", "");
	words[3] = "--argv0";
	words[4] = argv[0];
	words[5] = joined(root, "lib/real-", name);
	memcpy(words + LOADER_WORDS, argv + 1, argc * sizeof *argv);
	/* For control files in UTF-16. txprof's environment stays as it is, since it passes to the profiled command. */
	if (strcmp(name, "txreport") == 0)
		setenv("GCONV_PATH", joined(root, "lib/gconv", ""), 1);
	execv(words[0], words);
	fprintf(stderr, "%s: cannot run %s: %s\n%s: keep the archive's bin and lib together, and link to the program\n",
		name, words[0], strerror(errno), name);
	return 1;
}
