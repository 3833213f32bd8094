/* Carries out the plan of each shift: attaches the hooks, and detaches them. */
#include "collectors/session/shifts.h"

#include "formats/base/clock.h"

/* A trace or a nest of calls cannot be taken up again, nor a long macro timed from its middle. */
bool shifts_are_possible(const struct collection *collection)
{
	const struct run_options *options = collection->options;
	const struct settings *settings = hooks_settings(collection->hooks);
	const bool needs_every_macro = settings->ea || settings->latency || options->functions.count ||
				       options->selection.entry_functions.count || runs(options, ANALYSIS_PR);

	return options->budget > 0 && (settings->ma || settings->rc) && !settings->light && !needs_every_macro;
}

static void announce_plan(struct shifts *shifts, struct collection *collection)
{
	struct controls *controls = hooks_controls(collection->hooks);

	controls->shift.begins = shifts->plan.begins;
	controls->shift.ends = shifts->plan.ends;
	__atomic_store_n(&controls->shift.weight, shifts->plan.weight, __ATOMIC_RELEASE);
	shifts->phase = SHIFTS_AT_WORK;
	shifts->due = shift_is_endless(&shifts->plan) ? shifts->plan.begins : shifts->plan.ends;
}

/* All the time so far was one shift, which ends now. */
static void begin_shifts(struct shifts *shifts, struct collection *collection, uint64_t now)
{
	shifts->plan = (struct shift_plan){.ends = now, .stands_until = now, .first_stretch = now, .weight = 1};
	announce_plan(shifts, collection);
}

static void end_shifts(struct shifts *shifts, struct collection *collection)
{
	hooks_controls(collection->hooks)->shift.weight = 0;
	*shifts = (struct shifts){0};
}

static void begin_rest(struct shifts *shifts, struct collection *collection, double duty, uint64_t now)
{
	hooks_rest(collection->hooks);
	if (!shifts->weight)
		collection_set(collection, "shifts.weight", 0);
	shifts->plan = shift_plan_next(&shifts->plan, duty, now, arc4random());
	if (!shift_is_endless(&shifts->plan))
		shifts->weight = shifts->plan.weight;
	shifts->phase = SHIFTS_AT_REST;
	shifts->due = shifts->plan.begins - SHIFT_LEAD_NS;
	collection_note(collection, "run",
			"To hold --budget, the hooks on macros worked in short shifts, and rested between them. MA's "
			"counts are "
			"estimates from the shifts, and an entry that met a rest has no count of its macros.",
			0);
}

static int end_rest(struct shifts *shifts, struct collection *collection, struct error *err)
{
	int result = hooks_resume(collection->hooks, err);

	if (result < 0)
		return result;
	shift_plan_delay(&shifts->plan, monotonic_ns());
	announce_plan(shifts, collection);
	collection_set(collection, "shifts.weight", shifts->plan.weight);
	return 0;
}

int shifts_poll(struct shifts *shifts, struct collection *collection, double duty, struct error *err)
{
	const uint64_t now = monotonic_ns();

	if (now < shifts->due)
		return 0;
	if (shifts->phase == SHIFTS_AT_REST)
		return end_rest(shifts, collection, err);
	if (shifts->phase == SHIFTS_NONE) {
		if (duty < 1)
			begin_shifts(shifts, collection, now);
	} else if (shift_is_endless(&shifts->plan)) {
		end_shifts(shifts, collection);
	} else {
		begin_rest(shifts, collection, duty, now);
	}
	return 0;
}
