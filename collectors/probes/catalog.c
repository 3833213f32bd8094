/* Plans each new file, and loads its plan into the kernel side's maps. */
#include "collectors/probes/catalog.h"

#include "collectors/probes/marker_notes.h"
#include "collectors/probes/plan.h"
#include "formats/base/file.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>

#define MOST_KNOWN_FILES 16384
#define MOST_NAMED_SKIPS 20 /* in one file */

/* Leaves out the device: each overlay that shows a file gives it another, and the kernel probes the file below. */
struct identity_key {
	uint64_t inode, size;
	struct timespec modified;
};

struct known_file {
	enum probe_reach searched;
	struct probed_file *probed;
};

struct catalog {
	struct probe_specs *probe_specs;
	struct remarks *remarks;
	int sites, names;
	struct map known;
	VEC(struct probed_file *) files;
	pthread_mutex_t functions_lock;
	VEC(struct function_place) functions; /* by number, less 1 */
};

struct catalog *catalog_new(struct probe_specs *probe_specs, struct remarks *remarks, int sites, int names)
{
	struct catalog *catalog = xcalloc(1, sizeof *catalog);

	*catalog = (struct catalog){probe_specs, remarks, sites, names, .functions_lock = PTHREAD_MUTEX_INITIALIZER};
	return catalog;
}

static void remark_on_skips(const struct catalog *catalog, const struct plan *plan, const char *file)
{
	size_t skipped = 0, inlined = 0;

	vec_for_each (function, &plan->functions) {
		if (function->doubt && skipped++ < MOST_NAMED_SKIPS)
			remarks_add(catalog->remarks, 0, "%s in %s is not probed: %s.", function->name, file,
				    function->doubt);
		if (!function->doubt && function->inlined && inlined++ < MOST_NAMED_SKIPS)
			remarks_add(
				catalog->remarks, 0,
				"%s in %s is also inlined in %u place%s. Calls there are not seen, so its count is a "
				"lower bound.",
				function->name, file, function->inlined, function->inlined == 1 ? "" : "s");
	}
	if (inlined > MOST_NAMED_SKIPS)
		remarks_add(catalog->remarks, inlined - MOST_NAMED_SKIPS, "More functions of %s are also inlined.",
			    file);
	if (skipped > MOST_NAMED_SKIPS)
		remarks_add(catalog->remarks, skipped - MOST_NAMED_SKIPS, "More functions of %s are not probed.", file);
	if (plan->refused_markers)
		remarks_add(catalog->remarks, plan->refused_markers,
			    "Some markers in %s are ignored: this version's txprof.h does not make their like.", file);
}

static int load_name(const struct catalog *catalog, uint32_t number, const char *name)
{
	char action[LABEL_ACTION_SIZE] = "";

	if ((size_t)snprintf(action, sizeof action, "%s", name) >= sizeof action)
		memcpy(action + sizeof action - sizeof "...", "...", sizeof "...");
	return bpf_map_update_elem(catalog->names, &number, action, BPF_ANY);
}

static int load_functions(struct catalog *catalog, const struct plan *plan, const struct probed_file *file)
{
	int result = 0;

	pthread_mutex_lock(&catalog->functions_lock);
	vec_for_each (function, &plan->functions) {
		*vec_add(&catalog->functions) = (struct function_place){file->own.file, file->path, function->offset};
		if (result == 0 && function->purposes & PURPOSE_ENTRY)
			result = load_name(catalog, (uint32_t)catalog->functions.count, function->name);
	}
	pthread_mutex_unlock(&catalog->functions_lock);
	return result;
}

static int load_sites(const struct catalog *catalog, const struct plan *plan, struct probed_file *file)
{
	uint64_t *offsets = xcalloc(map_count(&plan->sites), sizeof *offsets);
	uint64_t *semaphore_offsets = xcalloc(map_count(&plan->sites), sizeof *semaphore_offsets);
	int result = 0;

	file->own.offsets = offsets;
	file->own.semaphore_offsets = semaphore_offsets;
	map_for_each (struct planned_site, planned, &plan->sites) {
		uint64_t key = file->own.cookie + planned->offset;

		offsets[file->own.count] = planned->offset;
		semaphore_offsets[file->own.count++] = planned->semaphore_offset;
		planned->site.reach = (uint8_t)file->reach;
		if (result == 0)
			result = bpf_map_update_elem(catalog->sites, &key, &planned->site, BPF_ANY);
	}
	file->everywhere = file->own;
	file->everywhere.cookie |= COOKIE_EVERYWHERE;
	return result;
}

static int add_file(struct catalog *catalog, const struct plan *plan, int fd, const struct file_way *way,
		    struct known_file *known, struct error *err)
{
	struct probed_file *file = xcalloc(1, sizeof *file);
	int result;

	file->number = (uint32_t)catalog->files.count;
	file->path = xstrdup(way->path);
	file->name = basename(file->path);
	file->status = way->status;
	file->reach = plan->markers ? REACH_MARKED : REACH_ALL;
	file->has_functions = plan->functions.count > 0;
	file->own.file = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	file->own.cookie = (uint64_t)file->number << COOKIE_OFFSET_BITS;
	*vec_add(&catalog->files) = file;
	result = file->own.file < 0 ? -errno : load_functions(catalog, plan, file);
	if (result == 0)
		result = load_sites(catalog, plan, file);
	if (result == -E2BIG)
		return error_remedy(err, error_set(err, E2BIG, "%s takes the run past its limit of probes", file->name),
				    "choose fewer functions, or one file's with FILE:GLOB");
	if (result < 0)
		return error_system(err, -result, "cannot set up the probes of %s", file->name);
	known->probed = file;
	return 0;
}

static bool has_markers(struct image *image)
{
	struct marker_notes notes = marker_notes_read(image);

	free(notes.found.items);
	return notes.found.count > 0;
}

static int search(struct catalog *catalog, const struct file_way *way, enum probe_reach reach, struct known_file *known,
		  struct error *err)
{
	AUTO_CLOSE int fd = open_regular(AT_FDCWD, way->link);
	AUTO(image) image = NULL;
	struct stat status;
	struct plan plan;
	int result = 0;

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_ino != way->status.st_ino)
		return error_set(err, ESRCH, "%s is no longer mapped", way->path);
	known->searched = REACH_ALL;
	/* Generated code may be kept in a file that is no ELF file. */
	if (image_from_fd(fd, way->path, &image, err) < 0)
		return 0;
	if (reach == REACH_MARKED && !has_markers(image)) {
		known->searched = REACH_MARKED;
		return 0;
	}
	plan = plan_make(image, &(struct debug_search){.path = way->path, .root = way->root}, catalog->probe_specs,
			 (uint32_t)catalog->functions.count + 1);
	remark_on_skips(catalog, &plan, basename(way->path));
	if (map_count(&plan.sites))
		result = add_file(catalog, &plan, fd, way, known, err);
	plan_clear(&plan);
	return result;
}

static void forget_files_without_probes(struct catalog *catalog)
{
	map_for_each (struct known_file, known, &catalog->known)
		if (!known->probed)
			map_remove(&catalog->known, known);
}

/* A probed file whose time has been set is still the same one, or its probes would have been removed. */
static struct probed_file *find_touched(const struct catalog *catalog, const struct stat *status)
{
	for (size_t i = 0; i < catalog->files.count; i++) {
		struct probed_file *file = catalog->files.items[i];

		if (file->status.st_ino == status->st_ino && file->status.st_dev == status->st_dev &&
		    (file->placed == PLACED_EVERYWHERE || file->placed == PLACED_BY_PROCESS))
			return file;
	}
	return NULL;
}

int catalog_find(struct catalog *catalog, const struct file_way *way, enum probe_reach reach, struct probed_file **out,
		 struct error *err)
{
	const struct identity_key key = {(uint32_t)way->status.st_ino, (uint64_t)way->status.st_size,
					 way->status.st_mtim};
	struct known_file *known;
	int result = 0;

	if (map_count(&catalog->known) >= catalog->files.count + MOST_KNOWN_FILES)
		forget_files_without_probes(catalog);
	known = map_get(&catalog->known, &key, sizeof key, sizeof *known, NULL);
	if (!known->searched && (known->probed = find_touched(catalog, &way->status)))
		known->searched = REACH_ALL;
	if (known->searched < reach)
		result = search(catalog, way, reach, known, err);
	*out = known->probed && known->probed->reach <= reach ? known->probed : NULL;
	return result;
}

bool catalog_recall(const struct catalog *catalog, uint64_t inode, struct probed_file **out)
{
	bool found = false;

	map_for_each (struct known_file, known, &catalog->known) {
		if (((const struct identity_key *)map_key(known))->inode == (uint32_t)inode && known->searched) {
			*out = known->probed;
			found = true;
		}
	}
	return found;
}

struct probed_file *catalog_file(const struct catalog *catalog, uint32_t number)
{
	return number < catalog->files.count ? catalog->files.items[number] : NULL;
}

bool catalog_function(struct catalog *catalog, uint32_t number, struct function_place *place)
{
	bool found;

	pthread_mutex_lock(&catalog->functions_lock);
	found = number >= 1 && number <= catalog->functions.count;
	if (found)
		*place = catalog->functions.items[number - 1];
	pthread_mutex_unlock(&catalog->functions_lock);
	return found;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	vec_for_each (item, &catalog->files) {
		struct probed_file *file = *item;

		cleanup_close(&file->own.file);
		free((void *)file->own.offsets);
		free((void *)file->own.semaphore_offsets);
		free(file->settled_keys.items);
		free(file->path);
		free(file);
	}
	free(catalog->files.items);
	free(catalog->functions.items);
	map_clear(&catalog->known);
	free(catalog);
}
