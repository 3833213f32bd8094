/* The one screen that findings must fit on, and the pieces that they are worded from. */
#pragma once

#include "formats/base/clock.h"
#include "postproc/analyses/tail/tail.h"

#define SCREEN_LINES 36 /* `txprof why` adds a few of its own */

/* A tail that is shorter than either is no finding. */
#define LEAST_EXCESS_NS (1.0 * NS_PER_MS)
#define LEAST_EXCESS_SHARE 0.2 /* of the median */

struct screen {
	const struct tail *tail;
	struct rows *out;
	unsigned lines;
	struct tail_action **actions; /* by the time that their slowest 1% lost */
	size_t count;
};

/* Its text is freed when it is shown or cleared. */
struct finding {
	const char *topic;
	const struct tail_action *action;
	double lost_ns;
	const struct slow_entry *example;
	char *headline, *detail, *next, *sentence;
};

static const struct column finding_columns[] = {
	{"topic", NULL, 0},	    {"kind", NULL, 0},
	{"program", NULL, 0},	    {"action", NULL, 0},
	{"lost_ns", NULL, 0},	    {"entry", NULL, 0},
	{"run", NULL, 0},	    {"sentence", NULL, 0},
	{"headline", "", 0},	    {"detail", "", COLUMN_LINES},
	{"next", "", COLUMN_LINES},
};

/* With the blank one before it. */
unsigned finding_lines(const struct finding *finding);
void finding_clear(struct finding *finding);

/* Adds its row and returns true, if the screen then has no more than `most` lines. */
bool screen_show(struct screen *screen, struct finding finding, unsigned most);

/* The caller frees these. A command follows its label, and is NULL for no entry. */
char *name_of_action(const struct tail_action *action);
char *command_for_entry(const struct screen *screen, const char *label, const struct slow_entry *slow);
char *command_for_table(const struct screen *screen, const char *label, const struct tail_action *action,
			const char *table);

/* "a, b and c", cut to a few. */
void write_names(FILE *out, const char *const *names, size_t count);

/* Of those that are not marked; NULL if there is none. */
const struct slow_entry *slowest_of(const struct tail_action *action);

/* Whether most of its requests came from others on the tapes. */
bool is_behind(const struct tail_action *action);

/* In slow_actions.c. */
double lost_by(const struct tail_action *action);
bool has_a_tail(const struct tail_action *action);
void show_tails(struct screen *screen);
