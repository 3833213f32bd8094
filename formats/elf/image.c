/* Opens ELF files, and reads their segments and sections. */
#include "formats/elf/image.h"

#include "formats/base/file.h"
#include "formats/elf/inflate.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define MAX_SECTIONS 100000
#define MAX_SEGMENTS 4096
#define MAX_NOTE_BYTES 65536

/* Its debug sections, as another ELF file. */
struct inflated {
	char *bytes;
	Elf *elf;
};

struct image {
	int fd;
	struct stat status;
	Elf *elf;
	size_t section_names;
	struct image_segment *segments;
	size_t segment_count;
	VEC(struct inflated) inflated;
	char build_id[2 * BUILD_ID_MAX_BYTES + 1];
};

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* libelf allocates for every section before it reads one, and a sparse file can claim billions. */
static bool header_is_sane(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof header, 0) != sizeof header || memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	bool wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	uint64_t table = wide ? header.wide.e_shoff : header.narrow.e_shoff;
	uint64_t count = wide ? header.wide.e_shnum : header.narrow.e_shnum;
	if (table && !count) {
		table += wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size);
		if (pread(fd, &count, wide ? sizeof(Elf64_Xword) : sizeof(Elf32_Word), (off_t)table) < 0)
			return false;
	}
	return header.wide.e_ident[EI_DATA] == ELFDATA2LSB && count <= MAX_SECTIONS;
}

static void find_build_id(struct image *image, uint64_t offset, uint64_t size, uint64_t alignment)
{
	if (image->build_id[0] || size > MAX_NOTE_BYTES)
		return;

	Elf_Data *data =
		elf_getdata_rawchunk(image->elf, (int64_t)offset, size, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	GElf_Nhdr note;
	size_t name, value;
	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
		const unsigned char *bytes = data->d_buf;
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU ||
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0 || note.n_descsz > BUILD_ID_MAX_BYTES)
			continue;
		build_id_format(bytes + value, note.n_descsz, image->build_id);
		return;
	}
}

void build_id_format(const unsigned char *bytes, size_t size, char *text)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		*text++ = digits[bytes[i] >> 4];
		*text++ = digits[bytes[i] & 15];
	}
	*text = '\0';
}

void image_hide_section(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	gelf_update_shdr(section, &header);
}

static void check_section(struct image *image, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	uint64_t size = header.sh_size;
	if ((header.sh_flags & SHF_COMPRESSED) && !image_is_32bit(image) &&
	    pread(image->fd, &size, sizeof size, (off_t)(header.sh_offset + offsetof(Elf64_Chdr, ch_size))) < 0)
		size = UINT64_MAX;
	if (size > IMAGE_MAX_SECTION_BYTES || header.sh_size > IMAGE_MAX_SECTION_BYTES)
		image_hide_section(section);
	else if (header.sh_type == SHT_NOTE)
		find_build_id(image, header.sh_offset, header.sh_size, header.sh_addralign);
}

static void read_headers(struct image *image)
{
	size_t count = 0;
	GElf_Phdr header;

	elf_getshdrstrndx(image->elf, &image->section_names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		check_section(image, section);

	if (elf_getphdrnum(image->elf, &count) || count > MAX_SEGMENTS)
		count = 0;
	image->segments = xcalloc(count + 1, sizeof *image->segments);
	for (size_t i = 0; i < count && gelf_getphdr(image->elf, (int)i, &header); i++) {
		image->segments[image->segment_count++] = (struct image_segment){
			.address = header.p_vaddr,
			.memory_size = header.p_memsz,
			.offset = header.p_offset,
			.file_size = header.p_filesz,
			.type = header.p_type,
			.flags = header.p_flags,
		};
		if (header.p_type == PT_NOTE)
			find_build_id(image, header.p_offset, header.p_filesz, header.p_align);
	}
}

int image_from_fd(int fd, const char *name, struct image **out, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	AUTO(image) image = xcalloc(1, sizeof *image);

	pthread_once(&once, start_libelf);
	image->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (image->fd < 0 || fstat(fd, &image->status))
		return error_system(err, errno, "cannot read %s", name);
	if (!header_is_sane(fd))
		return error_set(err, ENOEXEC, "%s is not an ELF file for this kind of machine", name);
	image->elf = elf_begin(image->fd, ELF_C_READ, NULL);
	if (!image->elf || elf_kind(image->elf) != ELF_K_ELF)
		return error_set(err, ENOEXEC, "%s is a damaged ELF file", name);
	read_headers(image);
	*out = TAKE(image);
	return 0;
}

int image_open(const char *path, struct image **out, struct error *err)
{
	AUTO_CLOSE int fd = open_regular(AT_FDCWD, path);

	if (fd == -ENOEXEC)
		return error_set(err, ENOEXEC, "%s is not a regular file", path);
	return fd < 0 ? error_system(err, -fd, "cannot open %s", path) : image_from_fd(fd, path, out, err);
}

int image_from_memory(const void *bytes, size_t size, const char *name, struct image **out, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("image", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) < 0)
		return error_system(err, errno, "cannot copy %s", name);
	return image_from_fd(fd, name, out, err);
}

const char *image_build_id(const struct image *image)
{
	return image->build_id;
}

bool image_is_32bit(const struct image *image)
{
	return gelf_getclass(image->elf) == ELFCLASS32;
}

uint64_t image_entry(const struct image *image)
{
	GElf_Ehdr header;

	return gelf_getehdr(image->elf, &header) ? header.e_entry : 0;
}

bool image_changed(const struct image *image)
{
	return file_changed(image->fd, &image->status);
}

const struct image_segment *image_segments(const struct image *image, size_t *count)
{
	*count = image->segment_count;
	return image->segments;
}

const struct image_segment *image_find_segment(const struct image *image, uint32_t type)
{
	for (const struct image_segment *segment = image->segments; segment < image->segments + image->segment_count;
	     segment++)
		if (segment->type == type)
			return segment;
	return NULL;
}

static const struct image_segment *segment_at(const struct image *image, uint64_t address)
{
	for (const struct image_segment *segment = image->segments; segment < image->segments + image->segment_count;
	     segment++)
		if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
			return segment;
	return NULL;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset)
{
	const struct image_segment *segment = segment_at(image, address);

	if (segment)
		*offset = address - segment->address + segment->offset;
	return segment;
}

bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address)
{
	for (const struct image_segment *segment = image->segments; segment < image->segments + image->segment_count;
	     segment++) {
		if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

size_t image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
	const struct image_segment *segment = segment_at(image, address);

	if (!segment)
		return 0;
	uint64_t skipped = address - segment->address;
	if (size > segment->file_size - skipped)
		size = segment->file_size - skipped;
	ssize_t count = pread(image->fd, bytes, size, (off_t)(segment->offset + skipped));
	return count < 0 ? 0 : (size_t)count;
}

static const char *section_name(const struct image *image, const GElf_Shdr *header)
{
	return elf_strptr(image->elf, image->section_names, header->sh_name) ?: "";
}

Elf_Scn *image_find_section(const struct image *image, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(section_name(image, header), name))
			return section;
	return NULL;
}

bool image_has_section(const struct image *image, const char *name)
{
	GElf_Shdr header;

	return image_find_section(image, name, &header);
}

bool image_has_dwarf(const struct image *image)
{
	return image_has_section(image, ".debug_info") || image_has_section(image, ".zdebug_info");
}

static Elf *open_inflated(struct image *image)
{
	size_t size;
	char *bytes = inflate_debug_sections(image->elf, image->fd, &size);

	if (!bytes)
		return NULL;
	return (*vec_add(&image->inflated) = (struct inflated){bytes, elf_memory(bytes, size)}).elf;
}

Dwarf *image_open_dwarf(struct image *image, bool (*is_wanted)(const char *section))
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const char *name = gelf_getshdr(section, &header) ? section_name(image, &header) : "";

		if (strstr(name, "debug") && !is_wanted(name))
			image_hide_section(section);
	}
	return dwarf_begin_elf(open_inflated(image) ?: image->elf, DWARF_C_READ, NULL);
}

struct image_section image_section(struct image *image, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = image_find_section(image, name, &header);

	if (!section || ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
		return (struct image_section){0};
	Elf_Data *data = elf_getdata(section, NULL);
	if (!data || !data->d_buf)
		return (struct image_section){0};
	return (struct image_section){.address = header.sh_addr, .size = data->d_size, .bytes = data->d_buf};
}

Elf *image_elf(const struct image *image)
{
	return image->elf;
}

int image_fd(const struct image *image)
{
	return image->fd;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	cleanup_close(&image->fd);
	vec_for_each (inflated, &image->inflated) {
		elf_end(inflated->elf);
		free(inflated->bytes);
	}
	free(image->inflated.items);
	free(image->segments);
	free(image);
}
