/* Signatures of the calls that read, write and control an open descriptor. */
#include "collectors/macros/types.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <unistd.h>

static const struct symbol control_commands[] = {
	SYMBOL(F_DUPFD),      SYMBOL(F_DUPFD_CLOEXEC),
	SYMBOL(F_GETFD),      SYMBOL(F_SETFD),
	SYMBOL(F_GETFL),      SYMBOL(F_SETFL),
	SYMBOL(F_GETLK),      SYMBOL(F_SETLK),
	SYMBOL(F_SETLKW),     SYMBOL(F_OFD_GETLK),
	SYMBOL(F_OFD_SETLK),  SYMBOL(F_OFD_SETLKW),
	SYMBOL(F_GETOWN),     SYMBOL(F_SETOWN),
	SYMBOL(F_GETOWN_EX),  SYMBOL(F_SETOWN_EX),
	SYMBOL(F_GETSIG),     SYMBOL(F_SETSIG),
	SYMBOL(F_GETLEASE),   SYMBOL(F_SETLEASE),
	SYMBOL(F_NOTIFY),     SYMBOL(F_GETPIPE_SZ),
	SYMBOL(F_SETPIPE_SZ), SYMBOL(F_ADD_SEALS),
	SYMBOL(F_GET_SEALS),  {0},
};

static const struct symbol device_requests[] = {
	SYMBOL(TCGETS),	    SYMBOL(TCSETS),	  SYMBOL(TCSETSW),	SYMBOL(TCSETSF),     SYMBOL(TIOCGWINSZ),
	SYMBOL(TIOCSWINSZ), SYMBOL(TIOCGPGRP),	  SYMBOL(TIOCSPGRP),	SYMBOL(TIOCSCTTY),   SYMBOL(TIOCOUTQ),
	SYMBOL(FIONREAD),   SYMBOL(FIONBIO),	  SYMBOL(FIOASYNC),	SYMBOL(FIOCLEX),     SYMBOL(FIONCLEX),
	SYMBOL(FICLONE),    SYMBOL(BLKGETSIZE64), SYMBOL(SIOCGIFINDEX), SYMBOL(SIOCGIFCONF), {0},
};

static bool takes_no_operand(const struct call *call)
{
	int command = (int)call->values[1];

	return command == F_GETFD || command == F_GETFL || command == F_GETOWN || command == F_GETSIG ||
	       command == F_GETLEASE || command == F_GETPIPE_SZ || command == F_GET_SEALS;
}

static void print_control_operand(struct line *line, const struct argument *argument)
{
	switch ((int)argument->call->values[1]) {
	case F_SETFD:
		line_add_flags(line, SYMBOLS(SYMBOL(FD_CLOEXEC)), (uint32_t)argument->value);
		break;
	case F_SETFL:
		line_add_open_flags(line, (uint32_t)argument->value);
		break;
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
	case F_SETOWN:
	case F_SETPIPE_SZ:
		print_int(line, argument);
		break;
	default:
		line_add_hex(line, argument->value);
	}
}

/* An unknown request is a set of bit fields, so it reads better in hexadecimal. */
static void print_device_request(struct line *line, const struct argument *argument)
{
	const char *name = symbol_name(device_requests, (uint32_t)argument->value);

	if (name)
		line_add(line, name);
	else
		line_add_hex(line, (uint32_t)argument->value);
}

static const struct type control_command_type = {.print = print_constant, .symbols = control_commands};
static const struct type control_operand_type = {.print = print_control_operand, .unused = takes_no_operand};
static const struct type device_request_type = {.print = print_device_request};
static const struct type sent_vector_type = {
	.print = print_vector, .capture = {CAPTURE_VECTOR, PAYLOAD_BYTES}, .private = true, .native_only = true};
static const struct type received_vector_type = {.print = print_vector,
						 .capture = {CAPTURE_VECTOR, PAYLOAD_BYTES},
						 .private = true,
						 .native_only = true,
						 .output = true};
static const struct type vector_flags_type =
	FLAGS_TYPE(SYMBOL(RWF_HIPRI), SYMBOL(RWF_DSYNC), SYMBOL(RWF_SYNC), SYMBOL(RWF_NOWAIT), SYMBOL(RWF_APPEND));
static const struct type whence_type =
	CONSTANT_TYPE(SYMBOL(SEEK_SET), SYMBOL(SEEK_CUR), SYMBOL(SEEK_END), SYMBOL(SEEK_DATA), SYMBOL(SEEK_HOLE));
static const struct type lock_type = FLAGS_TYPE(SYMBOL(LOCK_SH), SYMBOL(LOCK_EX), SYMBOL(LOCK_NB), SYMBOL(LOCK_UN));
static const struct type allocation_type =
	FLAGS_TYPE(SYMBOL(FALLOC_FL_KEEP_SIZE), SYMBOL(FALLOC_FL_PUNCH_HOLE), SYMBOL(FALLOC_FL_COLLAPSE_RANGE),
		   SYMBOL(FALLOC_FL_ZERO_RANGE), SYMBOL(FALLOC_FL_INSERT_RANGE));
static const struct type file_advice_type =
	CONSTANT_TYPE(SYMBOL(POSIX_FADV_NORMAL), SYMBOL(POSIX_FADV_RANDOM), SYMBOL(POSIX_FADV_SEQUENTIAL),
		      SYMBOL(POSIX_FADV_WILLNEED), SYMBOL(POSIX_FADV_DONTNEED), SYMBOL(POSIX_FADV_NOREUSE));
static const struct type sync_flags_type = FLAGS_TYPE(
	SYMBOL(SYNC_FILE_RANGE_WAIT_BEFORE), SYMBOL(SYNC_FILE_RANGE_WRITE), SYMBOL(SYNC_FILE_RANGE_WAIT_AFTER));
static const struct type splice_flags_type =
	FLAGS_TYPE(SYMBOL(SPLICE_F_MOVE), SYMBOL(SPLICE_F_NONBLOCK), SYMBOL(SPLICE_F_MORE), SYMBOL(SPLICE_F_GIFT));
static const struct type random_flags_type =
	FLAGS_TYPE(SYMBOL(GRND_NONBLOCK), SYMBOL(GRND_RANDOM), SYMBOL(GRND_INSECURE));

const struct signature io_signatures[] = {
	{"read", {&descriptor_type, &received_type, &size_type}},
	{"write", {&descriptor_type, &sent_type, &size_type}},
	{"pread64", {&descriptor_type, &received_type, &size_type, &offset_type}},
	{"pwrite64", {&descriptor_type, &sent_type, &size_type, &offset_type}},
	{"readv", {&descriptor_type, &received_vector_type, &int_type}},
	{"writev", {&descriptor_type, &sent_vector_type, &int_type}},
	{"preadv", {&descriptor_type, &received_vector_type, &int_type, &offset_type}},
	{"pwritev", {&descriptor_type, &sent_vector_type, &int_type, &offset_type}},
	{"preadv2", {&descriptor_type, &received_vector_type, &int_type, &offset_type, NULL, &vector_flags_type}},
	{"pwritev2", {&descriptor_type, &sent_vector_type, &int_type, &offset_type, NULL, &vector_flags_type}},
	{"sendfile sendfile64", {&descriptor_type, &descriptor_type, &pointer_type, &size_type}},
	{"splice", {&descriptor_type, &pointer_type, &descriptor_type, &pointer_type, &size_type, &splice_flags_type}},
	{"tee", {&descriptor_type, &descriptor_type, &size_type, &splice_flags_type}},
	{"copy_file_range", {&descriptor_type, &pointer_type, &descriptor_type, &pointer_type, &size_type, &hex_type}},
	{"lseek", {&descriptor_type, &offset_type, &whence_type}},
	{"close dup fsync fdatasync syncfs fchdir", {&descriptor_type}},
	{"close_range", {&int_type, &int_type, &hex_type}},
	{"dup2", {&descriptor_type, &descriptor_type}},
	{"dup3", {&descriptor_type, &descriptor_type, &descriptor_flags_type}},
	{"pipe", {&descriptor_pair_type}},
	{"pipe2", {&descriptor_pair_type, &descriptor_flags_type}},
	{"fcntl fcntl64", {&descriptor_type, &control_command_type, &control_operand_type}},
	{"ioctl", {&descriptor_type, &device_request_type, &hex_type}},
	{"flock", {&descriptor_type, &lock_type}},
	{"ftruncate", {&descriptor_type, &offset_type}},
	{"fallocate", {&descriptor_type, &allocation_type, &offset_type, &offset_type}},
	{"fadvise64", {&descriptor_type, &offset_type, &offset_type, &file_advice_type}},
	{"readahead", {&descriptor_type, &offset_type, &size_type}},
	{"sync_file_range", {&descriptor_type, &offset_type, &offset_type, &sync_flags_type}},
	{"io_uring_enter", {&descriptor_type, &int_type, &int_type, &hex_type, &pointer_type, &size_type}},
	{"getrandom", {&pointer_type, &size_type, &random_flags_type}},
	{0},
};
