/* Signatures of the calls that name, open and describe files. */
#include "collectors/macros/types.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define KERNEL_O_LARGEFILE 0100000 /* libc defines it as 0 where it is implied */

static const struct symbol access_modes[] = {SYMBOL(O_RDONLY), SYMBOL(O_WRONLY), SYMBOL(O_RDWR), {0}};

static const struct symbol open_flags[] = {
	SYMBOL(O_CREAT),
	SYMBOL(O_EXCL),
	SYMBOL(O_NOCTTY),
	SYMBOL(O_TRUNC),
	SYMBOL(O_APPEND),
	SYMBOL(O_NONBLOCK),
	SYMBOL(O_SYNC),
	SYMBOL(O_DSYNC),
	SYMBOL(O_ASYNC),
	SYMBOL(O_DIRECT),
	{KERNEL_O_LARGEFILE, "O_LARGEFILE"},
	SYMBOL(O_NOFOLLOW),
	SYMBOL(O_NOATIME),
	SYMBOL(O_CLOEXEC),
	SYMBOL(O_PATH),
	SYMBOL(O_TMPFILE),
	SYMBOL(O_DIRECTORY),
	{0},
};

static const struct symbol file_kinds[] = {
	SYMBOL(S_IFREG),  SYMBOL(S_IFDIR), SYMBOL(S_IFLNK), SYMBOL(S_IFIFO),
	SYMBOL(S_IFSOCK), SYMBOL(S_IFCHR), SYMBOL(S_IFBLK), {0},
};

void line_add_open_flags(struct line *line, uint64_t flags)
{
	line_add_field_and_flags(line, access_modes, O_ACCMODE, open_flags, flags);
}

static bool creates(uint64_t flags)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

/* The flags, and the mode in the next argument if they make use of it. */
static void print_open_flags_and_mode(struct line *line, const struct argument *argument)
{
	line_add_open_flags(line, (uint32_t)argument->value);
	if (creates(argument->value)) {
		line_add(line, ", ");
		line_add_octal(line, (uint16_t)argument->call->values[argument->index + 1]);
	}
}

static void print_open_how(struct line *line, const struct argument *argument)
{
	const struct open_how *how = argument_struct(line, argument, sizeof *how);

	if (!how)
		return;
	line_add(line, "{flags=");
	line_add_open_flags(line, how->flags);
	if (creates(how->flags)) {
		line_add(line, ", mode=");
		line_add_octal(line, how->mode);
	}
	line_add(line, ", resolve=");
	line_add_flags(line, argument->type->symbols, how->resolve);
	line_add(line, "}");
}

static void add_file_mode(struct line *line, unsigned mode)
{
	if (mode & S_IFMT) {
		line_add_constant(line, file_kinds, mode & S_IFMT);
		line_add(line, "|");
	}
	line_add_octal(line, mode & ~S_IFMT);
}

static void print_file_mode(struct line *line, const struct argument *argument)
{
	add_file_mode(line, (uint16_t)argument->value);
}

static void add_status(struct line *line, unsigned mode, uint64_t size)
{
	line_add(line, "{");
	add_file_mode(line, mode);
	line_add(line, ", size=");
	line_add_unsigned(line, size);
	line_add(line, "}");
}

static void print_stat(struct line *line, const struct argument *argument)
{
	const struct stat *status = argument_struct(line, argument, sizeof *status);

	if (status)
		add_status(line, status->st_mode, status->st_size);
}

static void print_statx(struct line *line, const struct argument *argument)
{
	const struct statx *status = argument_struct(line, argument, sizeof *status);

	if (status)
		add_status(line, status->stx_mode, status->stx_size);
}

static const struct type open_flags_type = {.print = print_open_flags_and_mode};
static const struct type open_how_type = {
	.print = print_open_how,
	.capture = {CAPTURE_STRUCT, sizeof(struct open_how)},
	.symbols = SYMBOLS(SYMBOL(RESOLVE_NO_XDEV), SYMBOL(RESOLVE_NO_MAGICLINKS), SYMBOL(RESOLVE_NO_SYMLINKS),
			   SYMBOL(RESOLVE_BENEATH), SYMBOL(RESOLVE_IN_ROOT), SYMBOL(RESOLVE_CACHED)),
};
static const struct type file_mode_type = {.print = print_file_mode};
static const struct type stat_type = OUTPUT_TYPE(print_stat, struct stat);
static const struct type statx_type = OUTPUT_TYPE(print_statx, struct statx);
static const struct type link_target_type = {
	.print = print_text, .capture = {CAPTURE_FILLED, CAPTURE_PIECE_BYTES}, .output = true};
static const struct type found_path_type = {
	.print = print_text, .capture = {CAPTURE_STRING, CAPTURE_PIECE_BYTES}, .output = true};
static const struct type access_type = FLAGS_TYPE(SYMBOL(F_OK), SYMBOL(R_OK), SYMBOL(W_OK), SYMBOL(X_OK));
static const struct type at_flags_type =
	FLAGS_TYPE(SYMBOL(AT_STATX_FORCE_SYNC), SYMBOL(AT_STATX_DONT_SYNC), SYMBOL(AT_SYMLINK_NOFOLLOW),
		   SYMBOL(AT_SYMLINK_FOLLOW), SYMBOL(AT_NO_AUTOMOUNT), SYMBOL(AT_EMPTY_PATH));
static const struct type access_flags_type =
	FLAGS_TYPE(SYMBOL(AT_SYMLINK_NOFOLLOW), SYMBOL(AT_EACCESS), SYMBOL(AT_EMPTY_PATH));
static const struct type unlink_flags_type = FLAGS_TYPE(SYMBOL(AT_REMOVEDIR));
static const struct type rename_flags_type =
	FLAGS_TYPE(SYMBOL(RENAME_NOREPLACE), SYMBOL(RENAME_EXCHANGE), SYMBOL(RENAME_WHITEOUT));
static const struct type memfd_flags_type =
	FLAGS_TYPE(SYMBOL(MFD_CLOEXEC), SYMBOL(MFD_ALLOW_SEALING), SYMBOL(MFD_HUGETLB));

const struct signature file_signatures[] = {
	{"open", {&path_type, &open_flags_type}},
	{"openat", {&directory_type, &path_type, &open_flags_type}},
	{"openat2", {&directory_type, &path_type, &open_how_type, &size_type}},
	{"creat mkdir chmod", {&path_type, &mode_type}},
	{"mkdirat fchmodat", {&directory_type, &path_type, &mode_type}},
	{"fchmodat2", {&directory_type, &path_type, &mode_type, &at_flags_type}},
	{"fchmod", {&descriptor_type, &mode_type}},
	{"umask", {&mode_type}},
	{"mknod", {&path_type, &file_mode_type, &hex_type}},
	{"mknodat", {&directory_type, &path_type, &file_mode_type, &hex_type}},
	{"memfd_create", {&path_type, &memfd_flags_type}},
	{"stat lstat", {&path_type, &stat_type}},
	{"fstat", {&descriptor_type, &stat_type}},
	{"newfstatat", {&directory_type, &path_type, &stat_type, &at_flags_type}},
	{"statx", {&directory_type, &path_type, &at_flags_type, &hex_type, &statx_type}},
	{"statfs utime utimes stat64 lstat64", {&path_type, &pointer_type}},
	{"fstatfs fstat64", {&descriptor_type, &pointer_type}},
	{"access", {&path_type, &access_type}},
	{"faccessat", {&directory_type, &path_type, &access_type}},
	{"faccessat2", {&directory_type, &path_type, &access_type, &access_flags_type}},
	{"chdir chroot rmdir unlink acct swapoff", {&path_type}},
	{"getcwd", {&found_path_type, &size_type}},
	{"getdents getdents64 flistxattr", {&descriptor_type, &pointer_type, &size_type}},
	{"unlinkat", {&directory_type, &path_type, &unlink_flags_type}},
	{"rename link symlink pivot_root removexattr lremovexattr", {&path_type, &path_type}},
	{"renameat", {&directory_type, &path_type, &directory_type, &path_type}},
	{"renameat2", {&directory_type, &path_type, &directory_type, &path_type, &rename_flags_type}},
	{"linkat", {&directory_type, &path_type, &directory_type, &path_type, &at_flags_type}},
	{"symlinkat", {&path_type, &directory_type, &path_type}},
	{"readlink", {&path_type, &link_target_type, &size_type}},
	{"readlinkat", {&directory_type, &path_type, &link_target_type, &size_type}},
	{"truncate", {&path_type, &offset_type}},
	{"chown lchown chown32 lchown32", {&path_type, &int_type, &int_type}},
	{"fchown fchown32", {&descriptor_type, &int_type, &int_type}},
	{"fchownat", {&directory_type, &path_type, &int_type, &int_type, &at_flags_type}},
	{"utimensat fstatat64", {&directory_type, &path_type, &pointer_type, &at_flags_type}},
	{"futimesat", {&directory_type, &path_type, &pointer_type}},
	{"getxattr lgetxattr", {&path_type, &path_type, &pointer_type, &size_type}},
	{"fgetxattr", {&descriptor_type, &path_type, &pointer_type, &size_type}},
	{"setxattr lsetxattr", {&path_type, &path_type, &sent_type, &size_type, &hex_type}},
	{"fsetxattr", {&descriptor_type, &path_type, &sent_type, &size_type, &hex_type}},
	{"listxattr llistxattr", {&path_type, &pointer_type, &size_type}},
	{"fremovexattr", {&descriptor_type, &path_type}},
	{"inotify_add_watch", {&descriptor_type, &path_type, &hex_type}},
	{"mount", {&path_type, &path_type, &path_type, &hex_type, &pointer_type}},
	{"umount2 swapon", {&path_type, &hex_type}},
	{0},
};
