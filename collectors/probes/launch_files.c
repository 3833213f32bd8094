/* Looks programs up as execvp does, and libraries as the dynamic loader does. */
#include "collectors/probes/launch_files.h"

#include "collectors/probes/behaviours.h"
#include "collectors/probes/loader_cache.h"
#include "formats/base/file.h"
#include "formats/base/map.h"
#include "formats/elf/image.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_WORDS 64
#define SHEBANG_BYTES 256
#define WORD_BREAKS " \t\n;&|()<>'\"`="
#define DEFAULT_PROGRAM_PATH "/bin:/usr/bin"
#define DEFAULT_LIBRARY_PATH "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib"

struct search {
	struct launch_files files;
	struct map seen; /* real paths */
	struct loader_cache cache;
	unsigned words;
};

/* Where one file's libraries are looked for. */
struct library_path {
	const char *origin;
	const char *rpath, *runpath;
	const struct library_path *loaded_by;
};

static void add_file(struct search *search, const char *path, const struct library_path *loaded_by);

static bool is_file(const char *path, mode_t any_of)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & any_of);
}

static char *path_in(const char *directory, const char *name, const char *origin)
{
	static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};

	for (size_t i = 0; origin && i < ARRAY_SIZE(spellings); i++)
		if (!strncmp(directory, spellings[i], strlen(spellings[i])))
			return xasprintf("%s%s/%s", origin, directory + strlen(spellings[i]), name);
	return xasprintf("%s/%s", *directory ? directory : ".", name);
}

static char *find_in(const char *directories, const char *name, const char *origin, mode_t any_of)
{
	AUTO_FREE char *copy = directories && *directories ? xstrdup(directories) : NULL;

	for (char *rest = copy; rest;) {
		AUTO_FREE char *path = path_in(strsep(&rest, ":"), name, origin);

		if (is_file(path, any_of))
			return TAKE(path);
	}
	return NULL;
}

static char *find_library(struct search *search, const char *name, const struct library_path *from)
{
	const char *cached;
	char *path = NULL;

	if (strchr(name, '/'))
		return xstrdup(name);
	for (const struct library_path *user = from->runpath ? NULL : from; user && !path; user = user->loaded_by)
		path = find_in(user->rpath, name, user->origin, S_IRUSR);
	if (!path)
		path = find_in(getenv("LD_LIBRARY_PATH"), name, from->origin, S_IRUSR);
	if (!path)
		path = find_in(from->runpath, name, from->origin, S_IRUSR);
	if (path)
		return path;
	cached = loader_cache_find(&search->cache, name);
	return cached ? xstrdup(cached) : find_in(DEFAULT_LIBRARY_PATH, name, NULL, S_IRUSR);
}

static void add_library(struct search *search, const char *name, const struct library_path *from)
{
	AUTO_FREE char *path = find_library(search, name, from);

	if (path)
		add_file(search, path, from);
}

/* The text of the next dynamic entry with `tag`, counting from `*index`; or NULL. */
static const char *next_dynamic_text(const struct image *image, int64_t tag, int *index)
{
	GElf_Shdr header;
	GElf_Dyn entry;
	Elf_Scn *section = image_find_section(image, ".dynamic", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	while (data && gelf_getdyn(data, (*index)++, &entry) && entry.d_tag != DT_NULL)
		if (entry.d_tag == tag)
			return elf_strptr(image_elf(image), header.sh_link, entry.d_un.d_val);
	return NULL;
}

static void add_libraries(struct search *search, struct image *image, const char *path,
			  const struct library_path *loaded_by)
{
	AUTO_FREE char *directory = xstrdup(path);
	AUTO_FREE char *preloads = loaded_by || !getenv("LD_PRELOAD") ? NULL : xstrdup(getenv("LD_PRELOAD"));
	struct image_section interpreter = image_section(image, ".interp");
	const struct library_path from = {
		.origin = dirname(directory),
		.rpath = next_dynamic_text(image, DT_RPATH, &(int){0}),
		.runpath = next_dynamic_text(image, DT_RUNPATH, &(int){0}),
		.loaded_by = loaded_by,
	};
	const char *name;

	if (interpreter.bytes && memchr(interpreter.bytes, '\0', interpreter.size))
		add_file(search, (const char *)interpreter.bytes, &from);
	for (char *rest = preloads; rest;)
		add_library(search, strsep(&rest, " :"), &from);
	for (int index = 0; (name = next_dynamic_text(image, DT_NEEDED, &index));)
		add_library(search, name, &from);
}

static void add_program(struct search *search, const char *word)
{
	const mode_t executable = S_IXUSR | S_IXGRP | S_IXOTH;
	AUTO_FREE char *path = NULL;

	if (search->words++ >= MOST_WORDS)
		return;
	if (!strchr(word, '/'))
		path = find_in(getenv("PATH") ? getenv("PATH") : DEFAULT_PROGRAM_PATH, word, NULL, executable);
	if (path || is_file(word, executable))
		add_file(search, path ? path : word, NULL);
}

static void add_words(struct search *search, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest;

	for (char *word = strtok_r(copy, WORD_BREAKS, &rest); word; word = strtok_r(NULL, WORD_BREAKS, &rest))
		add_program(search, word);
}

static void add_interpreter(struct search *search, const char *script)
{
	AUTO_CLOSE int file = open_regular(AT_FDCWD, script);
	char line[SHEBANG_BYTES] = "";

	if (file < 0 || read(file, line, sizeof line - 1) < 0 || strncmp(line, "#!", 2) != 0)
		return;
	line[strcspn(line, "\n")] = '\0';
	add_words(search, line + 2);
}

static void add_file(struct search *search, const char *path, const struct library_path *loaded_by)
{
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO(image) image = NULL;
	bool added = false;
	struct error ignored;

	if (real)
		map_get(&search->seen, real, strlen(real), 1, &added);
	if (!added)
		return;
	if (image_open(real, &image, &ignored) < 0) {
		add_interpreter(search, real);
		return;
	}
	if (!loaded_by)
		search->files.behaviours |= behaviours_of(image);
	*vec_add(&search->files.paths) = xstrdup(real);
	add_libraries(search, image, real, loaded_by);
}

struct launch_files launch_files_find(char *const *command)
{
	struct search search = {0};

	for (char *const *argument = command; *argument; argument++) {
		add_program(&search, *argument);
		if (argument != command && strpbrk(*argument, WORD_BREAKS))
			add_words(&search, *argument);
	}
	map_clear(&search.seen);
	loader_cache_clear(&search.cache);
	return search.files;
}

void launch_files_clear(struct launch_files *files)
{
	vec_for_each (path, &files->paths)
		free(*path);
	free(files->paths.items);
	*files = (struct launch_files){0};
}
