/* Signatures of the calls that map and manage memory. */
#include "collectors/macros/types.h"

#include <sys/mman.h>

static const struct symbol mapping_flags[] = {
	SYMBOL(MAP_FIXED),     SYMBOL(MAP_ANONYMOUS),	    SYMBOL(MAP_32BIT),
	SYMBOL(MAP_NORESERVE), SYMBOL(MAP_POPULATE),	    SYMBOL(MAP_NONBLOCK),
	SYMBOL(MAP_GROWSDOWN), SYMBOL(MAP_DENYWRITE),	    SYMBOL(MAP_EXECUTABLE),
	SYMBOL(MAP_LOCKED),    SYMBOL(MAP_STACK),	    SYMBOL(MAP_HUGETLB),
	SYMBOL(MAP_SYNC),      SYMBOL(MAP_FIXED_NOREPLACE), {0},
};

static void print_mapping_flags(struct line *line, const struct argument *argument)
{
	line_add_field_and_flags(line, argument->type->symbols, MAP_TYPE, mapping_flags, (uint32_t)argument->value);
}

/* An anonymous mapping ignores its descriptor, which is often left as 0. */
static void print_mapped_file(struct line *line, const struct argument *argument)
{
	if (argument->call->values[3] & MAP_ANONYMOUS)
		print_int(line, argument);
	else
		print_descriptor(line, argument);
}

static bool has_no_new_address(const struct call *call)
{
	return !(call->values[3] & MREMAP_FIXED);
}

static const struct type protection_type =
	FLAGS_TYPE(SYMBOL(PROT_NONE), SYMBOL(PROT_READ), SYMBOL(PROT_WRITE), SYMBOL(PROT_EXEC), SYMBOL(PROT_GROWSDOWN));
static const struct type mapping_flags_type = {
	.print = print_mapping_flags,
	.symbols = SYMBOLS(SYMBOL(MAP_SHARED), SYMBOL(MAP_PRIVATE), SYMBOL(MAP_SHARED_VALIDATE))};
static const struct type mapped_file_type = {.print = print_mapped_file, .capture = {.kind = CAPTURE_DESCRIPTOR}};
static const struct type remap_flags_type =
	FLAGS_TYPE(SYMBOL(MREMAP_MAYMOVE), SYMBOL(MREMAP_FIXED), SYMBOL(MREMAP_DONTUNMAP));
static const struct type new_address_type = {.print = print_pointer, .unused = has_no_new_address};
static const struct type sync_type = FLAGS_TYPE(SYMBOL(MS_ASYNC), SYMBOL(MS_INVALIDATE), SYMBOL(MS_SYNC));
static const struct type lock_all_type = FLAGS_TYPE(SYMBOL(MCL_CURRENT), SYMBOL(MCL_FUTURE), SYMBOL(MCL_ONFAULT));
static const struct type advice_type =
	CONSTANT_TYPE(SYMBOL(MADV_NORMAL), SYMBOL(MADV_RANDOM), SYMBOL(MADV_SEQUENTIAL), SYMBOL(MADV_WILLNEED),
		      SYMBOL(MADV_DONTNEED), SYMBOL(MADV_FREE), SYMBOL(MADV_REMOVE), SYMBOL(MADV_DONTFORK),
		      SYMBOL(MADV_DOFORK), SYMBOL(MADV_MERGEABLE), SYMBOL(MADV_UNMERGEABLE), SYMBOL(MADV_HUGEPAGE),
		      SYMBOL(MADV_NOHUGEPAGE), SYMBOL(MADV_DONTDUMP), SYMBOL(MADV_DODUMP), SYMBOL(MADV_WIPEONFORK),
		      SYMBOL(MADV_COLD), SYMBOL(MADV_PAGEOUT), SYMBOL(MADV_POPULATE_READ), SYMBOL(MADV_POPULATE_WRITE));

const struct signature memory_signatures[] = {
	{"brk shmdt", {&pointer_type}},
	{"mmap", {&pointer_type, &size_type, &protection_type, &mapping_flags_type, &mapped_file_type, &offset_type}},
	{"mmap2", {&pointer_type, &size_type, &protection_type, &mapping_flags_type, &mapped_file_type, &size_type}},
	{"munmap mlock munlock", {&pointer_type, &size_type}},
	{"mlock2 mseal", {&pointer_type, &size_type, &hex_type}},
	{"mlockall", {&lock_all_type}},
	{"mprotect", {&pointer_type, &size_type, &protection_type}},
	{"pkey_mprotect", {&pointer_type, &size_type, &protection_type, &int_type}},
	{"mremap", {&pointer_type, &size_type, &size_type, &remap_flags_type, &new_address_type}},
	{"msync", {&pointer_type, &size_type, &sync_type}},
	{"madvise", {&pointer_type, &size_type, &advice_type}},
	{"mincore", {&pointer_type, &size_type, &pointer_type}},
	{"shmget", {&hex_type, &size_type, &mode_type}},
	{"shmat", {&int_type, &pointer_type, &hex_type}},
	{0},
};
