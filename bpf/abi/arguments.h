/* What the kernel side copies of a system call's arguments, and how the copies cross the ring. */
#pragma once

#include <linux/types.h>

#define CALL_ARGUMENTS 6
#define CALL_RESULT CALL_ARGUMENTS /* the result is captured as one more argument */
#define CALL_VALUES (CALL_ARGUMENTS + 1)

#define CAPTURE_PIECE_BYTES 4096 /* PATH_MAX */
#define CAPTURE_PATH_DEPTH 256
#define CAPTURE_ADDRESS_BYTES 128
#define CAPTURE_VECTOR_ITEMS 8
#define CAPTURE_LIST_ITEMS 32

enum capture_kind {
	CAPTURE_NOTHING,
	CAPTURE_DESCRIPTOR,
	CAPTURE_STRING,
	CAPTURE_STRING_LIST, /* a piece for each string */
	CAPTURE_STRUCT,
	CAPTURE_SIZED,	 /* the next argument is its length */
	CAPTURE_FILLED,	 /* the next argument is its size, and the result its length */
	CAPTURE_COUNTED, /* the next argument points to its length */
	CAPTURE_VECTOR,	 /* as many iovecs as the next argument says, and the start of the first buffer */
	CAPTURE_MESSAGE, /* a msghdr, its address and its vector */
};

struct capture_rule {
	__u16 kind;
	__u16 size; /* the most bytes to copy; for a vector or a message, of payload */
};

/* What to do for one macro. The masks have a bit for each rule; those of `after` apply if the call succeeds. */
struct capture_plan {
	struct capture_rule rules[CALL_VALUES];
	__u8 before, after;
};

enum piece_part {
	PART_BYTES, /* what the argument points to */
	PART_ADDRESS,
	PART_VECTOR,
	PART_PAYLOAD,
	PART_PATH,   /* a file's names, innermost first, each ending in NUL */
	PART_PSEUDO, /* struct pseudo_file */
	PART_SOCKET, /* struct socket_ends */
};

enum piece_flags {
	PIECE_CUT = 1 << 0,
	PIECE_DELETED = 1 << 1,
};

/* Followed by `length` bytes, padded to a multiple of 8. What could not be read has no piece. */
struct piece {
	__u8 argument;
	__u8 part;
	__u16 flags;
	__u32 length;
};

#define PIECE_SPAN(length) (sizeof(struct piece) + (((length) + 7) & ~7U))

/* A file that is in no directory: a pipe, an anonymous inode, a memfd. Its name follows. */
struct pseudo_file {
	__u64 inode;
	char filesystem[16];
};

/* A Unix socket's name follows: its own or, if `peer_named`, its peer's. */
struct socket_ends {
	__u64 inode;
	__u8 local[16], remote[16]; /* IPv4 uses the first four */
	__u16 local_port, remote_port;
	__u16 family, type, protocol;
	__u16 peer_named;
};
