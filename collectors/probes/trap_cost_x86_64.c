/* Times a function that begins and ends as most do, with probes and without. */
#include "collectors/probes/trap_cost.h"

#include "formats/base/clock.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#define BATCH_CALLS 16
#define RETURN_OFFSET 2

/* Files are numbered from 1, so the program finds nothing to do. */
#define UNUSED_COOKIE 0

__attribute__((naked)) static void specimen(void)
{
	__asm__("push %rbx; pop %rbx; ret");
}

static uint64_t time_specimen(void)
{
	void (*volatile function)(void) = specimen;

	return quickest_call_ns(function, BATCH_CALLS);
}

/* The program itself is the first object. */
static int find_offset(struct dl_phdr_info *object, size_t size, void *offset)
{
	const uint64_t address = (uintptr_t)specimen - object->dlpi_addr;

	(void)size;
	for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			*(uint64_t *)offset = address - part->p_vaddr + part->p_offset;
	return 1;
}

/* The archive's launcher executes the dynamic loader, which then has no base of its own and is /proc/self/exe. */
static const char *own_file(void)
{
	return getauxval(AT_BASE) ? "/proc/self/exe" : (const char *)getauxval(AT_EXECFN);
}

uint64_t trap_cost_ns(struct uprobes *uprobes, int program)
{
	AUTO_CLOSE int file = open(own_file(), O_RDONLY | O_CLOEXEC);
	uint64_t offsets[2] = {0}, semaphores[2] = {0};
	struct uprobe_places places = {file, UNUSED_COOKIE, offsets, semaphores, .count = ARRAY_SIZE(offsets)};
	struct error ignored;

	dl_iterate_phdr(find_offset, offsets);
	offsets[1] = offsets[0] + RETURN_OFFSET;

	const uint64_t bare_ns = time_specimen();
	const int probes = uprobes_attach(uprobes, program, &places, getpid(), &ignored);
	const uint64_t probed_ns = probes < 0 ? 0 : time_specimen();

	if (probes >= 0)
		uprobes_detach(uprobes, probes);
	uprobes_retire(uprobes, &places);
	return probed_ns > bare_ns ? (probed_ns - bare_ns) / ARRAY_SIZE(offsets) : 0;
}
