/* txprof top: a live view of a run, from the tape as it is written. */
#include "collectors/commands/arguments.h"
#include "collectors/commands/commands.h"
#include "collectors/commands/messages.h"
#include "collectors/commands/top_finding.h"
#include "collectors/top/terminal.h"
#include "formats/base/clock.h"
#include "formats/text/quantity.h"

#include <errno.h>
#include <locale.h>

#define RETRY_NS (200 * NS_PER_MS)
#define PLAIN_SCREEN ((struct screen_size){132, 50})

/* With more than this, start afresh: a run whose processes come and go never stops defining. */
#define MOST_DEFINITIONS 500000

struct top_options {
	uint64_t interval_ns;
	uint64_t count; /* of screens; 0 for no limit */
};

struct top {
	struct run_place place;
	struct run_state state;
	struct live *live;
	uint64_t read_bytes; /* of the volume in `state` */
	bool begun;	     /* `live` has all the definitions that are needed from `read_bytes` on */
	uint64_t missed;     /* the last volume whose file was not there */
	const struct live_summary *summary;
	struct live *shown; /* owns `summary`, if `live` does not */
	struct top_finding finding;
};

static const char help[] =
	"usage: txprof top [ID] [--interval DURATION] [--count N]\n\n"
	"Shows a run live: the last minute's leading finding, and rate, latency, CPU and errors by action (rc);\n"
	"hot functions (ei); the mix of macros (ma); and losses. Press q to leave; the run goes on. ID may be left\n"
	"out when there is one run.\n\n"
	"  --interval DURATION  the time that each screen covers, from 1s (2s)\n"
	"  --count N            leave after N screens (no limit on a terminal, else 1)\n\n"
	"Examples:\n"
	"  sudo txprof start ei,ma,rc --program nginx && sudo txprof top\n"
	"  txprof top 4242 --interval 10s --count 6 > minute.txt\n";

static int take_option(void *given, int option, const char *value, struct error *err)
{
	struct top_options *options = given;

	if (option == 'c')
		return parse_count("--count", value, 1, UINT32_MAX, &options->count, err);

	int result = parse_duration("--interval", value, &options->interval_ns, err);
	if (result || (options->interval_ns >= NS_PER_SECOND && options->interval_ns <= 3600 * NS_PER_SECOND))
		return result;
	return error_remedy(err, error_usage(err, "--interval: %s is out of range", value), "give from 1s to 1h");
}

/* Takes a new `live`, keeping the old one while its summary is on the screen. */
static void begin_at(struct top *top, uint64_t offset)
{
	if (top->shown || !top->summary)
		live_free(top->live);
	else
		top->shown = top->live;
	top->live = live_new();
	top->read_bytes = offset;
	top->begun = true;
}

/* Returns 1 if the stretch has figures, which are then the ones to show. */
static int read_up_to(struct top *top, uint64_t offset, struct error *err)
{
	const struct live_summary *summary;

	if (offset <= top->read_bytes)
		return 0;
	int result = live_read(top->live, top->state.tape, top->read_bytes, offset, &summary, err);
	if (result < 0)
		return result;
	top->read_bytes = offset;
	live_free(TAKE(top->shown));
	top->summary = summary->span_ns ? summary : NULL;
	return top->summary != NULL;
}

/* Returns 1 if there are new figures, 0 if there are none yet, or a negative errno: -ENOENT once the run has ended. */
static int refresh(struct top *top, struct error *err)
{
	const bool afresh = !top->begun || live_definition_count(top->live) > MOST_DEFINITIONS;
	struct run_state state;
	int result = run_demand(top->place, afresh ? REQUEST_WATCH : REQUEST_STATUS, &state, err);

	if (result < 0)
		return result;
	if (afresh) {
		begin_at(top, state.ticked_bytes);
	} else if (state.volume != top->state.volume) {
		/* The rest of the old volume may have been removed already. */
		result = read_up_to(top, UINT64_MAX, err) > 0;
		begin_at(top, 0);
	} else if ((result = read_up_to(top, state.ticked_bytes, err)) == -ENOENT) {
		/* Once may be --keep, which removed it after the answer. */
		result = top->missed != state.volume
				 ? 0
				 : error_remedy(err, error_set(err, EIO, "%s has been moved or removed", state.tape),
						"'txprof switch %u' begins a new volume", state.id);
		top->missed = state.volume;
	}
	top->state = state;
	return result;
}

static void show(const struct top *top, bool full_screen)
{
	AUTO_FREE char *text = screen_compose(&top->state, top->summary, top->finding.sentence,
					      full_screen ? terminal_size() : PLAIN_SCREEN);

	if (full_screen)
		terminal_draw(text);
	else
		printf("%s\n", text);
	fflush(stdout);
}

/* Returns false if the user has had enough. */
static bool pause_for(const struct top *top, uint64_t ns, bool full_screen)
{
	uint64_t until = monotonic_ns() + ns;
	enum terminal_event event = TERMINAL_REDRAW;

	for (; event == TERMINAL_REDRAW; event = terminal_wait(until))
		if (full_screen)
			show(top, true);
	return event != TERMINAL_QUIT;
}

static int watch(struct top *top, const struct top_options *options, bool full_screen, struct error *err)
{
	uint64_t wait_ns = options->interval_ns;

	for (uint64_t shown = 0; !options->count || shown < options->count;) {
		if (!pause_for(top, wait_ns, full_screen))
			break;

		int result = refresh(top, err);
		if (result < 0)
			return result;
		wait_ns = result ? options->interval_ns : RETRY_NS;
		shown += result;
		if (result)
			top_finding_refresh(&top->finding, &top->state, !full_screen);
		if (result && !full_screen)
			show(top, false);
	}
	return 0;
}

static int run_top(struct top *top, struct top_options *options, struct error *err)
{
	/* Screens that are counted are wanted afterwards, so they scroll. */
	const bool full_screen = terminal_is_usable() && !options->count;
	int result = refresh(top, err);

	if (result < 0)
		return result;
	setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
	if (full_screen)
		terminal_enter();
	else if (!options->count)
		options->count = 1;
	result = watch(top, options, full_screen, err);
	if (full_screen)
		terminal_leave();
	if (result == -ENOENT)
		say("%s", err->cause);
	return result == -ENOENT ? 0 : result;
}

int command_top(int argc, char **argv)
{
	static const struct option long_options[] = {
		HELP_OPTION, {"interval", required_argument, NULL, 'i'}, {"count", required_argument, NULL, 'c'}, {0}};
	static const struct command_syntax syntax = {help, true, long_options, take_option};
	struct top_options options = {.interval_ns = 2 * NS_PER_SECOND};
	struct top top = {.place.folder = -1};
	struct error err;
	uint32_t id = 0;
	int result = parse_arguments(&syntax, argc, argv, &id, &options, &err);

	if (result > 0)
		result = run_find(id, &top.place, &err) ?: run_top(&top, &options, &err);
	top_finding_clear(&top.finding);
	live_free(top.live);
	live_free(top.shown);
	cleanup_close(&top.place.folder);
	return result < 0 ? error_print(&err, PROGRAM) : STATUS_DONE;
}
