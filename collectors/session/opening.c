/* Describes a run and its machine. */
#include "collectors/session/opening.h"

#include "collectors/collection/analysis.h"
#include "formats/base/clock.h"

#include <string.h>
#include <sys/utsname.h>

char *describe_analyses(const struct run_options *options)
{
	char *names = xstrdup("");

	for (int id = 0; id < ANALYSES; id++) {
		if (runs(options, id)) {
			AUTO_FREE char *before = names;

			names = xasprintf("%s%s%s", before, *before ? "," : "", analysis_names[id]);
		}
	}
	return names;
}

/* Only the command's name goes on the tape: its arguments may hold secrets. */
char *describe_selection(const struct run_options *options)
{
	AUTO_FREE char *words = selection_describe(&options->selection);

	return options->command ? xasprintf("%s%s-- %s", words, *words ? " " : "", basename(options->command[0]))
				: TAKE(words);
}

void begin_tape(struct tape_writer *tape, const struct run_options *options, uint64_t started)
{
	AUTO_FREE char *names = describe_analyses(options);
	AUTO_FREE char *selection = describe_selection(options);
	struct utsname system = {0};

	uname(&system);
	const struct record_run run = {
		.run = (uint64_t)arc4random() << 21 ^ arc4random(), /* 53 bits, which any reader of JSON can hold */
		.started = started,
		.started_wall_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - started),
		.host = system.nodename,
		.kernel = system.release,
		.version = TXPROF_VERSION,
		.analyses = names,
		.selection = selection,
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.rate = runs(options, ANALYSIS_EI) ? options->rate : 0,
	};
	tape_writer_begin(tape, &run);
}
