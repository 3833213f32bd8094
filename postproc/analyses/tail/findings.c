/* The few things to read first, in ordinary words and on one screen. Each ends with the command that says more. */
#include "formats/base/clock.h"
#include "formats/base/shell.h"
#include "formats/text/quantity.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/tail/asides.h"
#include "postproc/analyses/tail/words.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>
#include <string.h>

#define SCREEN_LINES 36	 /* `txprof why` adds a few of its own */
#define LINE_BYTES 110	 /* text wraps a longer line, though not much sooner */
#define CLOSING_LINES 10 /* kept from the slow actions, for the findings that follow them */
#define MOST_CHAIN_LINES 8
#define MOST_NAMES 4

#define LEAST_EXCESS_NS (1.0 * NS_PER_MS)
#define LEAST_EXCESS_SHARE 0.2		/* of the median */
#define LEAST_MEDIAN_NS (5 * NS_PER_MS) /* for it to need explaining */
#define SAME_CHAIN_SHARE 0.3

struct screen {
	const struct tail *tail;
	struct rows *out;
	unsigned lines;
	struct tail_action **actions; /* by the time that their slowest 1% lost */
	size_t count;
};

/* Its text is freed when it is shown. */
struct finding {
	const char *topic;
	const struct tail_action *action;
	double lost_ns;
	const struct slow_entry *example;
	char *headline, *detail, *next, *sentence;
};

static const struct column columns[] = {
	{"topic", NULL, 0},	    {"kind", NULL, 0},
	{"program", NULL, 0},	    {"action", NULL, 0},
	{"lost_ns", NULL, 0},	    {"entry", NULL, 0},
	{"run", NULL, 0},	    {"sentence", NULL, 0},
	{"headline", "", 0},	    {"detail", "", COLUMN_LINES},
	{"next", "", COLUMN_LINES},
};

static unsigned lines_in(const char *text)
{
	unsigned lines = 0;

	while (text && *text) {
		size_t length = strcspn(text, "\n");

		lines += 1 + length / LINE_BYTES;
		text += length + (text[length] != '\0');
	}
	return lines;
}

/* Returns whether it had room, within `most` lines of the screen. */
static bool show(struct screen *screen, struct finding finding, unsigned most)
{
	finding.next = finding.next ? on_one_line(finding.next) : NULL;

	const struct cohort *cohort = finding.action ? finding.action->cohort : &(struct cohort){0};
	unsigned lines = 1 + lines_in(finding.headline) + lines_in(finding.detail) + lines_in(finding.next);
	bool fits = screen->lines + lines <= most;

	if (fits) {
		screen->lines += lines;
		ROW(screen->out, cell_text(finding.topic),
		    cell_text(finding.action ? entry_kind_name(cohort->kind) : NULL), cell_text(cohort->program),
		    cell_text(cohort->action), finding.lost_ns > 0 ? cell_signed_ns(finding.lost_ns) : cell_null(),
		    cell_nonzero_id(finding.example ? finding.example->entry : 0),
		    cell_text(finding.example ? finding.example->run->name : NULL),
		    cell_text(finding.sentence ?: finding.headline), cell_text(finding.headline),
		    cell_text(finding.detail), cell_text(finding.next));
	}
	free(finding.headline);
	free(finding.detail);
	free(finding.next);
	free(finding.sentence);
	return fits;
}

static struct short_text with_commas(uint64_t number)
{
	struct short_text digits, text = {""};
	size_t length = snprintf(digits.text, sizeof digits.text, "%" PRIu64, number), used = 0;

	for (size_t i = 0; i < length && length < 18; i++) {
		if (i && (length - i) % 3 == 0)
			text.text[used++] = ',';
		text.text[used++] = digits.text[i];
	}
	return used ? text : digits;
}

static char *name_of(const struct tail_action *action)
{
	return on_one_line(
		describe_party(&(struct deed){.program = action->cohort->program, .action = action->cohort->action}));
}

static char *command_for_entry(const struct screen *screen, const char *label, const struct slow_entry *slow)
{
	const struct scope *scope = screen->tail->scope;
	char *text;
	size_t size;

	if (!slow)
		return NULL;

	FILE *out = xopen_memstream(&text, &size);
	fprintf(out, "%s: txreport %s --request %" PRIu64, label, scope->tapes, slow->entry);
	/* An id is its own only within a run. */
	if (scope->replay->runs.count > 1 && slow->context->pid)
		fprintf(out, " --pid %" PRIu32, slow->context->pid);
	fclose(out);
	return text;
}

static char *command_for_table(const struct screen *screen, const char *label, const struct tail_action *action,
			       const char *table)
{
	char *text;
	size_t size;
	FILE *out = xopen_memstream(&text, &size);

	fprintf(out, "%s: txreport %s", label, screen->tail->scope->tapes);
	if (action->cohort->action) {
		fputs(" --action ", out);
		shell_write_word(out, action->cohort->action);
	}
	fprintf(out, " --table %s", table);
	fclose(out);
	return text;
}

static const struct slow_entry *slowest_of(const struct tail_action *action)
{
	for (size_t i = 0; i < action->slowest_count; i++)
		if (!(action->slowest[i].flags & ENTRY_SKEWING))
			return &action->slowest[i];
	return NULL;
}

static bool is_behind(const struct tail_action *action)
{
	return 2 * action->called > action->elapsed.total;
}

static void write_names(FILE *out, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count && i < MOST_NAMES; i++)
		fprintf(out, "%s%s", i == 0 ? "" : i + 1 == count ? " and " : ", ", names[i] ?: "an unknown program");
	if (count > MOST_NAMES)
		fprintf(out, " and %zu more", count - MOST_NAMES);
}

/* Programs are behind when most of their requests came from others on the tape. */
static void write_programs(FILE *out, const struct screen *screen)
{
	AUTO_MAP programs = {0};
	VEC(const char *) names[2] = {0};

	for (size_t i = 0; i < screen->count; i++) {
		const struct tail_action *action = screen->actions[i];

		tally_add(&programs, KEY(action->cohort->program), sizeof(struct tally),
			  (struct tally){.count = action->called, .weight = (double)action->elapsed.total});
	}
	map_for_each (struct tally, program, &programs)
		*vec_add(&names[2 * (double)program->count > program->weight]) = tally_part(program, 0);
	write_names(out, names[0].items, names[0].count);
	if (names[0].count && names[1].count)
		fprintf(out, ", and behind %s ", names[0].count > 1 ? "them" : "it");
	write_names(out, names[1].items, names[1].count);
	free(names[0].items);
	free(names[1].items);
}

static void show_overview(struct screen *screen)
{
	const struct tail *tail = screen->tail;
	AUTO_FREE char *doubts = doubts_explain(&tail->scope->doubts, MEASURE_ENTRIES);
	uint64_t outer[2] = {0}, all = 0; /* of other kinds, and requests */
	struct finding finding = {.topic = "overview"};
	size_t size;
	FILE *out = xopen_memstream(&finding.headline, &size);

	for (size_t i = 0; i < screen->count; i++) {
		const struct tail_action *action = screen->actions[i];
		bool is_request = action->cohort->kind == ENTRY_REQUEST;

		outer[is_request] += is_behind(action) ? 0 : action->elapsed.total - action->called;
		all += is_request ? action->elapsed.total : 0;
	}

	uint64_t count = outer[true] ?: all ?: outer[false];
	write_programs(out, screen);
	fprintf(out, "%s%s%s %s%s in %s.", screen->count ? ": " : "",
		count ? accuracy_mark(doubts_accuracy(&tail->scope->doubts, MEASURE_ENTRIES)) : "",
		count ? with_commas(count).text : "No", all || !count ? "request" : "marked or probed call",
		count == 1 ? "" : "s", format_duration((uint64_t)(scope_seconds(tail->scope) * 1e9)).text);
	if (tail->ticked_ns > 0)
		fprintf(out, " Collecting cost %.1f%% of a CPU.", 100 * tail->cost_ns / tail->ticked_ns);
	fclose(out);
	finding.detail = doubts ? xasprintf("Counts are not exact: %s.", doubts) : NULL;
	show(screen, finding, SCREEN_LINES);
}

static double lost_by(const struct tail_action *action)
{
	return tail_can_tell(action) ? action->tally.weight * action->bands[BAND_SLOW].weight : 0;
}

static bool has_a_tail(const struct tail_action *action)
{
	return tail_can_tell(action) && action->tally.weight >= LEAST_EXCESS_NS &&
	       tail_excess(action) >= LEAST_EXCESS_SHARE * action->chain.root.ns[BAND_TYPICAL];
}

static bool calls(const struct tail_action *caller, const struct tail_action *callee)
{
	const struct cause *root = &caller->chain.root;
	double through = 0;

	for (const struct cause *at = cause_next(root, true); at; at = cause_next(at, at->deed.kind == STEP_CALL))
		if (at->deed.kind == STEP_CALL && at->deed.program == callee->cohort->program &&
		    at->deed.action == callee->cohort->action)
			through += cause_excess(at);
	return through >= SAME_CHAIN_SHARE * cause_excess(root);
}

/* Its tail is a part of its caller's, which is nearer to the user. */
static bool is_told_by_a_caller(const struct screen *screen, const struct tail_action *action)
{
	for (size_t i = 0; is_behind(action) && i < screen->count && has_a_tail(screen->actions[i]); i++)
		if (screen->actions[i] != action && calls(screen->actions[i], action) &&
		    !calls(action, screen->actions[i]))
			return true;
	return false;
}

/* The end of the first chain, if that names something: a function, a program or an activity. */
static const struct cause *root_of(const struct screen *screen, const struct tail_action *action)
{
	AUTO_LEADS leads = leads_choose(screen->tail->scope, &action->chain, MEASURE_EXCESS);
	const struct lead *last = NULL;

	for (size_t i = 0; i < leads.count && leads.items[i].depth == i; i++)
		last = &leads.items[i];
	if (!last || last->share < 0.5 || !last->cause)
		return NULL;

	const struct deed *deed = &last->cause->deed;
	return deed->place.function || deed->program || deed->address || deed->kind == STEP_PAUSE ||
			       deed->kind == STEP_THROTTLED
		       ? last->cause
		       : NULL;
}

static bool is_same_root(const struct cause *a, const struct cause *b)
{
	const struct deed *x = a ? &a->deed : NULL, *y = b ? &b->deed : NULL;

	return x && y && x->kind == y->kind && !memcmp(&x->place, &y->place, sizeof x->place) &&
	       x->program == y->program && x->action == y->action && x->address == y->address &&
	       x->cgroup == y->cgroup && x->activity == y->activity;
}

/* An action with a tail of its own. */
struct sufferer {
	const struct tail_action *action;
	const struct cause *root;
	bool told;
};

static void write_fellows(FILE *out, struct sufferer *first, const struct sufferer *end)
{
	VEC(char *) names = {0};

	for (struct sufferer *other = first + 1; other < end; other++) {
		if (other->told || !is_same_root(first->root, other->root))
			continue;
		other->told = true;
		*vec_add(&names) = name_of(other->action);
	}
	if (names.count) {
		fputs("the same cause slows ", out);
		write_names(out, (const char *const *)names.items, names.count);
		fputc('\n', out);
	}
	vec_for_each (name, &names)
		free(*name);
	free(names.items);
}

static bool show_tail(struct screen *screen, struct sufferer *sufferer, const struct sufferer *end, unsigned most)
{
	const struct tail_action *action = sufferer->action;
	AUTO_LEADS leads = leads_choose(screen->tail->scope, &action->chain, MEASURE_EXCESS);
	AUTO_FREE char *name = name_of(action);
	struct finding finding = {
		.topic = "slow",
		.action = action,
		.lost_ns = lost_by(action),
		.example = slowest_of(action),
		.headline = xasprintf("%s: p99 %s, median %s. The slowest 1%% take %s longer, and that is:", name,
				      format_duration(histogram_percentile(&action->elapsed, 99)).text,
				      format_duration(histogram_percentile(&action->elapsed, 50)).text,
				      format_duration((uint64_t)tail_excess(action)).text),
		.next = command_for_entry(screen, "the slowest", slowest_of(action)),
		.sentence = tail_describe_action(screen->tail, action),
	};
	size_t size;
	FILE *out = xopen_memstream(&finding.detail, &size);

	leads_write_lines(out, &leads, MOST_CHAIN_LINES);
	write_asides(out, action, &leads, "", "\n");
	write_fellows(out, sufferer, end);
	fclose(out);
	return show(screen, finding, most);
}

static void show_tails(struct screen *screen)
{
	VEC(struct sufferer) sufferers = {0};
	size_t shown = 0, untold = 0;

	for (size_t i = 0; i < screen->count && has_a_tail(screen->actions[i]); i++)
		if (!is_told_by_a_caller(screen, screen->actions[i]))
			*vec_add(&sufferers) =
				(struct sufferer){screen->actions[i], root_of(screen, screen->actions[i]), false};
	vec_for_each (sufferer, &sufferers) {
		unsigned most = shown ? SCREEN_LINES - CLOSING_LINES : SCREEN_LINES;

		if (!sufferer->told && !untold && show_tail(screen, sufferer, sufferers.items + sufferers.count, most))
			shown++;
		else
			untold += !sufferer->told;
	}
	if (untold)
		show(screen,
		     (struct finding){.topic = "advice",
				      .headline = xasprintf("%zu more %s a slow tail: txreport %s --table tail.summary",
							    untold, untold == 1 ? "action has" : "actions have",
							    screen->tail->scope->tapes)},
		     SCREEN_LINES);
	free(sufferers.items);
}

static const struct tail_action *greatest(const struct screen *screen, double (*size_of)(const struct tail_action *))
{
	const struct tail_action *best = NULL;

	for (size_t i = 0; i < screen->count; i++)
		if (size_of(screen->actions[i]) > (best ? size_of(best) : 0))
			best = screen->actions[i];
	return best;
}

static double cpu_of(const struct tail_action *action)
{
	return action->cpu_ns;
}

static double failures_of(const struct tail_action *action)
{
	return (double)action->failed * (is_behind(action) ? 0.5 : 1);
}

static double longest_of(const struct tail_action *action)
{
	return slowest_of(action) ? (double)slowest_of(action)->elapsed_ns * (is_behind(action) ? 0.5 : 1) : 0;
}

static double records_of(const struct tail_action *action)
{
	return (double)action->tally.count;
}

static double usual_time_of(const struct tail_action *action)
{
	bool is_slow = tail_can_tell(action) && histogram_percentile(&action->elapsed, 50) >= LEAST_MEDIAN_NS;

	return is_slow && !is_behind(action) ? action->elapsed.sum : 0;
}

/* An action that is always slow has no tail. */
static void show_usual_time(struct screen *screen)
{
	const struct tail_action *action = greatest(screen, usual_time_of);

	if (!action)
		return;

	AUTO_LEADS leads = leads_choose(screen->tail->scope, &action->chain, MEASURE_MEDIAN);
	AUTO_FREE char *name = name_of(action);
	struct finding finding = {
		.topic = "median",
		.action = action,
		.headline = xasprintf("%s takes the most time in all. A median one takes %s, and that is:", name,
				      format_duration(histogram_percentile(&action->elapsed, 50)).text),
		.next = command_for_table(screen, "each step", action, "tail.chains"),
	};
	size_t size;
	FILE *out = xopen_memstream(&finding.detail, &size);

	leads_write_lines(out, &leads, MOST_CHAIN_LINES / 2 + 1);
	fclose(out);
	show(screen, finding, SCREEN_LINES - 3);
}

static void show_failures(struct screen *screen)
{
	const struct tail_action *action = greatest(screen, failures_of);
	size_t others = 0;
	uint64_t count;

	if (!action)
		return;
	for (size_t i = 0; i < screen->count; i++)
		others += screen->actions[i] != action && screen->actions[i]->failed;

	const char *status = commonest(&action->failures, &count);
	AUTO_FREE char *name = name_of(action);
	AUTO_FREE char *how =
		status ? xasprintf(", %swith status %s", count < action->failed ? "mostly " : "", status) : NULL;
	AUTO_FREE char *more =
		others ? xasprintf(" So did some of %zu other action%s.", others, others == 1 ? "" : "s") : NULL;
	show(screen,
	     (struct finding){.topic = "errors",
			      .action = action,
			      .example = &action->slowest_failure,
			      .headline = xasprintf("%s: %s of %s failed%s.%s", name, with_commas(action->failed).text,
						    with_commas(action->elapsed.total).text, how ?: "", more ?: ""),
			      .next = command_for_entry(screen, "the slowest failure", &action->slowest_failure)},
	     SCREEN_LINES);
}

static void show_cpu(struct screen *screen)
{
	const struct tail_action *action = greatest(screen, cpu_of);
	double all = 0;

	if (!action)
		return;
	for (size_t i = 0; i < screen->count; i++)
		all += screen->actions[i]->cohort->kind == action->cohort->kind ? screen->actions[i]->cpu_ns : 0;

	AUTO_FREE char *name = name_of(action);
	bool sampled = replay_collected(screen->tail->scope->replay, "ei");
	show(screen,
	     (struct finding){.topic = "cpu",
			      .action = action,
			      .headline = xasprintf(
				      "%s uses the most CPU: %s each and %s in all, which is %.0f%% of the %ss' CPU.",
				      name,
				      format_duration((uint64_t)(action->cpu_ns / (double)action->elapsed.total)).text,
				      format_duration((uint64_t)action->cpu_ns).text, 100 * action->cpu_ns / all,
				      entry_kind_name(action->cohort->kind)),
			      .next = command_for_table(screen, sampled ? "its functions" : "its figures", action,
							sampled ? "ei.functions --top 20" : "rc.detail")},
	     SCREEN_LINES);
}

/* Says why there is no slow action to show, and what to do about it. */
static void show_advice(struct screen *screen)
{
	const struct tail_action *busiest = greatest(screen, records_of), *longest = greatest(screen, longest_of);
	struct finding finding = {.topic = "advice", .example = longest ? slowest_of(longest) : NULL};

	if (!busiest) {
		finding.headline = xstrdup("There was no traffic to explain. Send some while txprof collects, or "
					   "collect for longer with -t.");
		finding.next = xstrdup(
			"if there was some, the selection missed its server; this lists those that listen: txprof why");
	} else if (!tail_can_tell(busiest)) {
		finding.headline = xasprintf("That is too little traffic to tell slow requests from the rest: it takes "
					     "%d of one action, and the "
					     "busiest had %" PRIu64 ". Collect for longer with -t, or under more load.",
					     TAIL_LEAST_ENTRIES, busiest->tally.count);
	} else {
		finding.headline = xasprintf(
			"No action has a slow tail: the slowest 1%% of each are within %s, or %.0f%%, of its median.",
			format_duration((uint64_t)LEAST_EXCESS_NS).text, 100 * LEAST_EXCESS_SHARE);
	}
	if (finding.example) {
		AUTO_FREE char *name = name_of(longest);
		AUTO_FREE char *label =
			xasprintf("the slowest was %s, at %s", name, format_duration(finding.example->elapsed_ns).text);

		free(finding.next);
		finding.next = command_for_entry(screen, label, finding.example);
	}
	show(screen, finding, SCREEN_LINES);
}

static int by_lost_time(const void *a, const void *b)
{
	const struct tail_action *x = *(struct tail_action *const *)a, *y = *(struct tail_action *const *)b;

	return COMPARE(has_a_tail(y), has_a_tail(x)) ?: COMPARE(lost_by(y), lost_by(x)) ?: COMPARE(x->tally.order, y->tally.order);
}

static void finding_rows(void *state, struct rows *out)
{
	const struct tail *tail = state;
	AUTO_FREE void **actions = map_sorted(&tail->actions, by_lost_time);
	struct screen screen = {tail, out, 0, (struct tail_action **)actions, map_count(&tail->actions)};

	show_overview(&screen);
	if (screen.count && has_a_tail(screen.actions[0]))
		show_tails(&screen);
	else
		show_advice(&screen);
	show_failures(&screen);
	show_usual_time(&screen);
	show_cpu(&screen);
}

static const struct table tables[] = {
	{
		.name = "findings",
		.title = "FINDINGS",
		TABLE_COLUMNS(columns),
		.brief_rows = SCREEN_LINES,
		.plain = true,
		.rows = finding_rows,
	},
};

const struct analysis findings_report = {.collected_by = "rc", .state_of = &tail_report, ANALYSIS_TABLES(tables)};
