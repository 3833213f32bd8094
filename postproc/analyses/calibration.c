/* Adds up calibration records. */
#include "postproc/analyses/calibration.h"

bool calibration_take(struct calibration *calibration, const struct event *event)
{
	const struct record_calibration *record = &event->record->calibration;

	if (event->record->type != RECORD_CALIBRATION)
		return false;
	if (record->probe < PROBE_KINDS) {
		calibration->events[record->probe] += (double)record->events;
		calibration->added_ns[record->probe] += (double)record->added_ns;
	}
	return true;
}

void calibration_remark(const struct calibration *calibration, enum probe_kind macros, struct rows *out)
{
	if (calibration->events[macros] > 0)
		rows_remark(out, "The probes added about %.0f ns to each macro, and an entry's times include that.",
			    calibration_each_ns(calibration, macros));
	if (calibration->events[PROBE_FUNCTION] > 0)
		rows_remark(out,
			    "Probes on functions (--functions, --entry or --tls) added at least %.0f ns to each call "
			    "and each return.",
			    calibration_each_ns(calibration, PROBE_FUNCTION));
}
