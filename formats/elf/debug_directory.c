/* Indexes directories by build-id, and opens a file when one of its addresses is asked for. */
#include "formats/elf/debug_directory.h"

#include "formats/base/map.h"
#include "formats/elf/debug_file.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

#define MAX_OPEN_BUILDS 64

/* The files of one build. */
struct build {
	char *code;  /* one that holds the instructions, or NULL */
	char *names; /* the one that knows most */
	int worth;
	struct namer *namer;
};

struct debug_directories {
	struct map builds; /* by build-id */
	unsigned open_count;
};

struct debug_directories *debug_directories_new(void)
{
	return xcalloc(1, sizeof(struct debug_directories));
}

static struct image *open_quietly(const char *path)
{
	struct image *image = NULL;
	struct error ignored;

	return path && image_open(path, &image, &ignored) == 0 ? image : NULL;
}

static void note_file(struct debug_directories *directories, const char *path)
{
	AUTO(image) image = open_quietly(path);
	const char *id = image ? image_build_id(image) : "";

	if (!*id)
		return;
	struct build *build = map_get(&directories->builds, id, strlen(id), sizeof *build, NULL);
	int worth = 1 + image_has_section(image, ".symtab") + 2 * image_has_dwarf(image);
	if (worth > build->worth) {
		free(build->names);
		build->names = xstrdup(path);
		build->worth = worth;
	}
	if (!build->code && image_has_section(image, ".text"))
		build->code = xstrdup(path);
}

int debug_directories_add(struct debug_directories *directories, const char *path, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(path);
	FTS *walk = access(path, R_OK)
			    ? NULL
			    : fts_open((char *[]){copy, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);

	if (!walk)
		return error_remedy(err, error_system(err, errno, "cannot read %s", path),
				    "name a directory that holds debug files or unstripped binaries");
	for (FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			note_file(directories, entry->fts_path);
	fts_close(walk);
	return 0;
}

static void close_builds(struct debug_directories *directories)
{
	map_for_each (struct build, build, &directories->builds)
		namer_free(TAKE(build->namer));
	directories->open_count = 0;
}

static struct namer *open_build(const struct debug_directories *directories, const struct build *build)
{
	AUTO(image) names = open_quietly(build->names);
	char id[2 * BUILD_ID_MAX_BYTES + 1];

	if (!names)
		return NULL;
	const struct build *other =
		debug_file_shared_id(names, id) ? map_find(&directories->builds, id, strlen(id)) : NULL;
	struct image *shared =
		other ? open_quietly(other->names) : debug_file_find_shared(names, &(struct debug_search){0});
	struct image *code = open_quietly(build->code);
	return code ? namer_new(code, TAKE(names), shared) : namer_new(TAKE(names), NULL, shared);
}

bool debug_directories_name(struct debug_directories *directories, const char *build_id, uint64_t displacement,
			    bool returned_to, struct code_name *name)
{
	struct build *build = map_find(&directories->builds, build_id, strlen(build_id));

	*name = (struct code_name){0};
	if (build && !build->namer) {
		if (directories->open_count == MAX_OPEN_BUILDS)
			close_builds(directories);
		build->namer = open_build(directories, build);
		directories->open_count += build->namer != NULL;
	}
	if (!build || !build->namer)
		return false;
	namer_name(build->namer, displacement, returned_to, name);
	if (!build->code) {
		free(TAKE(name->instruction));
		name->displacement = displacement - returned_to;
	}
	return true;
}

void debug_directories_free(struct debug_directories *directories)
{
	if (!directories)
		return;
	close_builds(directories);
	map_for_each (struct build, build, &directories->builds) {
		free(build->code);
		free(build->names);
	}
	map_clear(&directories->builds);
	free(directories);
}
