/*
 * Asks kallsyms one address at a time, through BPF. Listing /proc/kallsyms costs more than the rest of a short run, and
 * the list has no sizes, and misses code that is loaded later.
 */
#include "collectors/stacks/kernel.h"

#include "bpf/abi/kernel_symbol.h"
#include "formats/elf/demangle.h"
#include "kernel_symbol.skel.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <string.h>

#define LINKED_TEXT_X86_64 UINT64_C(0xffffffff81000000)

struct kernel_names {
	struct kernel_symbol_bpf *program;
	uint64_t slide;
};

/* It is among the first lines. */
static uint64_t find_text(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024];

	while (file && fgets(line, sizeof line, file))
		if (strstr(line, " _stext\n") || strstr(line, " _text\n"))
			return strtoull(line, NULL, 16);
	return 0;
}

static void read_build_id(char *build_id)
{
	AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	unsigned char notes[4096];
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof notes);
	Elf64_Nhdr note;

	for (ssize_t at = 0; at + (ssize_t)sizeof note <= size;) {
		memcpy(&note, notes + at, sizeof note);
		ssize_t name = at + (ssize_t)sizeof note, value = name + ((note.n_namesz + 3L) & ~3L);
		at = value + ((note.n_descsz + 3L) & ~3L);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= BUILD_ID_MAX_BYTES &&
		    note.n_namesz == sizeof ELF_NOTE_GNU && memcmp(notes + name, ELF_NOTE_GNU, note.n_namesz) == 0)
			build_id_format(notes + value, note.n_descsz, build_id);
	}
}

struct kernel_layout kernel_layout_read(void)
{
	uint64_t text = find_text();
	struct kernel_layout layout = {.hidden = !text, .slide = text - LINKED_TEXT_X86_64};

	if (text)
		read_build_id(layout.build_id);
	return layout;
}

struct kernel_names *kernel_names_open(uint64_t slide)
{
	struct kernel_symbol_bpf *program = kernel_symbol_bpf__open_and_load();

	if (!program)
		return NULL;
	struct kernel_names *names = xcalloc(1, sizeof *names);
	*names = (struct kernel_names){program, slide};
	return names;
}

void kernel_names_find(struct kernel_names *names, uint64_t displacement, struct code_name *name)
{
	struct kernel_symbol_query *query = &names->program->bss->query;
	struct bpf_test_run_opts run = {.sz = sizeof run};

	query->address = displacement + names->slide;
	if (bpf_prog_test_run_opts(bpf_program__fd(names->program->progs.look_up), &run) || run.retval)
		return;
	char *offset = strchr(query->text, '+'), *module = strchr(query->text, '[');
	if (!offset)
		return;
	*offset++ = '\0';
	name->function = plain_name(query->text);
	name->start = displacement - strtoull(offset, NULL, 16);
	name->has_start = true;
	name->object = module ? xstrndup(module + 1, strcspn(module + 1, " ]")) : NULL;
}

void kernel_names_free(struct kernel_names *names)
{
	if (!names)
		return;
	kernel_symbol_bpf__destroy(names->program);
	free(names);
}
