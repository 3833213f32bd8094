/* What the probes add to each event, for the tables whose times include it. */
#pragma once

#include "postproc/analyses/analysis.h"

/* By enum probe_kind. Empty when zeroed. */
struct calibration {
	double events[PROBE_KINDS], added_ns[PROBE_KINDS];
};

/* Returns false for an event of another type. */
bool calibration_take(struct calibration *calibration, const struct event *event);

/* Not a number where the tape does not say. */
static inline double calibration_each_ns(const struct calibration *calibration, enum probe_kind probe)
{
	return calibration->events[probe] > 0 ? calibration->added_ns[probe] / calibration->events[probe] : NAN;
}

/* Says under a table what each of its macros, which had that kind of probe, and each function's probe added. */
void calibration_remark(const struct calibration *calibration, enum probe_kind macros, struct rows *out);
