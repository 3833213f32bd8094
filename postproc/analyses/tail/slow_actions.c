/* The findings for actions with a slow tail. Each chain is told once, from the action that is nearest to the user. */
#include "formats/text/quantity.h"
#include "postproc/analyses/tail/asides.h"
#include "postproc/analyses/tail/screen.h"

#include <inttypes.h>
#include <string.h>

#define CLOSING_LINES 7 /* kept for the findings that follow */
#define MOST_SHOWN 6
#define SAME_CHAIN_SHARE 0.3
#define FAST_ENOUGH_NS (5 * NS_PER_MS) /* stands for the median of a rare action that is always long */

double lost_by(const struct tail_action *action)
{
	const struct band *slow = &action->bands[BAND_SLOW];

	if (is_rare_and_long(action))
		return slow->elapsed_ns -
		       slow->weight * fmin((double)histogram_percentile(&action->elapsed, 50), FAST_ENOUGH_NS);
	return action->tally.weight * slow->weight;
}

bool has_a_tail(const struct tail_action *action)
{
	if (is_rare_and_long(action))
		return action->bands[BAND_SLOW].picked > 0;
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
	const struct sufferer *leader; /* the first with that root, which may be itself */
	bool is_minor;
};

typedef VEC(struct sufferer) sufferer_list;

/* Of two actions with one root, the user's own has the more to tell, and then the one that is further from that root.
 */
static bool tells_more(const struct sufferer *a, const struct sufferer *b)
{
	return (COMPARE(is_behind(b->action), is_behind(a->action)) ?: COMPARE(a->root->depth, b->root->depth)) > 0;
}

static void put_tellers_first(sufferer_list *all)
{
	vec_for_each (first, all) {
		for (struct sufferer *later = first + 1; later < all->items + all->count; later++) {
			const struct sufferer held = *first;

			if (is_same_root(first->root, later->root) && tells_more(later, first)) {
				*first = *later;
				*later = held;
			}
		}
	}
}

static sufferer_list find_sufferers(const struct screen *screen)
{
	sufferer_list all = {0};

	for (size_t i = 0; i < screen->count && has_a_tail(screen->actions[i]); i++)
		if (!is_told_by_a_caller(screen, screen->actions[i]))
			*vec_add(&all) = (struct sufferer){.action = screen->actions[i],
							   .root = root_of(screen, screen->actions[i])};
	put_tellers_first(&all);
	vec_for_each (sufferer, &all) {
		sufferer->leader = all.items;
		while (sufferer->leader < sufferer && !is_same_root(sufferer->leader->root, sufferer->root))
			sufferer->leader++;
		/* Users see its time only within their own requests, where this much is lost among the rest. */
		sufferer->is_minor = is_behind(sufferer->action) &&
				     lost_by(sufferer->action) < SAME_CHAIN_SHARE * lost_by(all.items->action);
	}
	return all;
}

/* Names those that `leader` leads; or with NULL, those whose leader is not shown. Writes nothing if there are none. */
static void write_sufferers(FILE *out, const char *before, const sufferer_list *all, const struct sufferer *leader,
			    const struct sufferer *first_unshown)
{
	VEC(char *) names = {0};

	vec_for_each (other, all)
		if (leader ? other->leader == leader && other != leader
			   : other->leader >= first_unshown || other->leader->is_minor)
			*vec_add(&names) = name_of_action(other->action);
	if (names.count) {
		fputs(before, out);
		write_names(out, (const char *const *)names.items, names.count);
	}
	vec_for_each (name, &names)
		free(*name);
	free(names.items);
}

static char *headline_of(const struct tail_action *action)
{
	const struct band *slow = &action->bands[BAND_SLOW];
	AUTO_FREE char *name = name_of_action(action);
	const struct short_text median = format_duration(histogram_percentile(&action->elapsed, 50));
	const struct short_text excess = format_duration((uint64_t)fmin(tail_excess(action), 0x1p63));

	if (tail_can_tell(action))
		return xasprintf("%s: p99 %s, median %s. The slowest 1%% take %s longer:", name,
				 format_duration(histogram_percentile(&action->elapsed, 99)).text, median.text,
				 excess.text);
	if (action->tally.count == 1)
		return xasprintf("%s: there was only one, and it took %s:", name, excess.text);
	if (slow->records == action->tally.count)
		return xasprintf("%s: all %" PRIu64 " were slow, at %s on average:", name, slow->records, excess.text);
	return xasprintf("%s: median %s, but %" PRIu64 " of %" PRIu64 " took %s%s:", name, median.text, slow->records,
			 action->tally.count, excess.text, slow->records > 1 ? " on average" : "");
}

static struct finding draft_tail(const struct screen *screen, const sufferer_list *all, const struct sufferer *sufferer,
				 unsigned chain_lines)
{
	const struct tail_action *action = sufferer->action;
	AUTO_LEADS leads = leads_choose(screen->tail->scope, &action->chain, MEASURE_EXCESS);
	struct finding finding = {
		.topic = "slow",
		.action = action,
		.lost_ns = lost_by(action),
		.example = slowest_of(action),
		.headline = headline_of(action),
		.next = command_for_entry(screen, "the slowest", slowest_of(action)),
	};
	size_t size;
	FILE *out = xopen_memstream(&finding.detail, &size);

	write_extra_calls(out, action, "", "\n");
	leads_write_lines(out, &leads, chain_lines);
	if (tail_can_tell(action))
		write_asides(out, action, &leads, "", "\n");
	write_sufferers(out, "the same cause slows ", all, sufferer, NULL);
	fclose(out);
	return finding;
}

static char *sentence_of(const struct screen *screen, const struct tail_action *action)
{
	if (tail_can_tell(action))
		return tail_describe_action(screen->tail, action);

	AUTO_LEADS leads = leads_choose(screen->tail->scope, &action->chain, MEASURE_EXCESS);
	AUTO_FREE char *headline = headline_of(action);
	char *text;
	size_t size;
	FILE *out = xopen_memstream(&text, &size);

	fprintf(out, "%s ", headline);
	leads_write_sentence(out, &leads, "that");
	fclose(out);
	return text;
}

static bool leads_a_finding(const struct sufferer *sufferer)
{
	return sufferer->leader == sufferer && !sufferer->is_minor;
}

/* The first sufferer that has no room, if chains get that many lines; the end of the list if all have. */
static const struct sufferer *first_without_room(const struct screen *screen, const sufferer_list *all,
						 unsigned chain_lines)
{
	unsigned lines = screen->lines, shown = 0;

	vec_for_each (sufferer, all) {
		if (!leads_a_finding(sufferer))
			continue;

		struct finding finding = draft_tail(screen, all, sufferer, chain_lines);
		lines += finding_lines(&finding);
		finding_clear(&finding);
		if (shown++ == MOST_SHOWN || (lines > SCREEN_LINES - CLOSING_LINES && shown > 1) ||
		    lines > SCREEN_LINES)
			return sufferer;
	}
	return all->items + all->count;
}

static void show_the_rest(struct screen *screen, const sufferer_list *all, const struct sufferer *first_unshown)
{
	struct finding finding = {.topic = "advice"};
	size_t size;
	FILE *out = xopen_memstream(&finding.headline, &size);

	write_sufferers(out, "These are slow at times too: ", all, NULL, first_unshown);
	fclose(out);
	finding.next = xasprintf("their causes and their slowest: txreport %s --table tail.summary,tail.slowest",
				 screen->tail->scope->tapes);
	screen_show(screen, finding, size ? SCREEN_LINES : 0);
}

/* Chains are shortened for as long as that makes room for another action. */
void show_tails(struct screen *screen)
{
	static const unsigned lengths[] = {8, 6, 4, 3, 2};
	sufferer_list all = find_sufferers(screen);
	const struct sufferer *end =
		all.count ? first_without_room(screen, &all, lengths[ARRAY_SIZE(lengths) - 1]) : NULL;
	size_t choice = 0;

	while (all.count && choice + 1 < ARRAY_SIZE(lengths) && first_without_room(screen, &all, lengths[choice]) < end)
		choice++;
	for (const struct sufferer *sufferer = all.items; sufferer != end; sufferer++) {
		if (!leads_a_finding(sufferer))
			continue;

		struct finding finding = draft_tail(screen, &all, sufferer, lengths[choice]);
		finding.sentence = sentence_of(screen, sufferer->action);
		screen_show(screen, finding, SCREEN_LINES);
	}
	show_the_rest(screen, &all, end);
	free(all.items);
}
