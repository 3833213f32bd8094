/* The ways in which an action's slow entries differ from its median ones, apart from where their time went. */
#include "postproc/analyses/tail/asides.h"

#include "postproc/analyses/tail/debug_package.h"
#include "postproc/analyses/tail/words.h"

#include <inttypes.h>
#include <strings.h>

#define FEW_SLOW_ENTRIES 5
#define MOST_CALLS_TOLD 2
#define MORE_CALLS 1.5 /* times a median entry's */

struct clauses {
	FILE *out;
	const char *before, *after;
};

__attribute__((format(printf, 2, 3))) static void add_clause(const struct clauses *clauses, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	AUTO_FREE char *text = xvformat(format, values);
	va_end(values);
	fprintf(clauses->out, "%s%s%s", clauses->before, on_one_line(text), clauses->after);
}

const char *commonest(const struct map *tallies, uint64_t *count)
{
	const struct tally *best = NULL;

	map_for_each (struct tally, tally, tallies)
		best = best && best->count >= tally->count ? best : tally;
	*count = best ? best->count : 0;
	return best ? tally_part(best, 0) : NULL;
}

static uint64_t extra_calls(const struct chain *chain, const struct cause *cause)
{
	uint64_t slow = cause_calls(chain, cause, BAND_SLOW), typical = cause_calls(chain, cause, BAND_TYPICAL);
	bool many_make_it = cause->calls && 4 * cause->calls[BAND_SLOW].made.total >= chain->stories[BAND_SLOW];

	return many_make_it && slow > 1 && (double)slow >= MORE_CALLS * (double)typical ? slow - typical : 0;
}

/* Only calls made for the entry itself count, through any number of tiers: a lock's holder makes calls of its own. */
void write_extra_calls(FILE *out, const struct tail_action *action, const char *before, const char *after)
{
	const struct chain *chain = &action->chain;
	const struct cause *most[MOST_CALLS_TOLD] = {0};

	for (const struct cause *at = cause_next(&chain->root, true); at;
	     at = cause_next(at, at->deed.kind == STEP_CALL && !extra_calls(chain, at))) {
		const struct cause *cause = extra_calls(chain, at) ? at : NULL;

		for (size_t i = 0; cause && i < MOST_CALLS_TOLD; i++) {
			const struct cause *held = most[i];

			if (!held || extra_calls(chain, cause) > extra_calls(chain, held)) {
				most[i] = cause;
				cause = held;
			}
		}
	}
	for (size_t i = 0; i < MOST_CALLS_TOLD && most[i]; i++) {
		AUTO_FREE char *party = describe_party(&most[i]->deed);
		AUTO_FREE char *site = describe_call_site(most[i]);
		uint64_t typical = cause_calls(chain, most[i], BAND_TYPICAL);
		AUTO_FREE char *against =
			tail_can_tell(action) ? xasprintf(", against a median one's %" PRIu64 ",", typical) : NULL;

		add_clause(&(struct clauses){out, before, after}, "a slow one makes %" PRIu64 " calls%s to %s%s",
			   cause_calls(chain, most[i], BAND_SLOW), against ?: "", party, site);
	}
}

static void add_statement(const struct clauses *clauses, const struct tail_action *action)
{
	const struct band *bands = action->bands;
	uint64_t count;
	const char *statement = commonest(&bands[BAND_SLOW].statements, &count);

	if (!statement || !strcasecmp(statement, action->cohort->action ?: "") || 4 * count < bands[BAND_SLOW].records)
		return;

	const struct tally *typical = tally_find(&bands[BAND_TYPICAL].statements, KEY(statement));
	AUTO_FREE char *text = describe_statement(statement);
	add_clause(clauses, "%" PRIu64 " of the %" PRIu64 " slow ones, and %.0f%% of median ones, are %s", count,
		   bands[BAND_SLOW].records,
		   typical ? 100.0 * (double)typical->count / (double)bands[BAND_TYPICAL].records : 0, text);
}

static void add_failures(const struct clauses *clauses, const struct band bands[BANDS])
{
	uint64_t count;
	const char *status = commonest(&bands[BAND_SLOW].failures, &count);
	AUTO_FREE char *how =
		status ? xasprintf(" (%s%s)", count < bands[BAND_SLOW].failed ? "mostly " : "", status) : NULL;

	if (bands[BAND_SLOW].failed)
		add_clause(clauses, "%" PRIu64 " of the %" PRIu64 " slow ones failed%s, against %.0f%% of median ones",
			   bands[BAND_SLOW].failed, bands[BAND_SLOW].records, how ?: "",
			   100.0 * (double)bands[BAND_TYPICAL].failed / (double)bands[BAND_TYPICAL].records);
}

/* Only the end of the first chain is worth a download. */
static void add_missing_symbols(const struct clauses *clauses, const lead_list *leads)
{
	const struct cause *last = NULL;

	for (size_t i = 0; i < leads->count && leads->items[i].depth == i; i++)
		last = leads->items[i].cause;
	if (!last || !last->stack || last->deed.activity || (last->deed.kind != STEP_CPU && !last->deed.place.function))
		return;

	const struct function *function = last->stack->call_site->real.function;
	if (function->named || function->module->kind != MODULE_FILE)
		return;

	AUTO_FREE char *package = debug_package_of(function->module);
	if (package)
		add_clause(clauses, "the debug package %s would name that address", package);
	else
		add_clause(clauses,
			   "to name that address, give --debug-dir the debug package or an unstripped build of %s",
			   function->module->name);
}

void write_asides(FILE *out, const struct tail_action *action, const lead_list *leads, const char *before,
		  const char *after)
{
	const struct clauses clauses = {out, before, after};
	uint64_t slow = action->bands[BAND_SLOW].records;

	add_statement(&clauses, action);
	add_failures(&clauses, action->bands);
	add_missing_symbols(&clauses, leads);
	if (slow < FEW_SLOW_ENTRIES)
		add_clause(&clauses, "this rests on only %" PRIu64 " slow %s%s", slow,
			   action->cohort->kind == ENTRY_REQUEST ? "request" : "one", slow == 1 ? "" : "s");
}
