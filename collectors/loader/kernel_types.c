/* Copies the wanted types, and those that they hold by value, out of the kernel's BTF. */
#include "collectors/loader/kernel_types.h"

#include "formats/base/map.h"
#include "formats/elf/image.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define SIGN_OF_CASTS "special_kfunc_type" /* see can_cast in bpf/base/kernel.h */

struct kernel_type {
	const struct btf_type *type;
	uint32_t new_id; /* 0 if it is left out */
};

struct excerpt {
	bool casts;
	struct map wanted; /* bool, by name: whether a program passes the type's id to the kernel */
	const char *kernel_names;
	struct kernel_type *kernel; /* by id */
	uint32_t count;
	uint32_t last_fixed_id; /* types up to this one keep their ids */
	VEC(uint32_t) words;
	VEC(char) names;
};

/* A name less its flavour, as in file___before_6_13. */
static size_t stem_length(const char *name)
{
	return (size_t)((strstr(name, "___") ?: strchr(name, '\0')) - name);
}

/* .BTF.ext lists the relocations: the size of one, then for each section its name, a count and that many. */
static bool read_wanted(struct map *wanted, struct image *object)
{
	struct image_section types = image_section(object, ".BTF"), extension = image_section(object, ".BTF.ext");
	struct btf *btf = types.bytes && extension.bytes ? btf__new(types.bytes, (uint32_t)types.size) : NULL;

	if (!btf)
		return false;
	const struct {
		uint32_t magic, size, functions[2], lines[2], relocations_offset, relocations_size;
	} *header = (const void *)extension.bytes;
	const uint32_t *word = (const void *)(extension.bytes + header->size + header->relocations_offset);
	const uint32_t *end = word + header->relocations_size / sizeof *word, stride = *word++ / sizeof *word;

	while (word < end) {
		uint32_t count = word[1];

		for (word += 2; count--; word += stride) {
			const struct bpf_core_relo *relocation = (const void *)word;
			const char *name =
				btf__name_by_offset(btf, btf__type_by_id(btf, relocation->type_id)->name_off);
			bool *by_id = map_get(wanted, name, stem_length(name), sizeof *by_id, NULL);

			*by_id |= relocation->kind == BPF_CORE_TYPE_ID_TARGET;
		}
	}
	btf__free(btf);
	return true;
}

/* The bytes that a type takes; 0 for a kind that is newer than this list. */
static size_t type_size(const struct btf_type *type)
{
	static const struct {
		uint8_t once, each;
	} tails[BTF_KIND_ENUM64 + 1] = {
		[BTF_KIND_INT] = {.once = sizeof(uint32_t)},
		[BTF_KIND_ARRAY] = {.once = sizeof(struct btf_array)},
		[BTF_KIND_STRUCT] = {.each = sizeof(struct btf_member)},
		[BTF_KIND_UNION] = {.each = sizeof(struct btf_member)},
		[BTF_KIND_ENUM] = {.each = sizeof(struct btf_enum)},
		[BTF_KIND_FUNC_PROTO] = {.each = sizeof(struct btf_param)},
		[BTF_KIND_VAR] = {.once = sizeof(struct btf_var)},
		[BTF_KIND_DATASEC] = {.each = sizeof(struct btf_var_secinfo)},
		[BTF_KIND_DECL_TAG] = {.once = sizeof(struct btf_decl_tag)},
		[BTF_KIND_ENUM64] = {.each = sizeof(struct btf_enum64)},
	};
	unsigned kind = btf_kind(type);

	return kind < ARRAY_SIZE(tails) ? sizeof *type + tails[kind].once + (size_t)tails[kind].each * btf_vlen(type)
					: 0;
}

static bool index_kernel(struct excerpt *excerpt, const struct btf_header *header)
{
	static const struct btf_type void_type;
	const char *body = (const char *)header + header->hdr_len, *at = body + header->type_off;

	excerpt->kernel_names = body + header->str_off;
	excerpt->kernel = xcalloc(1 + header->type_len / sizeof void_type, sizeof *excerpt->kernel);
	excerpt->kernel[excerpt->count++].type = &void_type;
	for (const char *end = at + header->type_len; at < end;) {
		size_t size = type_size((const void *)at);

		if (!size)
			return false;
		excerpt->kernel[excerpt->count++].type = (const void *)at;
		at += size;
	}
	return true;
}

static bool is_alias(const struct btf_type *type)
{
	return btf_is_mod(type) || btf_is_typedef(type);
}

/* What a pointer points to is of no account to a relocation. */
static void keep(struct excerpt *excerpt, uint32_t id)
{
	const struct btf_type *type = excerpt->kernel[id].type;

	if (!id || excerpt->kernel[id].new_id)
		return;
	excerpt->kernel[id].new_id = id;
	if (is_alias(type))
		keep(excerpt, type->type);
	if (btf_is_array(type)) {
		keep(excerpt, btf_array(type)->type);
		keep(excerpt, btf_array(type)->index_type);
	}
	for (unsigned i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
		keep(excerpt, btf_members(type)[i].type);
}

static void choose_types(struct excerpt *excerpt)
{
	for (uint32_t id = 1; id < excerpt->count; id++) {
		const struct btf_type *type = excerpt->kernel[id].type;

		if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type)))
			continue;
		const char *name = excerpt->kernel_names + type->name_off;
		const bool *by_id = map_find(&excerpt->wanted, name, stem_length(name));

		if (!by_id || (!excerpt->casts && strcmp(name, SIGN_OF_CASTS) == 0))
			continue;
		keep(excerpt, id);
		if (excerpt->casts && *by_id)
			excerpt->last_fixed_id = id;
	}
	for (uint32_t id = excerpt->last_fixed_id + 1, next = id; id < excerpt->count; id++)
		if (excerpt->kernel[id].new_id)
			excerpt->kernel[id].new_id = next++;
}

static void move_name(struct excerpt *excerpt, uint32_t *offset)
{
	const char *name = excerpt->kernel_names + *offset;

	*offset = (uint32_t)excerpt->names.count;
	do
		*vec_add(&excerpt->names) = *name;
	while (*name++);
}

static void move_id(const struct excerpt *excerpt, uint32_t *id)
{
	*id = excerpt->kernel[*id].new_id;
}

static void copy_type(struct excerpt *excerpt, const struct btf_type *original)
{
	size_t start = excerpt->words.count;

	for (size_t i = 0; i < type_size(original) / sizeof(uint32_t); i++)
		*vec_add(&excerpt->words) = ((const uint32_t *)original)[i];
	struct btf_type *type = (void *)&excerpt->words.items[start];

	if (type->name_off)
		move_name(excerpt, &type->name_off);
	if (is_alias(type) || btf_is_ptr(type))
		move_id(excerpt, &type->type);
	if (btf_is_array(type)) {
		move_id(excerpt, &btf_array(type)->type);
		move_id(excerpt, &btf_array(type)->index_type);
	}
	for (unsigned i = 0; i < btf_vlen(type); i++) {
		if (btf_is_composite(type)) {
			move_name(excerpt, &btf_members(type)[i].name_off);
			move_id(excerpt, &btf_members(type)[i].type);
		} else {
			move_name(excerpt,
				  btf_is_enum(type) ? &btf_enum(type)[i].name_off : &btf_enum64(type)[i].name_off);
		}
	}
}

static bool write_types(struct excerpt *excerpt, int fd)
{
	static const struct btf_type filler = {.info = BTF_KIND_PTR << 24};

	vec_add(&excerpt->names);
	for (uint32_t id = 1; id < excerpt->count; id++) {
		const struct kernel_type *item = &excerpt->kernel[id];

		if (item->new_id || id < excerpt->last_fixed_id)
			copy_type(excerpt, item->new_id ? item->type : &filler);
	}
	struct btf_header header = {
		.magic = BTF_MAGIC,
		.version = BTF_VERSION,
		.hdr_len = sizeof header,
		.type_len = (uint32_t)(excerpt->words.count * sizeof(uint32_t)),
		.str_len = (uint32_t)excerpt->names.count,
	};
	const struct iovec parts[] = {{&header, sizeof header},
				      {excerpt->words.items, header.type_len},
				      {excerpt->names.items, header.str_len}};

	header.str_off = header.type_len;
	return writev(fd, parts, ARRAY_SIZE(parts)) == (ssize_t)(sizeof header + header.type_len + header.str_len);
}

/* The file can be mapped from Linux 6.16 on. Before, it is read, and gives a page at a time. */
static void *map_kernel(size_t *size)
{
	AUTO_CLOSE int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return NULL;
	*size = (size_t)status.st_size;
	char *bytes = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		return bytes;
	bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (bytes == MAP_FAILED)
		return NULL;
	for (ssize_t at = 0, count; at < status.st_size; at += count) {
		count = read(fd, bytes + at, *size - (size_t)at);
		if (count <= 0) {
			munmap(bytes, *size);
			return NULL;
		}
	}
	return bytes;
}

static bool write_excerpt(struct image *object, bool casts, int fd)
{
	struct excerpt excerpt = {.casts = casts};
	size_t size;
	void *kernel = map_kernel(&size);

	if (!kernel)
		return false;
	bool written = read_wanted(&excerpt.wanted, object) && index_kernel(&excerpt, kernel);
	if (written) {
		choose_types(&excerpt);
		written = write_types(&excerpt, fd);
	}
	munmap(kernel, size);
	map_clear(&excerpt.wanted);
	free(excerpt.kernel);
	free(excerpt.words.items);
	free(excerpt.names.items);
	return written;
}

struct kernel_types kernel_types_open(const void *object, size_t size, bool casts)
{
	struct kernel_types types = {.fd = memfd_create("kernel types", MFD_CLOEXEC)};
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", types.fd);
	AUTO(image) image = NULL;
	struct error ignored;

	/* Given a file, libbpf searches no module, and Unix sockets could be one before Linux 6.5. */
	if (access("/sys/kernel/btf/unix", F_OK) != 0 && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 &&
	    image_from_memory(object, size, "", &image, &ignored) == 0 && write_excerpt(image, casts, types.fd))
		types.path = TAKE(path);
	return types;
}

void kernel_types_clear(struct kernel_types *types)
{
	cleanup_close(&types->fd);
	free(types->path);
	*types = (struct kernel_types){.fd = -1};
}
