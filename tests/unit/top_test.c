/* What `txprof top` makes of a stretch of tape. */
#include "collectors/top/screen.h"
#include "formats/base/clock.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <string.h>

/* One second, with 100 entries of 1 to 100 ms that each stand for `weight`. Returns the volume's length after it. */
static uint64_t write_second(struct tape_writer *writer, const char *action, uint64_t weight)
{
	const struct record_context context = {.action = tape_string(writer, action)};
	struct record_entry entry = {.context = tape_define(writer, RECORD_CONTEXT, &context, NULL), .weight = weight};
	struct error err;

	for (entry.elapsed_ns = 100 * NS_PER_MS; entry.elapsed_ns; entry.elapsed_ns -= NS_PER_MS)
		tape_write(writer, RECORD_ENTRY, &entry);
	tape_write(writer, RECORD_LOSS, &(struct record_loss){0, "ei", "the ring was full", 7});
	tape_write(writer, RECORD_TICK, &(struct record_tick){.span_ns = NS_PER_SECOND});
	CU_ASSERT_EQUAL(tape_writer_flush(writer, &err), 0);
	return tape_writer_status(writer).volume_bytes;
}

TEST(a_stretch_counts_only_its_own_entries_by_their_weights)
{
	const struct live_summary *summary = NULL;
	struct live *live = live_new();
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	uint64_t first = write_second(writer, "GET", 1), second = write_second(writer, "GET", 4);
	write_second(writer, "SET", 1);
	finish_tape(writer);

	CU_ASSERT_EQUAL(live_read(live, "t.rta", 0, first, &summary, &err), 0);
	CU_ASSERT_EQUAL_FATAL(live_read(live, "t.rta", first, second, &summary, &err), 0);
	CU_ASSERT_FATAL(summary->actions.rows.count == 1 && summary->span_ns == NS_PER_SECOND);

	const struct live_row *row = summary->actions.rows.items;
	CU_ASSERT(strcmp(row->name, "GET") == 0 && row->amount == 400 && summary->losses.total == 7);
	CU_ASSERT(row->p50_ns == 50 * NS_PER_MS && row->p99_ns == 99 * NS_PER_MS);
	live_free(live);
	scratch_leave();
}

TEST(an_action_shows_under_its_latest_name_with_its_errors)
{
	const struct live_summary *summary = NULL;
	struct live *live = live_new();
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	const struct record_context context = {.action = tape_string(writer, "[path 1]")};
	tape_write(writer, RECORD_RENAME, &(struct record_rename){context.action, tape_string(writer, "GET /...")});
	tape_write(writer, RECORD_RENAME, &(struct record_rename){context.action, tape_string(writer, "GET /buy")});
	tape_write(writer, RECORD_ENTRY,
		   &(struct record_entry){.context = tape_define(writer, RECORD_CONTEXT, &context, NULL),
					  .weight = 25,
					  .flags = ENTRY_FAILED});
	write_second(writer, "[path 1]", 1);
	finish_tape(writer);
	CU_ASSERT_EQUAL_FATAL(live_read(live, "t.rta", 0, UINT64_MAX, &summary, &err), 0);
	CU_ASSERT_FATAL(summary->actions.rows.count == 1);
	CU_ASSERT(!strcmp(summary->actions.rows.items->name, "GET /buy") && summary->actions.rows.items->errors == 25);
	live_free(live);
	scratch_leave();
}

TEST(a_screen_fits_any_size_and_names_cannot_drive_the_terminal)
{
	const struct live_summary *summary = NULL;
	struct live *live = live_new();
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	write_second(writer, "\033[2J\n\xff and a name that is longer than many a terminal is wide", 1);
	finish_tape(writer);
	CU_ASSERT_EQUAL_FATAL(live_read(live, "t.rta", 0, UINT64_MAX, &summary, &err), 0);

	for (struct screen_size size = {1, 1}; size.columns < 300; size.columns += 7, size.lines++) {
		AUTO_FREE char *text =
			screen_compose(&(struct run_state){0}, summary,
				       "\033[2J slow, for a reason that takes a few words to tell", size);
		unsigned lines = 0;

		for (const char *line = text; *line; line += strcspn(line, "\n") + 1, lines++)
			CU_ASSERT(strcspn(line, "\n") <= size.columns);
		CU_ASSERT(lines <= size.lines && !strpbrk(text, "\033\xff"));
		CU_ASSERT(size.columns < 100 || (strstr(text, "\\x1b[2J\\n") && strstr(text, "the ring was full")));
	}
	live_free(live);
	scratch_leave();
}
