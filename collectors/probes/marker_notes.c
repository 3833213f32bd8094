/* Reads USDT notes, and checks each against the file: the kernel will write where they point. */
#include "collectors/probes/marker_notes.h"

#include "collectors/probes/flow_x86_64.h"

#include <string.h>

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3
#define PROVIDER "txprof"
#define ARGUMENTS "8@%rdi 8@%rsi 8@%rdx"

/* Three strings follow it: the provider, the probe's name and its arguments. */
struct note_addresses {
	uint64_t probe, base, semaphore;
};

static const char *const call_names[] = {
	[MARKER_BEGIN] = "begin", [MARKER_SUSPEND] = "suspend", [MARKER_RESUME] = "resume",
	[MARKER_END] = "end",	  [MARKER_ACTION] = "action",	[MARKER_OWNER] = "owner",
};

static const char *take_string(const char **next, const char *end)
{
	const char *text = *next, *nul = memchr(text, '\0', (size_t)(end - text));

	if (!nul)
		return "";
	*next = nul + 1;
	return text;
}

static enum marker_call call_named(const char *name)
{
	for (size_t call = MARKER_BEGIN; call < ARRAY_SIZE(call_names); call++)
		if (!strcmp(name, call_names[call]))
			return (enum marker_call)call;
	return MARKER_NONE;
}

static bool lies_in(const struct image *image, uint64_t address, uint32_t permission, uint64_t *offset)
{
	size_t count;
	const struct image_segment *segments = image_segments(image, &count);

	for (const struct image_segment *segment = segments; segment < segments + count; segment++)
		if (segment->type == PT_LOAD && (segment->flags & permission) &&
		    address - segment->address < segment->file_size)
			return image_offset_of(image, address, offset);
	return false;
}

static void read_note(const struct image *image, const char *bytes, size_t size, struct marker_notes *notes)
{
	const char *next = bytes + sizeof(struct note_addresses), *end = bytes + size;
	struct marker_note note = {0};
	struct note_addresses addresses;
	uint8_t opcode = 0;

	if (strcmp(take_string(&next, end), PROVIDER) != 0)
		return;
	memcpy(&addresses, bytes, sizeof addresses);
	/* The linker leaves the note of a function that it discards, pointing nowhere. */
	if (addresses.probe < sizeof(Elf64_Ehdr) || !lies_in(image, addresses.probe, PF_X, &note.offset))
		return;
	note.call = call_named(take_string(&next, end));
	image_read(image, addresses.probe, &opcode, 1);
	if (note.call == MARKER_NONE || strcmp(take_string(&next, end), ARGUMENTS) != 0 || opcode != NOP_OPCODE ||
	    (addresses.semaphore && !lies_in(image, addresses.semaphore, PF_W, &note.semaphore_offset)))
		notes->refused++;
	else
		*vec_add(&notes->found) = note;
}

struct marker_notes marker_notes_read(struct image *image)
{
	struct marker_notes notes = {0};
	size_t name, description;
	GElf_Shdr header;
	GElf_Nhdr note;
	Elf_Scn *section = image_find_section(image, ".note.stapsdt", &header);
	Elf_Data *data = section && !image_is_32bit(image) ? elf_getdata(section, NULL) : NULL;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &description)) != 0;) {
		const char *bytes = data->d_buf;

		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof NOTE_OWNER &&
		    !memcmp(bytes + name, NOTE_OWNER, sizeof NOTE_OWNER) &&
		    note.n_descsz > sizeof(struct note_addresses))
			read_note(image, bytes + description, note.n_descsz, &notes);
	}
	return notes;
}
