/* Gives files, the kernel and generated code one face. */
#include "collectors/stacks/name_source.h"

#include "collectors/stacks/kernel.h"
#include "formats/base/file.h"
#include "formats/elf/debug_file.h"
#include "formats/elf/namer.h"
#include "formats/tape/records.h"

#include <fcntl.h>
#include <sys/stat.h>

struct name_source {
	enum module_kind kind;
	bool tried; /* to load it */

	int fd;
	struct stat status; /* of the file when it was known to be the mapped one */
	char *path, *root;
	struct namer *namer;

	uint64_t slide;
	struct kernel_names *kernel;

	struct jit *jit;
};

static struct name_source *source_new(enum module_kind kind)
{
	struct name_source *source = xcalloc(1, sizeof *source);

	*source = (struct name_source){.kind = kind, .fd = -1};
	return source;
}

struct name_source *name_source_for_file(int fd, const char *path, uint32_t thread)
{
	struct name_source *source = source_new(MODULE_FILE);

	source->fd = fstat(fd, &source->status) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	source->path = xstrdup(path);
	source->root = thread ? xasprintf("/proc/%u/root", thread) : NULL;
	return source;
}

struct name_source *name_source_for_kernel(uint64_t slide)
{
	struct name_source *source = source_new(MODULE_KERNEL);

	source->slide = slide;
	return source;
}

struct name_source *name_source_for_jit(struct jit *jit)
{
	struct name_source *source = source_new(MODULE_JIT);

	source->jit = jit;
	return source;
}

static struct namer *open_namer(const struct name_source *source)
{
	struct debug_search search = {.path = source->path, .root = source->root, .download = true};
	struct image *image;
	struct error ignored;

	if (image_from_fd(source->fd, source->path, &image, &ignored))
		return NULL;
	struct image *debug = debug_file_find(image, &search);
	AUTO(namer) namer = namer_new(image, debug, debug_file_find_shared(debug ?: image, &search));
	return file_changed(source->fd, &source->status) ? NULL : TAKE(namer);
}

bool name_source_find(struct name_source *source, uint64_t displacement, bool returned_to, struct code_name *name)
{
	*name = (struct code_name){.displacement = displacement - returned_to};
	if (source->kind == MODULE_JIT)
		return jit_name(source->jit, name->displacement, name);

	if (!source->tried && source->kind == MODULE_KERNEL)
		source->kernel = kernel_names_open(source->slide);
	else if (!source->tried)
		source->namer = open_namer(source);
	source->tried = true;
	if (source->kernel)
		kernel_names_find(source->kernel, name->displacement, name);
	if (source->namer)
		namer_name(source->namer, displacement, returned_to, name);
	return true;
}

bool name_source_refresh(struct name_source *source)
{
	return source->jit && jit_refresh(source->jit);
}

struct jit *name_source_jit(const struct name_source *source)
{
	return source ? source->jit : NULL;
}

bool name_source_is_loaded(const struct name_source *source)
{
	return source->namer;
}

void name_source_unload(struct name_source *source)
{
	if (source->namer)
		source->tried = false;
	namer_free(TAKE(source->namer));
}

void name_source_free(struct name_source *source)
{
	if (!source)
		return;
	namer_free(source->namer);
	kernel_names_free(source->kernel);
	jit_free(source->jit);
	cleanup_close(&source->fd);
	free(source->path);
	free(source->root);
	free(source);
}
