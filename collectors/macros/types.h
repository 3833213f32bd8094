/* How the decoders describe a system call: a signature is a type for each argument. */
#pragma once

#include "collectors/macros/parameters.h"

#define PAYLOAD_BYTES 128 /* of each buffer or exec argument, with --data */

struct argument {
	const struct call *call;
	const struct type *type;
	unsigned index;
	uint64_t value; /* a 32-bit call's is not sign-extended */
};

struct type {
	void (*print)(struct line *line, const struct argument *argument);
	bool (*unused)(const struct call *call); /* if set, whether this call ignores the argument */
	const struct symbol *symbols;
	struct capture_rule capture;
	bool output;	  /* the call fills it in, so it is captured afterwards */
	bool private;	  /* its bytes are captured only with --data */
	bool native_only; /* a 32-bit call passes it in another way */
};

/* Lists of them end with NULL names. */
struct signature {
	const char *names;		       /* of the calls that have it, with spaces between */
	const struct type *types[CALL_VALUES]; /* the result has one only if it is a descriptor worth naming */
};

extern const struct signature file_signatures[], io_signatures[], socket_signatures[], memory_signatures[],
	process_signatures[], signal_signatures[], wait_signatures[];

/* All of the lists above, followed by NULL. */
extern const struct signature *const all_signatures[];

/* The calls that have no signature, by the number of their arguments, as lists of names with spaces between. */
extern const char *const undecoded_macros[CALL_ARGUMENTS];

/* The argument's next piece of that part after `previous`, or its first; NULL if there is none. */
const struct piece *argument_piece(const struct argument *argument, enum piece_part part, const struct piece *previous);

/* The `size` bytes that the argument points to. If they were not captured, prints the pointer and returns NULL. */
const void *argument_struct(struct line *line, const struct argument *argument, size_t size);

static inline const void *piece_bytes(const struct piece *piece)
{
	return piece + 1;
}

void print_int(struct line *line, const struct argument *argument);
void print_pointer(struct line *line, const struct argument *argument);
void print_constant(struct line *line, const struct argument *argument);
void print_flags(struct line *line, const struct argument *argument);
void print_text(struct line *line, const struct argument *argument);
void print_vector(struct line *line, const struct argument *argument);

/* Adds a descriptor's number and what it names: 3</etc/passwd>. */
void print_descriptor(struct line *line, const struct argument *argument);

/* Adds a struct sockaddr: 10.0.0.1:80, [::1]:80 or "/run/x.sock". */
void line_add_socket_address(struct line *line, const struct piece *piece);
void line_add_socket_ends(struct line *line, const struct piece *piece);
void line_add_signal(struct line *line, int number);
void line_add_open_flags(struct line *line, uint64_t flags);

/* clang-format off */
#define CONSTANT_TYPE(...) {.print = print_constant, .symbols = SYMBOLS(__VA_ARGS__)}
#define FLAGS_TYPE(...) {.print = print_flags, .symbols = SYMBOLS(__VA_ARGS__)}

/* For a pointer to a struct that the call reads, and to one that it fills in. */
#define STRUCT_TYPE(printer, layout) \
	{.print = (printer), .capture = {CAPTURE_STRUCT, sizeof(layout)}, .native_only = true}
#define OUTPUT_TYPE(printer, layout) \
	{.print = (printer), .capture = {CAPTURE_STRUCT, sizeof(layout)}, .native_only = true, .output = true}
/* clang-format on */

extern const struct type int_type, size_type, offset_type, hex_type, pointer_type, mode_type, path_type,
	descriptor_type, new_descriptor_type, descriptor_pair_type, directory_type, descriptor_flags_type, sent_type,
	received_type, timespec_type;

extern const struct symbol address_families[];
