/* Mappings over time, from made-up events; and which file a mapping may be read from. */
#include "collectors/stacks/mapped_file.h"
#include "collectors/stacks/spaces.h"
#include "formats/base/clock.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct spaces spaces;

static struct mapping_report report_of(uint64_t start, uint64_t end, const char *path)
{
	return (struct mapping_report){.start = start, .end = end, .file.inode = (uint64_t)*path, .path = (char *)path};
}

static void map(uint32_t pid, uint64_t time, uint64_t start, uint64_t end, const char *path)
{
	spaces_apply(&spaces, &(struct mapping_event){EVENT_MAP, pid, 0, time, report_of(start, end, path)});
}

static void happen(enum mapping_event_kind kind, uint32_t pid, uint32_t parent, uint64_t time)
{
	spaces_apply(&spaces, &(struct mapping_event){.kind = kind, .pid = pid, .parent = parent, .time = time});
}

static const char *path_at(uint32_t pid, uint64_t time, uint64_t address)
{
	const struct mapping *mapping = space_find(spaces_get(&spaces, pid, time), address, time);

	return mapping ? mapping->what->path : "none";
}

static void start_with_one_mapping(void)
{
	spaces_clear(&spaces);
	spaces = (struct spaces){0};
	happen(EVENT_EXEC, 7, 0, 10);
	map(7, 11, 0x1000, 0x9000, "a");
}

TEST(a_mapping_replaces_only_what_it_covers_and_only_from_then_on)
{
	start_with_one_mapping();
	map(7, 20, 0x3000, 0x5000, "b");
	CU_ASSERT_STRING_EQUAL(path_at(7, 10, 0x3000), "none");
	CU_ASSERT_STRING_EQUAL(path_at(7, 19, 0x3000), "a");
	CU_ASSERT_STRING_EQUAL(path_at(7, 20, 0x3000), "b");
	CU_ASSERT_STRING_EQUAL(path_at(7, 20, 0x2fff), "a");
	CU_ASSERT_STRING_EQUAL(path_at(7, 20, 0x9000), "none");
	CU_ASSERT_EQUAL(space_find(spaces_get(&spaces, 7, 20), 0x5000, 20)->offset, 0x4000);
}

TEST(fork_copies_and_exec_or_a_reused_pid_starts_afresh)
{
	start_with_one_mapping();
	happen(EVENT_FORK, 8, 7, 20);
	map(7, 21, 0x1000, 0x2000, "b");
	happen(EVENT_EXEC, 8, 0, 30);
	happen(EVENT_EXIT, 8, 0, 40);
	happen(EVENT_FORK, 8, 7, 50);
	CU_ASSERT_STRING_EQUAL(path_at(8, 19, 0x1000), "none");
	CU_ASSERT_STRING_EQUAL(path_at(8, 25, 0x1000), "a");
	CU_ASSERT_STRING_EQUAL(path_at(8, 35, 0x1000), "none");
	CU_ASSERT_STRING_EQUAL(path_at(8, 55, 0x1000), "b");
}

TEST(across_a_gap_in_the_events_only_what_stayed_the_same_is_known)
{
	struct mapping_report now[] = {report_of(0x1000, 0x9000, "a"), report_of(0xa000, 0xb000, "c")};

	start_with_one_mapping();
	map(7, 12, 0xa000, 0xb000, "b");
	spaces_note_gap(&spaces, 20, 30);
	CU_ASSERT_STRING_EQUAL(path_at(7, 19, 0x1000), "a");
	CU_ASSERT_STRING_EQUAL(path_at(7, 25, 0x1000), "none");
	spaces_correct(&spaces, spaces_get(&spaces, 7, 40), &(struct mapping_reports){now, 2, 2}, 40);
	CU_ASSERT_STRING_EQUAL(path_at(7, 25, 0x1000), "a");
	CU_ASSERT_STRING_EQUAL(path_at(7, 19, 0xa000), "b");
	CU_ASSERT_STRING_EQUAL(path_at(7, 25, 0xa000), "none");
	CU_ASSERT_STRING_EQUAL(path_at(7, 35, 0xa000), "c");
}

static bool only_seven_exists(uint32_t pid)
{
	return pid == 7;
}

TEST(ended_processes_go_but_one_that_outlives_its_main_thread_stays)
{
	start_with_one_mapping();
	happen(EVENT_EXIT, 7, 0, 20);
	for (uint32_t pid = 100; pid < 100100; pid++) {
		uint64_t now = pid * NS_PER_MS;
		happen(EVENT_FORK, pid, 7, now);
		happen(EVENT_EXIT, pid, 0, now);
		spaces_settle(&spaces, now, now, only_seven_exists);
	}
	CU_ASSERT(map_count(&spaces.processes) < 1100);
	CU_ASSERT_STRING_EQUAL(path_at(7, UINT64_MAX - 1, 0x1000), "a");
	spaces_clear(&spaces);
}

/* Says whether the file is taken for the one that a process, now gone, mapped at `time`. */
static bool is_opened(const struct stat *mapped, uint64_t time)
{
	struct mapping_report report = {.end = 0x1000, .file = {mapped->st_dev, mapped->st_ino, 0}, .path = "code"};
	struct space *space = spaces_apply(&spaces, &(struct mapping_event){EVENT_MAP, INT32_MAX, 0, time, report});
	AUTO_CLOSE int fd = mapped_file_open(&spaces, space, space->current.items);

	spaces_clear(&spaces);
	return fd >= 0;
}

TEST(a_file_that_was_overwritten_or_replaced_is_not_opened)
{
	struct stat status;
	uint64_t before_writing = monotonic_ns() - 50 * NS_PER_MS;

	scratch_enter();
	save_file("code", "old", 3);
	save_file("other", "new", 3);
	stat("code", &status);
	CU_ASSERT_TRUE(is_opened(&status, monotonic_ns()));
	CU_ASSERT_FALSE(is_opened(&status, before_writing));
	rename("other", "code");
	CU_ASSERT_FALSE(is_opened(&status, monotonic_ns()));
	unlink("code");
	mkfifo("code", 0600);
	stat("code", &status);
	CU_ASSERT_FALSE(is_opened(&status, monotonic_ns()));
	scratch_leave();
}
