/* Decodes descriptors, with what they named when the call was made. */
#include "collectors/macros/types.h"

#include <fcntl.h>
#include <string.h>

static void add_path(struct line *line, const struct piece *piece)
{
	const char *names = piece_bytes(piece);

	if (piece->flags & PIECE_CUT)
		line_add(line, "...");
	if (!piece->length)
		line_add(line, "/");
	for (size_t end = piece->length; end > 0;) {
		const char *gap = memrchr(names, '\0', end - 1);
		size_t start = gap ? gap + 1 - names : 0;

		line_add(line, "/");
		line_add_escaped(line, names + start, end - 1 - start);
		end = start;
	}
	if (piece->flags & PIECE_DELETED)
		line_add(line, " (deleted)");
}

/* As /proc names them: pipe:[1234], anon_inode:[eventpoll], memfd:name. */
static void add_pseudo_file(struct line *line, const struct piece *piece)
{
	const struct pseudo_file *file = piece_bytes(piece);
	const char *name = (const char *)(file + 1);
	size_t name_length = strnlen(name, piece->length - sizeof *file);
	size_t kind_length = strnlen(file->filesystem, sizeof file->filesystem);
	bool named = name_length && *name != '/';

	if (named && memchr(name, ':', name_length) && *name != '[') {
		line_add_escaped(line, name, name_length);
		return;
	}
	if (kind_length > strlen("nsfs") && memcmp(file->filesystem + kind_length - 2, "fs", 2) == 0)
		kind_length -= 2;
	line_add_escaped(line, file->filesystem, kind_length);
	line_add(line, ":");
	if (named) {
		line_add_escaped(line, name, name_length);
	} else {
		line_add(line, "[");
		line_add_unsigned(line, file->inode);
		line_add(line, "]");
	}
}

void print_descriptor(struct line *line, const struct argument *argument)
{
	static const struct {
		enum piece_part part;
		size_t least_length;
		void (*add)(struct line *line, const struct piece *piece);
	} kinds[] = {
		{PART_PATH, 0, add_path},
		{PART_SOCKET, sizeof(struct socket_ends), line_add_socket_ends},
		{PART_PSEUDO, sizeof(struct pseudo_file), add_pseudo_file},
	};

	print_int(line, argument);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const struct piece *piece = argument_piece(argument, kinds[i].part, NULL);

		if (piece && piece->length >= kinds[i].least_length) {
			line_add(line, "<");
			kinds[i].add(line, piece);
			line_add(line, ">");
			return;
		}
	}
}

static void print_directory(struct line *line, const struct argument *argument)
{
	if ((int)argument->value == AT_FDCWD)
		line_add(line, "AT_FDCWD");
	else
		print_descriptor(line, argument);
}

static void print_descriptor_pair(struct line *line, const struct argument *argument)
{
	const int *pair = argument_struct(line, argument, sizeof(int[2]));

	if (!pair)
		return;
	line_add(line, "[");
	line_add_signed(line, pair[0]);
	line_add(line, ", ");
	line_add_signed(line, pair[1]);
	line_add(line, "]");
}

static bool call_failed(const struct call *call)
{
	return (int64_t)call->values[CALL_RESULT] < 0;
}

const struct type descriptor_type = {.print = print_descriptor, .capture = {.kind = CAPTURE_DESCRIPTOR}};
const struct type directory_type = {.print = print_directory, .capture = {.kind = CAPTURE_DESCRIPTOR}};
const struct type new_descriptor_type = {
	.print = print_descriptor, .unused = call_failed, .capture = {.kind = CAPTURE_DESCRIPTOR}, .output = true};
const struct type descriptor_pair_type = {
	.print = print_descriptor_pair, .capture = {CAPTURE_STRUCT, sizeof(int[2])}, .output = true};
const struct type descriptor_flags_type = FLAGS_TYPE(SYMBOL(O_NONBLOCK), SYMBOL(O_DIRECT), SYMBOL(O_CLOEXEC));
