/* Under each cause, states are ranked by their totals, and only then split. */
#include "postproc/analyses/tail/leads.h"

#include "postproc/analyses/tail/words.h"

#define MOST_OF_A_LEVEL 3
#define DEEPER_CAUSE_SHARE 0.15 /* for a second cause further down, or within a state */
#define LEAST_FOLLOWED_SHARE 0.05
#define WHOLE_SHARE 0.95
#define DOMINANT_SHARE 0.75  /* of a state, for one cause to stand for it */
#define SAME_SHARE 0.8	     /* a step with this much of its parent needs no figure of its own */
#define LEAST_STEP_SHARE 0.1 /* of its parent: less does not explain it */

struct choice {
	const struct scope *scope;
	enum measure measure;
	double whole;
	lead_list leads;
};

/* The causes under one parent that are in one state. */
struct group {
	enum entry_state state;
	double share;
	size_t count;
	const struct cause *top[MOST_OF_A_LEVEL];
};

static double share_of(const struct choice *choice, const struct cause *cause)
{
	return (choice->measure == MEASURE_EXCESS ? cause_excess(cause) : cause->ns[BAND_TYPICAL]) / choice->whole;
}

static void add_to_group(const struct choice *choice, struct group *group, const struct cause *cause)
{
	group->share += share_of(choice, cause);
	if (share_of(choice, cause) <= 0)
		return;
	group->count++;
	for (size_t i = 0; cause && i < MOST_OF_A_LEVEL; i++) {
		const struct cause *held = group->top[i];

		if (!held || share_of(choice, cause) > share_of(choice, held)) {
			group->top[i] = cause;
			cause = held;
		}
	}
}

static int by_share(const void *a, const void *b)
{
	const struct group *x = a, *y = b;

	return COMPARE(!x->count, !y->count) ?: COMPARE(y->share, x->share) ?: COMPARE(x->state, y->state);
}

static void add_leads_under(struct choice *choice, const struct cause *parent, unsigned depth);

static void add_lead(struct choice *choice, const struct cause *cause, unsigned depth, bool follow)
{
	*vec_add(&choice->leads) =
		(struct lead){cause, describe_cause(choice->scope, cause), depth, share_of(choice, cause), false};
	if (follow && share_of(choice, cause) >= LEAST_FOLLOWED_SHARE)
		add_leads_under(choice, cause, depth + 1);
}

static char *describe_group(const struct group *group)
{
	if (group->state == STATE_CPU)
		return xasprintf("on CPU, in %zu functions", group->count);
	return xasprintf("%s, in several ways", group->state == STATE_QUEUED ? "queued" : "waiting");
}

/* `whole` says that the group is nearly all of its parent, so that its total is no news. */
static void add_group(struct choice *choice, const struct group *group, unsigned depth, bool whole)
{
	bool split =
		!is_party(group->top[0]->deed.kind) && share_of(choice, group->top[0]) < DOMINANT_SHARE * group->share;

	if (split && (!whole || group->state == STATE_CPU))
		*vec_add(&choice->leads) = (struct lead){NULL, describe_group(group), depth++, group->share, false};
	for (size_t i = 0; i < MOST_OF_A_LEVEL && group->top[i]; i++) {
		double share = share_of(choice, group->top[i]);

		if (split && share < NOTABLE_SHARE * 2 && depth > 1)
			break;
		if (i == 0 || share >= DEEPER_CAUSE_SHARE ||
		    (split && i == 1 && share >= LEAST_STEP_SHARE * group->share))
			add_lead(choice, group->top[i], depth, i == 0 || share >= DEEPER_CAUSE_SHARE);
	}
}

/* One of a crowd is no cause. A rival was on the CPU by definition, which is news only if samples name the function. */
static bool says_nothing(const struct choice *choice, const struct cause *cause)
{
	if (is_party(cause->deed.kind))
		return share_of(choice, cause) < LEAST_STEP_SHARE * share_of(choice, cause->parent);
	return cause->parent->deed.kind == STEP_RIVAL && !cause->stack;
}

static void add_leads_under(struct choice *choice, const struct cause *parent, unsigned depth)
{
	struct group groups[STATES] = {0};
	const struct cause *largest = NULL;

	vec_for_each (child, &parent->children) {
		if (says_nothing(choice, *child))
			continue;
		groups[(*child)->deed.state].state = (*child)->deed.state;
		add_to_group(choice, &groups[(*child)->deed.state], *child);
		largest = largest && share_of(choice, largest) >= share_of(choice, *child) ? largest : *child;
	}
	sort_items(groups, STATES, sizeof *groups, by_share);
	for (size_t i = 0; i < STATES && groups[i].top[0]; i++) {
		/* A wait for a CPU only stretches work, and that work is worth naming too. */
		bool is_first = i == 0 || (i == 1 && groups[0].state == STATE_READY);
		double least = is_first ? LEAST_STEP_SHARE * share_of(choice, parent)
			       : depth	? DEEPER_CAUSE_SHARE
					: SECOND_CAUSE_SHARE;

		if (groups[i].share >= least || (depth == 0 && groups[i].top[0] == largest))
			add_group(choice, &groups[i], depth, groups[i].share >= WHOLE_SHARE * share_of(choice, parent));
	}
}

static void mark_lone_leads(lead_list *leads)
{
	vec_for_each (lead, leads) {
		const struct lead *next = lead + 1, *end = leads->items + leads->count;

		while (next < end && next->depth > lead->depth)
			next++;
		lead->alone = lead->depth && lead[-1].depth < lead->depth && (next == end || next->depth < lead->depth);
	}
}

lead_list leads_choose(const struct scope *scope, const struct chain *chain, enum measure measure)
{
	struct choice choice = {scope, measure, 1, {0}};

	choice.whole = share_of(&choice, &chain->root);
	if (choice.whole >= 1)
		add_leads_under(&choice, &chain->root, 0);
	mark_lone_leads(&choice.leads);
	return choice.leads;
}

void leads_clear(lead_list *leads)
{
	vec_for_each (lead, leads)
		free(lead->words);
	free(leads->items);
	*leads = (lead_list){0};
}

static double percent_of(const struct lead *lead)
{
	return fmin(100, 100 * lead->share);
}

/* It goes on from the lead before it, as the next link of one chain. */
static bool continues(const struct lead *lead)
{
	return lead->alone && lead[-1].cause;
}

static void write_link(FILE *out, const struct lead *lead)
{
	if (2 * lead->share < lead[-1].share)
		fputs("in part ", out);
	fputs(lead->words, out);
	if (fmin(1, lead->share) < SAME_SHARE * fmin(1, lead[-1].share))
		fprintf(out, " (%.0f%%)", percent_of(lead));
}

void leads_write_sentence(FILE *out, const lead_list *leads, const char *whole)
{
	VEC(unsigned) open = {0}; /* the depths whose leads are in brackets */

	vec_for_each (lead, leads) {
		for (; open.count && open.items[open.count - 1] > lead->depth; open.count--)
			fputc(']', out);
		if (lead == leads->items) {
			fprintf(out, "%.0f%% of %s is %s", percent_of(lead), whole, lead->words);
		} else if (lead->depth == 0) {
			fprintf(out, ", and %.0f%% %s", percent_of(lead), lead->words);
		} else if (continues(lead)) {
			fputs(lead->cause && is_party(lead->cause->deed.kind) ? ", " : ", which was ", out);
			write_link(out, lead);
		} else {
			bool first = lead[-1].depth < lead->depth;

			if (first)
				*vec_add(&open) = lead->depth;
			fprintf(out, "%s%.0f%% %s", first ? " [" : "; ", percent_of(lead), lead->words);
		}
	}
	for (; open.count; open.count--)
		fputc(']', out);
	free(open.items);
}

static bool shares_a_line(const struct lead *lead)
{
	return continues(lead) && lead->cause && is_party(lead->cause->deed.kind);
}

/* The first chain leads to the root that matters most. */
static bool is_in_first_chain(const lead_list *leads, const struct lead *lead)
{
	return lead - leads->items == lead->depth;
}

static unsigned count_lines(const lead_list *leads, double least_share)
{
	unsigned lines = 0;

	vec_for_each (lead, leads)
		lines += (lead->share >= least_share || is_in_first_chain(leads, lead)) && !shares_a_line(lead);
	return lines;
}

/* Lesser causes go first, and then the middle of the first chain. */
void leads_write_lines(FILE *out, const lead_list *leads, unsigned most)
{
	unsigned indents[2 * STORY_DEPTH + 8] = {0}, lines = 0, hidden_from = UINT32_MAX, percent = 0;
	bool elided = false, in_a_chain = false;

	while (count_lines(leads, percent / 100.0) > most && percent < 1000)
		percent = percent < 100 ? percent + 5 : 1000;

	double least = percent < 1000 ? percent / 100.0 : INFINITY;
	unsigned surplus = count_lines(leads, least) > most ? count_lines(leads, least) - most : 0;
	vec_for_each (lead, leads) {
		if (lead->depth > hidden_from || lead->depth >= ARRAY_SIZE(indents))
			continue;
		hidden_from = lead->share < least && !is_in_first_chain(leads, lead) ? lead->depth : UINT32_MAX;
		if (hidden_from != UINT32_MAX)
			continue;

		bool stays = elided || shares_a_line(lead) || (in_a_chain && continues(lead));
		indents[lead->depth] = lead->depth ? indents[lead->depth - 1] + (stays ? 0 : 4) : 0;
		in_a_chain = shares_a_line(lead) ? in_a_chain : continues(lead);
		if (shares_a_line(lead) ? elided : lines && surplus) {
			surplus -= !shares_a_line(lead);
			elided = true;
			continue;
		}
		if (shares_a_line(lead))
			fputs(", ", out);
		else
			fprintf(out, "%s%*s%s", lines++ ? "\n" : "", indents[lead->depth], "",
				elided		  ? "> ... > "
				: continues(lead) ? "> "
						  : "");
		elided = false;
		if (continues(lead))
			write_link(out, lead);
		else
			fprintf(out, "%.0f%% %s", percent_of(lead), lead->words);
	}
	if (lines)
		fputc('\n', out);
}
