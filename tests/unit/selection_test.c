/* The selection options. */
#include "formats/text/selection.h"
#include "tests/unit/unit.h"

#include <string.h>

struct choice {
	enum selection_option option;
	const char *argument;
};

#define CHOICES(...) ((struct choice[]){__VA_ARGS__, {0}})

static const struct subject request = {
	.program = "redis-server",
	.executable = "redis-check-rdb",
	.owner = "redis",
	.cgroup = "/system.slice/redis.service",
	.pid = 30,
	.ancestors = {(const uint64_t[]){20, 1}, 2},
	.kind = ENTRY_REQUEST,
	.action = "GET /orders/:id",
	.peer = "192.0.2.130",
};

static struct selection choose(const struct choice *choices)
{
	struct selection selection = {0};
	struct error err;

	for (; choices->option; choices++)
		CU_ASSERT_EQUAL(selection_add(&selection, choices->option, choices->argument, &err), 0);
	return selection;
}

static bool holds(const struct subject *subject, const struct choice *choices)
{
	struct selection selection = choose(choices);
	bool result = selection_matches_entry(&selection, subject);

	selection_clear(&selection);
	return result;
}

TEST(each_option_takes_what_it_names_and_nothing_unknown)
{
	const struct choice *matching = CHOICES(
		{SELECT_PROGRAM, "redis-s*"}, {SELECT_PROGRAM, "redis-check-rdb"}, {SELECT_OWNER, "r?dis"},
		{SELECT_PID, "30"}, {SELECT_PID, "7,20"}, {SELECT_CGROUP, "/"}, {SELECT_CGROUP, "system.slice/"},
		{SELECT_CGROUP, "/sys/fs/cgroup"},
		{SELECT_CGROUP, "/sys/fs/cgroup/unified//system.slice/redis.service"}, {SELECT_ENTRY, "Request"},
		{SELECT_ACTION, "GET *"}, {SELECT_PEER, "192.0.2.130"}, {SELECT_PEER, "192.0.2.255/25"},
		{SELECT_PEER, "0.0.0.0/0"}, {SELECT_PEER, "[::ffff:192.0.2.130]"});

	for (; matching->option; matching++) {
		CU_ASSERT(holds(&request, CHOICES(*matching)));
		CU_ASSERT_FALSE(holds(&(struct subject){0}, CHOICES(*matching)));
	}
}

TEST(near_misses_do_not_match)
{
	const struct choice *missing = CHOICES({SELECT_PROGRAM, "redis"}, {SELECT_PID, "3"}, {SELECT_CGROUP, "/system"},
					       {SELECT_ENTRY, "process"}, {SELECT_ACTION, "GET"},
					       {SELECT_PEER, "192.0.2.0/25"}, {SELECT_PEER, "2001:db8::/32"});

	for (; missing->option; missing++)
		CU_ASSERT_FALSE(holds(&request, CHOICES(*missing)));
	CU_ASSERT_FALSE(holds(&(struct subject){.peer = "unix"}, CHOICES({SELECT_PEER, "::/0"})));
}

TEST(different_options_all_hold_and_a_repeated_one_is_a_choice)
{
	CU_ASSERT(holds(&request, CHOICES({SELECT_OWNER, "root"}, {SELECT_OWNER, "redis"}, {SELECT_PID, "1"})));
	CU_ASSERT_FALSE(holds(&request, CHOICES({SELECT_ALL, NULL}, {SELECT_OWNER, "redis"}, {SELECT_PID, "2"})));
}

TEST(function_entries_match_by_name)
{
	struct subject call = {.kind = ENTRY_FUNCTION, .action = "book_seat"};

	CU_ASSERT(holds(&call, CHOICES({SELECT_ENTRY, "FUNCTION:book_*"})));
	CU_ASSERT_FALSE(holds(&call, CHOICES({SELECT_ENTRY, "function:cancel"})));
	CU_ASSERT(holds(&call, CHOICES({SELECT_ENTRY, "function:cancel"}, {SELECT_ENTRY, "function"})));
}

TEST(every_event_is_part_of_a_process)
{
	struct selection processes = choose(CHOICES({SELECT_ENTRY, "process"}));
	struct selection requests = choose(CHOICES({SELECT_ENTRY, "request"}));

	CU_ASSERT(selection_matches_event(&processes, &request));
	CU_ASSERT(selection_matches_event(&requests, &request));
	CU_ASSERT_FALSE(selection_matches_event(&requests, &(struct subject){.kind = ENTRY_PROCESS}));
}

TEST(wrong_arguments_are_usage_errors_with_a_remedy)
{
	const struct choice *wrong = CHOICES(
		{SELECT_PID, "abc"}, {SELECT_PID, "0"}, {SELECT_PID, ""}, {SELECT_PROGRAM, "/bin/sh"},
		{SELECT_OWNER, ""}, {SELECT_CGROUP, "/a/../b"}, {SELECT_ENTRY, "job"}, {SELECT_ENTRY, "function:"},
		{SELECT_PEER, "localhost"}, {SELECT_PEER, "10.0.0.0/33"}, {SELECT_PEER, "10.0.0.1:80"});

	for (; wrong->option; wrong++) {
		struct selection selection = {0};
		struct error err = {0};

		CU_ASSERT(selection_add(&selection, wrong->option, wrong->argument, &err) < 0);
		CU_ASSERT(err.usage && err.remedy[0]);
		selection_clear(&selection);
	}
}

TEST(the_description_can_be_typed_again_and_keeps_contents_secret)
{
	struct selection selection =
		choose(CHOICES({SELECT_ACTION, "it's *"}, {SELECT_PID, "7"}, {SELECT_ENTRY, "function:f*"},
			       {SELECT_PEER, "10.1.2.3/8"}, {SELECT_PEER, "::1"}, {SELECT_CONTAINS, "hunter2"}));
	AUTO_FREE char *text = selection_describe(&selection);

	CU_ASSERT_STRING_EQUAL(text, "--pid 7 --entry function:'f*' --action 'it'\\''s *' --peer 10.0.0.0/8 --peer ::1 "
				     "--contains ...");
	CU_ASSERT(selection_needs_entries(&selection));
	selection_clear(&selection);
	AUTO_FREE char *none = selection_describe(&selection);
	CU_ASSERT_STRING_EQUAL(none, "");
	CU_ASSERT_FALSE(selection_needs_entries(&selection));
}
