/* Capture plans, and the decoding of what the kernel side captured. */
#include "collectors/macros/names.h"
#include "collectors/macros/types.h"
#include "formats/base/memory.h"
#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

static uint64_t captured[4096];
static size_t captured_bytes;

static void capture(unsigned argument, enum piece_part part, unsigned flags, const void *bytes, size_t length)
{
	struct piece *piece = (struct piece *)((char *)captured + captured_bytes);

	*piece = (struct piece){argument, part, flags, length};
	memcpy(piece + 1, bytes, length);
	captured_bytes += PIECE_SPAN(length);
}

/* Decodes the call with the pieces captured since the last one. */
static const char *decode(struct call call)
{
	static struct line line;
	AUTO(parameters) parameters = parameters_new(false);

	call.before = (struct pieces){captured, captured_bytes};
	captured_bytes = 0;
	return parameters_decode(parameters, &call, &line);
}

#define DECODE(macro, ...) decode((struct call){macro, .values = {__VA_ARGS__}})

TEST(open_shows_its_mode_only_when_it_creates)
{
	capture(1, PART_BYTES, 0, "a", 1);
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_openat, (uint32_t)AT_FDCWD, 1, O_RDONLY | O_CLOEXEC, 0644),
			       "AT_FDCWD, \"a\", O_RDONLY|O_CLOEXEC");
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_open, 0x1000, O_WRONLY | O_CREAT | O_SYNC | 1 << 30, 0600),
			       "0x1000, O_WRONLY|O_CREAT|O_SYNC|0x40000000, 0600");
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_open, 0, O_DIRECTORY, 0600), "NULL, O_RDONLY|O_DIRECTORY");
}

TEST(text_is_escaped_and_its_cuts_show)
{
	const char name[] = "\"\\\n\033\xff caf\xc3\xa9\xc3";

	capture(0, PART_BYTES, PIECE_CUT, name, strlen(name));
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_unlink, 1), "\"\\\"\\\\\\n\\x1b\\xff caf\xc3\xa9\\xc3\"...");
}

TEST(a_line_that_overflows_ends_in_dots)
{
	char name[CAPTURE_PIECE_BYTES];

	memset(name, 1, sizeof name);
	capture(0, PART_BYTES, 0, name, sizeof name);

	const char *text = DECODE(SYS_unlink, 1);

	CU_ASSERT_EQUAL_FATAL(strlen(text), LINE_BYTES + 3);
	CU_ASSERT_STRING_EQUAL(text + LINE_BYTES, "...");
}

TEST(a_descriptor_shows_what_it_names)
{
	const char names[] = "log\0var";
	struct socket_ends ends = {.local = {10, 0, 0, 1},
				   .remote = {10, 0, 0, 2},
				   .local_port = 80,
				   .remote_port = 4000,
				   .family = AF_INET,
				   .type = SOCK_STREAM,
				   .protocol = IPPROTO_TCP};

	capture(0, PART_PATH, PIECE_DELETED, names, sizeof names);
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_close, 3), "3</var/log (deleted)>");
	capture(0, PART_PATH, PIECE_CUT, names, sizeof names);
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_close, 3), "3<.../var/log>");
	capture(0, PART_SOCKET, 0, &ends, sizeof ends);
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_write, 4, 1, 9), "4<TCP:[10.0.0.1:80->10.0.0.2:4000]>, \"\"..., 9");
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_close, UINT32_MAX), "-1");
}

TEST(addresses_flags_signals_and_times_read_as_they_were_written)
{
	struct sockaddr_in6 address = {
		.sin6_family = AF_INET6, .sin6_port = htons(443), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
	struct timespec time = {1, 50000000};

	capture(1, PART_BYTES, 0, &address, sizeof address);
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_connect, 5, 1, sizeof address), "5, {AF_INET6 [::1]:443}");
	capture(0, PART_BYTES, 0, &time, sizeof time);
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_nanosleep, 1), "1.05s, NULL");
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_kill, -7, SIGTERM), "-7, SIGTERM");
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_mmap, 0, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1),
			       "NULL, 8192, PROT_NONE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0");
}

TEST(other_calls_show_their_raw_arguments)
{
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_getppid, 1, 2), "");
	CU_ASSERT_STRING_EQUAL(DECODE(SYS_set_robust_list, 16, 24, 3), "0x10, 0x18");
	CU_ASSERT_STRING_EQUAL(DECODE(511, 1, 2), "0x1, 0x2, 0, 0, 0, 0");
	CU_ASSERT_STRING_EQUAL(DECODE(macro_number("mmap", true) | MACRO_COMPAT, 16), "0x10, 0, 0, 0, 0, 0");
}

TEST(payload_and_exec_arguments_are_planned_only_with_data)
{
	for (int with_data = 0; with_data <= 1; with_data++) {
		AUTO(parameters) parameters = parameters_new(with_data);

		CU_ASSERT_EQUAL(parameters_plan(parameters, SYS_write).before, with_data ? 3 : 1);
		CU_ASSERT_EQUAL(parameters_plan(parameters, SYS_read).after, with_data ? 2 : 0);
		CU_ASSERT_EQUAL(parameters_plan(parameters, SYS_execve).before, with_data ? 7 : 1);
		CU_ASSERT_EQUAL(parameters_plan(parameters, SYS_sendmsg).rules[1].size, with_data ? PAYLOAD_BYTES : 0);
	}
}

static void check_names_exist(const char *names)
{
	AUTO_FREE char *copy = xstrdup(names);
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, " "));)
		CU_ASSERT(macro_number(name, false) >= 0 || macro_number(name, true) >= 0);
}

TEST(every_name_in_the_tables_is_a_system_call)
{
	for (const struct signature *const *list = all_signatures; *list; list++)
		for (const struct signature *signature = *list; signature->names; signature++)
			check_names_exist(signature->names);
	for (unsigned count = 0; count < CALL_ARGUMENTS; count++)
		check_names_exist(undecoded_macros[count]);
}

/* A target chooses the bytes, and may change their length between two reads. */
TEST(any_pieces_decode_to_one_printable_line)
{
	static struct line line;
	AUTO(parameters) parameters = parameters_new(true);
	unsigned seed = 1;

	for (unsigned round = 0; round < 50 * MACRO_OTHER; round++) {
		struct call call = {.macro = round % (MACRO_OTHER + 1)};
		char bytes[300];

		for (unsigned i = 0; i < CALL_VALUES; i++) {
			size_t length = rand_r(&seed) % sizeof bytes >> rand_r(&seed) % 6;

			for (size_t j = 0; j < length; j++)
				bytes[j] = (char)(rand_r(&seed) >> rand_r(&seed) % 32);
			call.values[i] = (int64_t)(rand_r(&seed) - RAND_MAX / 4) >> rand_r(&seed) % 32;
			capture(i, rand_r(&seed) % 2 ? PART_BYTES : rand_r(&seed) % (PART_SOCKET + 1),
				rand_r(&seed) % 4, bytes, length);
		}
		AUTO_FREE void *exact = memcpy(xcalloc(1, captured_bytes), captured, captured_bytes);

		call.after = (struct pieces){exact, captured_bytes};
		captured_bytes = 0;
		CU_ASSERT_PTR_NULL(strpbrk(parameters_decode(parameters, &call, &line), "\n\r\033"));
	}
}
