/* Gathers the two sides of a comparison, and estimates each one's figures. */
#include "postproc/analyses/compare.h"
#include "postproc/analyses/links.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/profile.h"

/* Keyed by run and entry. */
struct open_entry {
	struct tally tally; /* counts its calls */
	uint64_t statements;
};

static void halve_batches(double *batches)
{
	for (size_t i = 0; i < MOST_BATCHES; i++)
		batches[i] = i < MOST_BATCHES / 2 ? batches[2 * i] + batches[2 * i + 1] : 0;
}

static void begin_thing(struct batches *batches)
{
	if (batches->things == 0) {
		batches->size = 1;
	} else if (batches->things == batches->size * MOST_BATCHES) {
		batches->size *= 2;
		halve_batches(batches->weights);
		for (unsigned metric = 0; metric < COMPARED_METRICS; metric++)
			halve_batches(batches->sums[metric]);
	}
	batches->things++;
}

static size_t batch_count(const struct batches *batches)
{
	return batches->things ? (batches->things - 1) / batches->size + 1 : 0;
}

static void add_to_last_batch(struct batches *batches, const uint64_t values[COMPARED_METRICS], double weight)
{
	size_t batch = batch_count(batches) - 1;

	batches->weights[batch] += weight;
	for (unsigned metric = 0; metric < COMPARED_METRICS; metric++)
		batches->sums[metric][batch] += values[metric] == TAPE_UNKNOWN ? NAN : weight * (double)values[metric];
}

static void add_entry(struct series *series, const struct run *run, const struct record_entry *entry,
		      struct open_entry calls)
{
	uint64_t values[COMPARED_METRICS] = {
		[COMPARED_CALLS] = calls.tally.count,
		[COMPARED_STATEMENTS] = calls.statements,
		[COMPARED_ERRORS] = (entry->flags & ENTRY_FAILED) != 0,
	};

	for (unsigned metric = 0; metric < COMPARED_CALLS; metric++)
		values[metric] = metric_value(metric, entry);
	series->shows_errors |= entry_shows_failure(entry);
	series->records++;
	begin_thing(&series->of_entries);
	if (!series->of_runs.things || run != series->last_run)
		begin_thing(&series->of_runs);
	series->last_run = run;
	add_to_last_batch(&series->of_entries, values, (double)entry_weight(entry));
	add_to_last_batch(&series->of_runs, values, (double)entry_weight(entry));
	histogram_add(&series->elapsed, entry->elapsed_ns, entry_weight(entry));
}

static void take_call(struct comparison *comparison, struct series *series, const struct event *event)
{
	const struct record_call *call = &event->record->call;
	const struct link *link = comparison->passes ? links_of_call(comparison->scope->links, event) : NULL;

	comparison->has_calls = true;
	if (!link || !call->entry)
		return;

	const struct callee *callee = &link->callee;
	const char *name = callee->statement ?: (callee->run ? callee->context->cohort->action : NULL) ?: link->address;
	struct open_entry *open = tally_add(&comparison->open_entries, KEY(event->run, KEY_NUMBER(call->entry)),
					    sizeof *open, (struct tally){.count = 1});

	open->statements += callee->statement != NULL;
	tally_add(&series->callees, KEY(name, callee->statement), sizeof(struct tally),
		  (struct tally){.count = call->entry_weight ?: 1});
}

static void take_entry(struct comparison *comparison, struct pair *pair, enum side side, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	struct open_entry *open = tally_find(&comparison->open_entries, KEY(event->run, KEY_NUMBER(entry->entry)));

	comparison->shows_calls[side] |= entry->link || open;
	comparison->shows_statements[side] |= entry->statement || (open && open->statements);
	if (entry->flags & ENTRY_SKEWING) {
		comparison->left_out += is_transaction(pair->cohort->kind);
	} else {
		add_entry(&pair->sides[side], event->run, entry, open ? *open : (struct open_entry){0});
		pair->tally.weight += (double)entry->cpu_ns * (double)entry_weight(entry);
	}
	if (open)
		map_remove(&comparison->open_entries, open);
}

void comparison_take(void *state, const struct event *event)
{
	struct comparison *comparison = state;
	const struct cohort *cohort = event->context->cohort;
	struct pair **pair = vec_at(&comparison->by_cohort, cohort->index);
	const enum side side = event->run->baseline ? SIDE_OLD : SIDE_NEW;

	if (comparison->passes == 1)
		return;
	if (!*pair) {
		*pair = tally_get(&comparison->pairs, KEY(KEY_NUMBER(cohort->kind), cohort->program, cohort->action),
				  sizeof **pair);
		(*pair)->cohort = cohort;
	}

	struct series *series = &(*pair)->sides[side];
	if (event->record->type == RECORD_SAMPLE) {
		tally_add(&series->stacks, KEY(event->stack), sizeof(struct tally), sample_tally(event));
		tally_merge(&series->sampled, sample_tally(event));
	} else if (event->record->type == RECORD_CALL) {
		take_call(comparison, series, event);
	} else {
		take_entry(comparison, *pair, side, event);
	}
}

static void series_clear(struct series *series)
{
	histogram_clear(&series->elapsed);
	map_clear(&series->stacks);
	map_clear(&series->callees);
	*series = (struct series){0};
}

static void drop_pair(struct comparison *comparison, struct pair *pair)
{
	for (enum side side = 0; side < SIDES; side++)
		series_clear(&pair->sides[side]);
	map_remove(&comparison->pairs, pair);
}

/* The pairs that have one action on one side only. */
struct strays {
	struct tally tally;
	struct pair *last[SIDES];
	unsigned count[SIDES];
};

/* An action that one program serves in the baseline and one other program serves now is the same action. */
static void join_renamed_programs(struct comparison *comparison)
{
	AUTO_MAP by_action = {0};

	map_for_each (struct pair, pair, &comparison->pairs) {
		enum side side = pair->sides[SIDE_OLD].records ? SIDE_OLD : SIDE_NEW;

		if (!pair->cohort->action || !pair->sides[SIDE_OLD].records == !pair->sides[SIDE_NEW].records)
			continue;
		struct strays *strays = tally_get(&by_action, KEY(KEY_NUMBER(pair->cohort->kind), pair->cohort->action),
						  sizeof *strays);
		strays->last[side] = pair;
		strays->count[side]++;
	}
	map_for_each (struct strays, strays, &by_action) {
		struct pair *old = strays->last[SIDE_OLD], *new = strays->last[SIDE_NEW];

		if (strays->count[SIDE_OLD] != 1 || strays->count[SIDE_NEW] != 1)
			continue;
		series_clear(&new->sides[SIDE_OLD]);
		new->sides[SIDE_OLD] = old->sides[SIDE_OLD];
		old->sides[SIDE_OLD] = (struct series){0};
		tally_merge(&new->tally, old->tally);
	}
}

static void forget_metric(struct series *series, unsigned metric)
{
	series->of_entries.sums[metric][0] = series->of_runs.sums[metric][0] = NAN;
}

/* A count that a tape could not hold is unknown, and not zero. */
static void forget_unseen(const struct comparison *comparison, struct pair *pair)
{
	for (enum side side = 0; side < SIDES; side++) {
		if (!comparison->shows_calls[side])
			forget_metric(&pair->sides[side], COMPARED_CALLS);
		if (!comparison->shows_statements[side])
			forget_metric(&pair->sides[side], COMPARED_STATEMENTS);
		if (!pair->sides[side].shows_errors)
			forget_metric(&pair->sides[side], COMPARED_ERRORS);
	}
}

bool comparison_end_pass(void *state)
{
	struct comparison *comparison = state;
	bool has_transactions = false;

	/* What calls went to is known after the second pass, so tapes that have any are gathered again in a third. */
	if (comparison->has_calls && ++comparison->passes < 3) {
		comparison_clear(comparison);
		*comparison = (struct comparison){
			.scope = comparison->scope, .passes = comparison->passes, .has_calls = true};
		return true;
	}
	map_for_each (struct pair, pair, &comparison->pairs)
		forget_unseen(comparison, pair);
	join_renamed_programs(comparison);
	/* Where there are transactions, their processes' totals say more of the load than of the program. */
	map_for_each (struct pair, pair, &comparison->pairs)
		has_transactions |= is_transaction(pair->cohort->kind) && pair->sides[SIDE_NEW].records;
	map_for_each (struct pair, pair, &comparison->pairs)
		if ((has_transactions && !is_transaction(pair->cohort->kind)) ||
		    (!pair->sides[SIDE_OLD].records && !pair->sides[SIDE_NEW].records))
			drop_pair(comparison, pair);
	return false;
}

void comparison_clear(void *state)
{
	struct comparison *comparison = state;

	map_for_each (struct pair, pair, &comparison->pairs)
		drop_pair(comparison, pair);
	free(comparison->by_cohort.items);
	map_clear(&comparison->open_entries);
}

static double calls_an_entry(const struct series *series, const struct tally *like)
{
	const struct tally *calls = tally_find(&series->callees, KEY(tally_part(like, 0), tally_part(like, 1)));

	return calls ? (double)calls->count / (double)series->elapsed.total : 0;
}

const char *pair_changed_callee(const struct pair *pair, bool more, bool statements_only)
{
	const struct series *high = &pair->sides[more ? SIDE_NEW : SIDE_OLD];
	const struct series *low = &pair->sides[more ? SIDE_OLD : SIDE_NEW];
	const char *name = NULL;
	double most = 0;

	map_for_each (struct tally, calls, &high->callees) {
		double change = calls_an_entry(high, calls) - calls_an_entry(low, calls);

		if (change > most && (tally_part(calls, 1) || !statements_only)) {
			most = change;
			name = tally_part(calls, 0);
		}
	}
	return name;
}

static struct estimate mean_of(const struct batches *batches, unsigned metric)
{
	return estimate_from_batches(batches->sums[metric], batches->weights, batch_count(batches));
}

/* Given enough runs, their spread shows what no single run can: how much the machine changes between them. */
struct estimate series_mean(const struct series *series, unsigned metric)
{
	struct estimate within = mean_of(&series->of_entries, metric), between = mean_of(&series->of_runs, metric);

	if (series->records < LEAST_ENTRIES_COMPARED)
		within.variance = NAN;
	return series->of_runs.things >= LEAST_RUNS_FOR_SPREAD && between.variance > within.variance ? between : within;
}

/*
 * A percentile's rank is binomial, so the values some deviations of rank either side of it show its spread. Slow
 * entries come in bursts, which ranks do not allow for: hence twice the reach that independent entries would need.
 */
struct estimate series_percentile(const struct series *series, double percent)
{
	const struct histogram *elapsed = &series->elapsed;
	double records = (double)series->records;

	if (!series->records)
		return (struct estimate){NAN, NAN, 0};

	double value = (double)histogram_percentile(elapsed, percent);
	double reach = 2 * CONFIDENCE_99 * sqrt(percent * (100 - percent) / records);
	if (series->records < LEAST_ENTRIES_COMPARED || percent + reach > 100)
		return (struct estimate){value, NAN, 0};

	double above = (double)histogram_percentile(elapsed, percent + reach) - value;
	double below = value - (double)histogram_percentile(elapsed, percent - reach);
	return (struct estimate){value, pow(fmax(above, below) / CONFIDENCE_99, 2), records - 1};
}

static struct function_pair *count_function(struct map *functions, const struct function *function, enum side side,
					    const struct tally *samples)
{
	struct function_pair *pair = tally_get(
		functions, function->named ? KEY(function->name) : KEY(NULL, function->module->name), sizeof *pair);

	pair->name = function->named ? function->name : NULL;
	pair->module = function->module;
	if (pair->counted != samples)
		tally_merge(&pair->total[side], *samples);
	pair->counted = samples;
	return pair;
}

/* A script's time is spent within its interpreter and its libraries, whose functions say nothing of what changed. */
static const struct frame *blamed_frame(const struct stack *stack)
{
	const struct frame *site = stack->call_site;

	return site->module->kind == MODULE_SCRIPT && !site->runtime ? site : stack->frame;
}

void pair_functions(const struct pair *pair, struct map *functions)
{
	for (enum side side = 0; side < SIDES; side++) {
		map_for_each (struct tally, samples, &pair->sides[side].stacks) {
			const struct stack *stack = tally_part(samples, 0);

			tally_merge(&count_function(functions, stack->frame->real.function, side, samples)->self[side],
				    *samples);
			tally_merge(&count_function(functions, blamed_frame(stack)->real.function, side, samples)
					     ->blamed[side],
				    *samples);
			for (const struct stack *at = stack->caller; at; at = at->caller)
				count_function(functions, at->frame->real.function, side, samples);
		}
	}
}

/* The share's variance is Agresti and Coull's, which does not vanish when a function has none or all of the samples. */
struct estimate series_share_of_cpu(const struct series *series, struct tally part)
{
	struct estimate cpu = series_mean(series, METRIC_cpu_ns);
	double size = (double)series->sampled.count;

	if (series->sampled.weight <= 0)
		return (struct estimate){NAN, NAN, 0};

	double share = part.weight / series->sampled.weight, adjusted = (share * size + 2) / (size + 4);
	double from_mean = pow(share, 2) * cpu.variance;
	double variance = from_mean + pow(cpu.value, 2) * adjusted * (1 - adjusted) / (size + 4);
	return (struct estimate){share * cpu.value, variance,
				 from_mean > 0 ? fmin(cpu.freedom * pow(variance / from_mean, 2), size + 4) : size + 4};
}
