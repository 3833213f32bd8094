/* Finds, shares and drops modules. */
#include "collectors/stacks/modules.h"

#include "collectors/stacks/mapped_file.h"
#include "formats/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define SWEEP_NS (100 * NS_PER_MS)
#define UNUSED_NS (30 * NS_PER_SECOND) /* a program that runs often is not read anew each time */
#define MAX_UNUSED 64
#define MAX_VDSO_BYTES 65536
#define OTHER_DESCRIPTORS 256
#define DESCRIPTORS_A_FILE 4 /* its image's, its unwind rules' and its names', with one to spare */
#define FEWEST_OPEN_FILES 16

static struct module *add(struct modules *modules, struct module *module)
{
	return *vec_add(&modules->all) = module;
}

struct module *modules_keep(struct modules *modules, struct module *module)
{
	return module_hold(add(modules, module));
}

static struct module *index_under(struct module *module, struct map *index, const void *key, size_t key_size)
{
	struct module **slot = map_get(index, key, key_size, sizeof *slot, NULL);

	if (*slot)
		(*slot)->slot = NULL;
	module->index = index;
	module->slot = slot;
	return *slot = module;
}

static struct module *find(const struct map *index, const void *key, size_t key_size)
{
	struct module **slot = map_find(index, key, key_size);

	return slot ? *slot : NULL;
}

static struct module *without_image(struct modules *modules, enum module_kind kind, const char *path)
{
	size_t size = strlen(path);

	return find(&modules->by_path, path, size)
		       ?: index_under(add(modules, module_new(kind, path, NULL)), &modules->by_path, path, size);
}

/* Stands for whichever process's generated code, until that is looked up in the process's own space. */
static struct module *generated_code(struct modules *modules)
{
	return without_image(modules, MODULE_JIT, "//anon");
}

/* A 64-bit process has the same vDSO as this one. A 32-bit one's is read from the process. */
static struct image *read_vdso(uint32_t pid, const struct mapping *mapping, bool is_32bit)
{
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct image *image = NULL;
	struct error ignored;

	if (own && !is_32bit) {
		image_from_memory(own, own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr), "", &image, &ignored);
	} else if (mapping->end - mapping->start <= MAX_VDSO_BYTES) {
		AUTO_CLOSE int memory = proc_open(proc_live_thread(pid), "mem", O_RDONLY);
		AUTO_FREE char *bytes = xcalloc(1, MAX_VDSO_BYTES);
		ssize_t size = pread(memory, bytes, mapping->end - mapping->start, (off_t)mapping->start);
		if (size > 0)
			image_from_memory(bytes, (size_t)size, "", &image, &ignored);
	}
	return image;
}

static struct module *open_vdso(struct modules *modules, uint32_t pid, const struct mapping *mapping)
{
	bool is_32bit = mapping->end <= UINT32_MAX;
	struct module *module = find(&modules->by_file, &is_32bit, sizeof is_32bit);
	struct image *image = module ? NULL : read_vdso(pid, mapping, is_32bit);

	if (image)
		module = index_under(modules_keep(modules, module_new(MODULE_VDSO, mapping->what->path, image)),
				     &modules->by_file, &is_32bit, sizeof is_32bit);
	return module ?: without_image(modules, MODULE_VDSO, mapping->what->path);
}

size_t descriptor_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) ? SIZE_MAX : limit.rlim_cur;
}

static size_t most_open_files(void)
{
	size_t limit = descriptor_limit();

	return FEWEST_OPEN_FILES + (limit > OTHER_DESCRIPTORS ? limit - OTHER_DESCRIPTORS : 0) / DESCRIPTORS_A_FILE;
}

static bool holds_file(const struct module *module)
{
	return module->kind == MODULE_FILE && module->image;
}

static void close_file(struct modules *modules, struct module *module)
{
	if (module->slot)
		map_remove(module->index, TAKE(module->slot));
	modules->open_files--;
	modules->closing_names += module->names != NULL;
	naming_retire(modules->naming, TAKE(module->names));
	module_close(module);
}

static int by_use(const void *a, const void *b)
{
	return COMPARE((*(struct module *const *)a)->used_in, (*(struct module *const *)b)->used_in);
}

/* When descriptors run short, closes the quarter of the files that stacks have needed least lately. */
static void make_room(struct modules *modules)
{
	const size_t most = modules->open_files < FEWEST_OPEN_FILES ? SIZE_MAX : most_open_files();

	if (modules->open_files < most)
		return;
	sort_items(modules->all.items, modules->all.count, sizeof *modules->all.items, by_use);
	vec_for_each (module, &modules->all)
		if (modules->open_files > most - most / 4 && holds_file(*module) && !(*module)->language &&
		    (!(*module)->used_in || (*module)->used_in != modules->stacks))
			close_file(modules, *module);
}

bool modules_need_names_flushed(struct modules *modules)
{
	if (!modules->closing_names || modules->closing_names < most_open_files() / 4)
		return false;
	modules->closing_names = 0;
	return true;
}

static struct module *add_file(struct modules *modules, const char *path, struct image *image)
{
	make_room(modules);
	modules->open_files++;
	return add(modules, module_new(MODULE_FILE, path, image));
}

/* Opening a file takes a few descriptors for a moment. */
static bool lacks_descriptors(void)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return errno == EMFILE || errno == ENFILE;
	close(ends[0]);
	close(ends[1]);
	return false;
}

static struct module *open_file(struct modules *modules, const struct spaces *spaces, const struct space *space,
				const struct mapping *mapping)
{
	const struct mapped *what = mapping->what;
	uint64_t key[] = {what->file.device, what->file.inode};
	struct module *module = find(&modules->by_file, key, sizeof key);
	struct image *image;
	struct error ignored;

	if (module && !image_changed(module->image) && mapped_file_matches(image_fd(module->image), what))
		return module;

	AUTO_CLOSE int fd = mapped_file_open(spaces, space, mapping);
	int result = fd < 0 ? -ENOENT : image_from_fd(fd, what->path, &image, &ignored);
	if (result == -ENOEXEC)
		return generated_code(modules);
	if (result) {
		module = without_image(modules, MODULE_FILE, what->path);
		module->starved = lacks_descriptors();
		return module;
	}
	module = add_file(modules, what->path, image);
	module->thread = proc_live_thread(space->pid);
	return index_under(module, &modules->by_file, key, sizeof key);
}

struct module *modules_for_file(struct modules *modules, int fd, const char *path)
{
	struct stat status;
	struct image *image;
	struct error ignored;

	if (fstat(fd, &status))
		return NULL;
	uint64_t key[] = {status.st_dev, status.st_ino};
	struct module *module = find(&modules->by_file, key, sizeof key);
	if (module && !image_changed(module->image)) {
		module->unused_since = 0;
		return module;
	}
	if (image_from_fd(fd, path, &image, &ignored))
		return NULL;
	return index_under(add_file(modules, path, image), &modules->by_file, key, sizeof key);
}

/* Shared and huge anonymous memory has an inode, and a made-up path. */
static bool is_anonymous(const struct mapped *what)
{
	static const char *const prefixes[] = {"/dev/zero", "/anon_hugepage", "/SYSV", "[anon"};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(what->path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return !what->file.inode;
}

static struct module *open_mapping(struct modules *modules, const struct spaces *spaces, const struct space *space,
				   const struct mapping *mapping)
{
	const char *path = mapping->what->path;

	if (is_vdso(path))
		return open_vdso(modules, space->pid, mapping);
	if (strcmp(path, "[uprobes]") == 0)
		return without_image(modules, MODULE_VDSO, path);
	if (is_anonymous(mapping->what))
		return generated_code(modules);
	return open_file(modules, spaces, space, mapping);
}

struct module *modules_for_mapping(struct modules *modules, const struct spaces *spaces, struct space *space,
				   const struct mapping *mapping)
{
	struct mapped *what = mapping->what;

	if (what->module && what->module->closed)
		module_release(TAKE(what->module));
	if (!what->module)
		what->module = module_hold(open_mapping(modules, spaces, space, mapping));
	if (what->module->kind != MODULE_JIT)
		return what->module;
	if (!space->jit) {
		struct jit *jit = jit_new(space->pid);
		space->jit = module_hold(add(modules, module_new(MODULE_JIT, jit ? jit_path(jit) : "", NULL)));
		space->jit->names = jit ? name_source_for_jit(jit) : NULL;
	}
	return space->jit;
}

static void drop(struct modules *modules, struct module *module)
{
	if (module->slot)
		map_remove(module->index, module->slot);
	modules->open_files -= holds_file(module);
	naming_retire(modules->naming, module->names);
	module_free(module);
}

void modules_sweep(struct modules *modules, uint64_t now)
{
	size_t kept = 0, unused = 0;

	if (now < modules->swept_at + SWEEP_NS)
		return;
	modules->swept_at = now;
	for (size_t i = 0; i < modules->all.count; i++) {
		struct module *module = modules->all.items[i];

		module->unused_since = module->references ? 0 : module->unused_since ?: now;
		if (!module->references &&
		    (!module->slot || now > module->unused_since + UNUSED_NS || ++unused > MAX_UNUSED)) {
			drop(modules, module);
			continue;
		}
		modules->all.items[kept++] = module;
	}
	modules->all.count = kept;
}

void modules_forget(struct modules *modules)
{
	vec_for_each (module, &modules->all)
		module_forget(*module);
}

void modules_clear(struct modules *modules)
{
	vec_for_each (module, &modules->all)
		drop(modules, *module);
	free(modules->all.items);
}
