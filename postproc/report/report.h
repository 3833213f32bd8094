/* One report in the making: it hands selected events to its analyses, and then their tables to its format. */
#pragma once

#include "postproc/replay/replay.h"
#include "postproc/report/request.h"

struct report;

/* Chooses the tables, or says why the tapes cannot give them. Both arguments must outlive the report. */
int report_new(const struct request *request, const struct replay *replay, struct report **out, struct error *err);

/* Begins writing to `out`, which stays the caller's. */
void report_begin(struct report *report, FILE *out);

/* The types of record that it needs from the next pass; 0 once it has written every table. */
uint64_t report_needs(const struct report *report);

/* Those of them that it does more with than count. */
uint64_t report_heeds(const struct report *report);

/* Whether it writes rows during the next pass. */
bool report_is_streaming(const struct report *report);

/* Takes some events of a pass, all of one type. It sets `selected`. */
void report_take(struct report *report, struct event *events, size_t count);

/* Ends a pass, and writes all the tables that it can without another. */
void report_end_pass(struct report *report);

/* Lets the format finish, once no pass is needed. */
int report_finish(struct report *report, struct error *err);

const struct scope *report_scope(const struct report *report);

/* By --fail-over; fine if there is none. */
enum outcome report_judge(const struct report *report);

/* The records that the collector lost, if none of the report's tables tells of them; else 0. */
uint64_t report_untold_losses(const struct report *report);

void report_free(struct report *report);
DEFINE_AUTO(report)
