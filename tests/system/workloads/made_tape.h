/* Writes a tape by hand, for tests that need exact contents. Link with libformats.a and its libraries. */
#pragma once

#include "formats/base/clock.h"
#include "formats/tape/writer.h"

#include <stdlib.h>
#include <unistd.h>

#define TAPE_START NS_PER_SECOND

#define DEFINE(tape, TYPE, type, ...) tape_define(tape, RECORD_##TYPE, &(struct record_##type){__VA_ARGS__}, NULL)
#define WRITE(tape, TYPE, type, ...) tape_write(tape, RECORD_##TYPE, &(struct record_##type){__VA_ARGS__})

/* For WRITE of an entry: what a request does not have. */
#define NO_EXIT .peak_rss = TAPE_UNKNOWN, .exit = TAPE_UNKNOWN, .signal = TAPE_UNKNOWN, .commands = TAPE_UNKNOWN

static inline struct tape_writer *made_tape_begin(const char *path, const char *host, const char *analyses)
{
	const struct tape_writer_options options = {.path = path, .force = true, .uid = geteuid(), .gid = getegid()};
	struct tape_writer *tape;
	struct error err = {0};

	if (tape_writer_open(&options, &tape, &err) < 0)
		exit(error_print(&err, path));
	tape_writer_begin(tape, &(struct record_run){.run = (uint64_t)getpid(),
						     .started = TAPE_START,
						     .started_wall_ns = 1700000000 * NS_PER_SECOND,
						     .host = host,
						     .analyses = analyses,
						     .cpus = 2,
						     .rate = 1000});
	return tape;
}

/* The context of a process's requests with that action, or with NULL of the process itself. */
static inline uint32_t made_context(struct tape_writer *tape, const char *program, const char *action)
{
	uint32_t process =
		DEFINE(tape, PROCESS, process, .serial = 1, .pid = 100, .program = tape_string(tape, program));

	return DEFINE(tape, CONTEXT, context, .process = process, .owner = tape_string(tape, "clerk"),
		      .kind = action ? ENTRY_REQUEST : ENTRY_PROCESS, .action = tape_string(tape, action));
}

/* Defines and names a frame. `name` has all but its frame. */
static inline uint32_t made_frame(struct tape_writer *tape, uint32_t module, struct record_name name)
{
	name.frame = DEFINE(tape, FRAME, frame, .module = module, .displacement = name.displacement);
	name.start = TAPE_UNKNOWN;
	tape_write(tape, RECORD_NAME, &name);
	return name.frame;
}

/* Returns an exit status. */
static inline int made_tape_end(struct tape_writer *tape, uint64_t ns)
{
	struct error err = {0};

	WRITE(tape, TICK, tick, .time = TAPE_START + ns, .span_ns = ns, .probes_cpu_ns = TAPE_UNKNOWN);
	int status = tape_writer_close(tape, &err) < 0 ? error_print(&err, "tape") : 0;
	tape_writer_free(tape);
	return status;
}
