/* The findings for actions with a slow tail. Each chain is told once, from the action that is nearest to the user. */
#include "formats/text/quantity.h"
#include "postproc/analyses/tail/asides.h"
#include "postproc/analyses/tail/screen.h"

#include <string.h>

#define CLOSING_LINES 10 /* kept for the findings that follow */
#define SAME_CHAIN_SHARE 0.3

double lost_by(const struct tail_action *action)
{
	return tail_can_tell(action) ? action->tally.weight * action->bands[BAND_SLOW].weight : 0;
}

bool has_a_tail(const struct tail_action *action)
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
		*vec_add(&names) = name_of_action(other->action);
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
	AUTO_FREE char *name = name_of_action(action);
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
	if (screen_show(screen, finding, most))
		return true;
	for (struct sufferer *other = sufferer + 1; other < end; other++)
		other->told &= !is_same_root(sufferer->root, other->root);
	return false;
}

void show_tails(struct screen *screen)
{
	VEC(struct sufferer) sufferers = {0};
	size_t untold = 0;
	bool has_room = true;

	for (size_t i = 0; i < screen->count && has_a_tail(screen->actions[i]); i++)
		if (!is_told_by_a_caller(screen, screen->actions[i]))
			*vec_add(&sufferers) =
				(struct sufferer){screen->actions[i], root_of(screen, screen->actions[i]), false};
	vec_for_each (sufferer, &sufferers) {
		/* Users see its time only within their own requests, where this much is lost among the rest. */
		bool is_minor = is_behind(sufferer->action) &&
				lost_by(sufferer->action) < SAME_CHAIN_SHARE * lost_by(sufferers.items->action);

		if (sufferer->told)
			continue;
		if (has_room && !is_minor)
			has_room = show_tail(screen, sufferer, sufferers.items + sufferers.count,
					     sufferer == sufferers.items ? SCREEN_LINES : SCREEN_LINES - CLOSING_LINES);
		untold += !has_room || is_minor;
	}
	if (untold)
		screen_show(screen,
			    (struct finding){
				    .topic = "advice",
				    .headline = xasprintf("%zu more %s a slow tail: txreport %s --table tail.summary",
							  untold, untold == 1 ? "action has" : "actions have",
							  screen->tail->scope->tapes)},
			    SCREEN_LINES);
	free(sufferers.items);
}
