/* Finds an argument's pieces, and decodes the plain types that all kinds of call share. */
#include "collectors/macros/types.h"

#include <sys/uio.h>

static const struct piece *find_piece(struct pieces pieces, unsigned index, enum piece_part part,
				      const struct piece *previous)
{
	for (size_t offset = 0; offset + sizeof(struct piece) <= pieces.length;) {
		const struct piece *piece = (const void *)((const char *)pieces.bytes + offset);

		if (piece->length > pieces.length - offset - sizeof *piece)
			break;
		if (!previous && piece->argument == index && piece->part == part)
			return piece;
		if (piece == previous)
			previous = NULL;
		offset += PIECE_SPAN(piece->length);
	}
	return NULL;
}

const struct piece *argument_piece(const struct argument *argument, enum piece_part part, const struct piece *previous)
{
	return find_piece(argument->call->before, argument->index, part, previous)
		       ?: find_piece(argument->call->after, argument->index, part, previous);
}

const void *argument_struct(struct line *line, const struct argument *argument, size_t size)
{
	const struct piece *piece = argument_piece(argument, PART_BYTES, NULL);

	if (piece && piece->length >= size)
		return piece_bytes(piece);
	print_pointer(line, argument);
	return NULL;
}

void print_int(struct line *line, const struct argument *argument)
{
	line_add_signed(line, (int)argument->value);
}

static void print_size(struct line *line, const struct argument *argument)
{
	line_add_unsigned(line, argument->value);
}

static void print_offset(struct line *line, const struct argument *argument)
{
	line_add_signed(line, (int64_t)argument->value);
}

static void print_hex(struct line *line, const struct argument *argument)
{
	line_add_hex(line, argument->value);
}

static void print_mode(struct line *line, const struct argument *argument)
{
	line_add_octal(line, (uint16_t)argument->value);
}

void print_pointer(struct line *line, const struct argument *argument)
{
	if (argument->value)
		line_add_hex(line, argument->value);
	else
		line_add(line, "NULL");
}

void print_constant(struct line *line, const struct argument *argument)
{
	line_add_constant(line, argument->type->symbols, (int)argument->value);
}

void print_flags(struct line *line, const struct argument *argument)
{
	line_add_flags(line, argument->type->symbols, (uint32_t)argument->value);
}

static void add_text_piece(struct line *line, const struct piece *piece)
{
	line_add_quoted(line, piece_bytes(piece), piece->length, piece->flags & PIECE_CUT);
}

void print_text(struct line *line, const struct argument *argument)
{
	const struct piece *piece = argument_piece(argument, PART_BYTES, NULL);

	if (piece)
		add_text_piece(line, piece);
	else
		print_pointer(line, argument);
}

/* A buffer whose bytes were not captured is printed as ""..., like text that was cut before its first byte. */
static void print_buffer(struct line *line, const struct argument *argument)
{
	if (argument->value && !argument_piece(argument, PART_BYTES, NULL))
		line_add_quoted(line, "", 0, true);
	else
		print_text(line, argument);
}

/* Prints the buffers' lengths. The first one's payload comes before it, if that was captured: ["GET /"... 512, 64]. */
void print_vector(struct line *line, const struct argument *argument)
{
	const struct piece *vector = argument_piece(argument, PART_VECTOR, NULL);
	const struct piece *payload = argument_piece(argument, PART_PAYLOAD, NULL);

	if (!vector) {
		print_pointer(line, argument);
		return;
	}
	const struct iovec *buffers = piece_bytes(vector);

	line_add(line, "[");
	if (payload) {
		add_text_piece(line, payload);
		line_add(line, " ");
	}
	for (size_t i = 0; i < vector->length / sizeof *buffers; i++) {
		line_add(line, i ? ", " : "");
		line_add_unsigned(line, buffers[i].iov_len);
	}
	line_add(line, vector->flags & PIECE_CUT ? ", ...]" : "]");
}

const struct type int_type = {.print = print_int};
const struct type size_type = {.print = print_size};
const struct type offset_type = {.print = print_offset, .native_only = true};
const struct type hex_type = {.print = print_hex};
const struct type pointer_type = {.print = print_pointer};
const struct type mode_type = {.print = print_mode};
const struct type path_type = {.print = print_text, .capture = {CAPTURE_STRING, CAPTURE_PIECE_BYTES}};
const struct type sent_type = {.print = print_buffer, .capture = {CAPTURE_SIZED, PAYLOAD_BYTES}, .private = true};
const struct type received_type = {
	.print = print_buffer, .capture = {CAPTURE_FILLED, PAYLOAD_BYTES}, .private = true, .output = true};
