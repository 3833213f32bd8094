/* The few things to read first, in ordinary words and on one screen. Each ends with the command that says more. */
#include "formats/text/quantity.h"
#include "postproc/analyses/tail/asides.h"
#include "postproc/analyses/tail/screen.h"
#include "postproc/analyses/tail/words.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>

#define MEDIAN_CHAIN_LINES 4
#define HOTTEST_NAMED 2
#define LEAST_SAMPLES 20
#define LEAST_MEDIAN_NS (5 * NS_PER_MS) /* for it to need explaining */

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

/* Programs are behind when a tenth of their requests came from others on the tape. */
static void write_programs(FILE *out, const struct screen *screen)
{
	struct program {
		struct tally tally; /* weighs its entries' time, so that a caller comes before its callee */
		uint64_t called;
	};
	AUTO_MAP programs = {0};
	VEC(const char *) names[2] = {0};

	for (size_t i = 0; i < screen->count; i++) {
		const struct tail_action *action = screen->actions[i];
		struct program *program =
			tally_add(&programs, KEY(action->cohort->program), sizeof *program,
				  (struct tally){.count = action->elapsed.total, .weight = action->elapsed.sum});

		program->called += action->called;
	}

	AUTO_FREE void **ranked = tally_ranked(&programs);
	ranked_for_each (struct program, program, ranked)
		*vec_add(&names[10 * program->called > program->tally.count]) = tally_part(program, 0);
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
		fprintf(out, " Collecting cost %.1f%% of a CPU.", 100 * fmax(0, tail->cost_ns) / tail->ticked_ns);
	fclose(out);
	finding.detail = doubts ? xasprintf("Counts are not exact: %s.", doubts) : NULL;
	screen_show(screen, finding, SCREEN_LINES);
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
	return (double)action->failed * (is_behind(action) ? 0.25 : 1);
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
static void show_usual_time(struct screen *screen, const struct tail_action *action)
{
	AUTO_LEADS leads = leads_choose(screen->tail->scope, &action->chain, MEASURE_MEDIAN);
	AUTO_FREE char *name = name_of_action(action);
	struct finding finding = {
		.topic = "median",
		.action = action,
		.headline = xasprintf("%s takes the most time in all. A median one takes %s:", name,
				      format_duration(histogram_percentile(&action->elapsed, 50)).text),
		.next = command_for_table(screen, "each step", action, "tail.chains"),
	};
	size_t size;
	FILE *out = xopen_memstream(&finding.detail, &size);

	leads_write_lines(out, &leads, MEDIAN_CHAIN_LINES);
	fclose(out);
	screen_show(screen, finding, SCREEN_LINES - 4);
}

/* Names the deepest request that failed under the action's slowest failure; NULL if none did. */
static char *describe_first_failure(const struct screen *screen, const struct slow_entry *failure)
{
	const struct evidence *evidence = &screen->tail->evidence;
	const struct job *deepest = NULL, *job = evidence_job(evidence, failure->run, failure->entry);

	for (unsigned depth = 0; job && depth < STORY_DEPTH; depth++) {
		const struct job *failed = NULL;

		vec_for_each (call, &job->calls) {
			const struct callee *callee = &call->link->callee;
			const struct job *called =
				callee->run ? evidence_job(evidence, callee->run, callee->entry) : NULL;

			failed = failed ?: called && (called->flags & ENTRY_FAILED) ? called : NULL;
		}
		deepest = failed ?: deepest;
		job = failed;
	}
	if (!deepest)
		return NULL;

	const struct cohort *cohort = deepest->fact.context->cohort;
	AUTO_FREE char *party = describe_party(
		&(struct deed){.program = cohort->program, .action = cohort->action, .statement = deepest->statement});
	return on_one_line(xasprintf("under the slowest of those, %s failed%s%s", party,
				     deepest->status ? " with status " : "", deepest->status ?: ""));
}

static void show_failures(struct screen *screen)
{
	const struct tail_action *action = greatest(screen, failures_of);
	size_t others = 0;
	uint64_t count;

	if (!action)
		return;
	for (size_t i = 0; i < screen->count; i++)
		others += screen->actions[i] != action && screen->actions[i]->failed && !is_behind(screen->actions[i]);

	const char *status = commonest(&action->failures, &count);
	AUTO_FREE char *name = name_of_action(action);
	AUTO_FREE char *how =
		status ? xasprintf(", %swith status %s", count < action->failed ? "mostly " : "", status) : NULL;
	AUTO_FREE char *more =
		others ? xasprintf(" So did some of %zu other action%s.", others, others == 1 ? "" : "s") : NULL;
	screen_show(screen,
		    (struct finding){
			    .topic = "errors",
			    .detail = describe_first_failure(screen, &action->slowest_failure),
			    .action = action,
			    .example = &action->slowest_failure,
			    .headline = xasprintf("%s: %s of %s failed%s.%s", name, with_commas(action->failed).text,
						  with_commas(action->elapsed.total).text, how ?: "", more ?: ""),
			    .next = command_for_entry(screen, "the slowest failure", &action->slowest_failure)},
		    SCREEN_LINES);
}

/* "about 40% in price, and 9% in parse", or NULL with too few samples. */
static char *describe_hottest(const struct tail_action *action)
{
	AUTO_FREE void **ranked = tally_ranked(&action->functions);
	struct tally all = {0};
	char *text;
	size_t size;

	ranked_for_each (struct tally, function, ranked)
		tally_merge(&all, *function);
	if (all.count < LEAST_SAMPLES || all.weight <= 0)
		return NULL;

	FILE *out = xopen_memstream(&text, &size);
	for (size_t i = 0; i < HOTTEST_NAMED && ranked[i]; i++) {
		const struct tally *function = ranked[i];

		fprintf(out, "%s%.0f%% in %s", i ? ", and " : "about ", 100 * function->weight / all.weight,
			(const char *)tally_part(function, 0));
	}
	fclose(out);
	return on_one_line(text);
}

static void show_cpu(struct screen *screen)
{
	const struct tail_action *action = greatest(screen, cpu_of);
	double all = 0;

	if (!action)
		return;
	for (size_t i = 0; i < screen->count; i++)
		all += screen->actions[i]->cohort->kind == action->cohort->kind ? screen->actions[i]->cpu_ns : 0;

	AUTO_FREE char *name = name_of_action(action);
	bool sampled = replay_collected(screen->tail->scope->replay, "ei");
	screen_show(
		screen,
		(struct finding){
			.topic = "cpu",
			.detail = describe_hottest(action),
			.action = action,
			.headline = xasprintf(
				"%s uses the most CPU: %s each and %s in all, which is %.0f%% of the %ss' CPU.", name,
				format_duration((uint64_t)(action->cpu_ns / (double)action->elapsed.total)).text,
				format_duration((uint64_t)action->cpu_ns).text, 100 * action->cpu_ns / all,
				entry_kind_name(action->cohort->kind)),
			.next = command_for_table(screen, sampled ? "its functions" : "its figures", action,
						  sampled ? "ei.functions --top 20" : "rc.detail")},
		SCREEN_LINES);
}

/* Says why there is no slowest 1% to show, and what to do about it. */
static void show_advice(struct screen *screen, bool has_tails)
{
	const struct tail_action *busiest = greatest(screen, records_of), *longest = greatest(screen, longest_of);
	struct finding finding = {.topic = "advice", .example = longest && !has_tails ? slowest_of(longest) : NULL};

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
		AUTO_FREE char *name = name_of_action(longest);
		AUTO_FREE char *label =
			xasprintf("the slowest was %s, at %s", name, format_duration(finding.example->elapsed_ns).text);

		free(finding.next);
		finding.next = command_for_entry(screen, label, finding.example);
	}
	screen_show(screen, finding, SCREEN_LINES);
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
	bool has_tails = screen.count && has_a_tail(screen.actions[0]);
	const struct tail_action *busiest = greatest(&screen, records_of), *usual = greatest(&screen, usual_time_of);
	/* An action whose every entry is slower than the worst tail matters more than that. */
	bool usual_first = usual && (!has_tails ||
				     usual->chain.root.ns[BAND_TYPICAL] > screen.actions[0]->chain.root.ns[BAND_SLOW]);

	show_overview(&screen);
	if (!has_tails || !busiest || !tail_can_tell(busiest))
		show_advice(&screen, has_tails);
	if (usual_first)
		show_usual_time(&screen, usual);
	if (has_tails)
		show_tails(&screen);
	show_failures(&screen);
	if (usual && !usual_first)
		show_usual_time(&screen, usual);
	show_cpu(&screen);
}

static const struct table tables[] = {
	{
		.name = "findings",
		.title = "FINDINGS",
		TABLE_COLUMNS(finding_columns),
		.brief_rows = SCREEN_LINES,
		.plain = true,
		.rows = finding_rows,
	},
};

const struct analysis findings_report = {.collected_by = "rc", .state_of = &tail_report, ANALYSIS_TABLES(tables)};
