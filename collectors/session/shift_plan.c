/* The arithmetic of shifts. */
#include "collectors/session/shift_plan.h"

#include <math.h>

#define SHORTEST_SHIFT_NS (20 * NS_PER_MS)
/* Attaching and detaching patch the kernel's code on every CPU. */
#define SHORTEST_STRETCH_NS NS_PER_SECOND
/* Entries that outlast their shift make the next one longer, and the rests with it, but only so far. */
#define LONGEST_STRETCH_NS (30 * NS_PER_SECOND)
/* A run ends within a stretch, which then counts whole or not at all. So the stretches start short, and grow. */
#define FIRST_STRETCH_NS (500 * NS_PER_MS)
#define GROWTH 0.125

struct shift_plan shift_plan_next(const struct shift_plan *last, double duty, uint64_t now, uint32_t random)
{
	struct shift_plan plan = {last->stands_until, UINT64_MAX,	   last->stands_until,
				  UINT64_MAX,	      last->first_stretch, 1};

	if (duty >= 1)
		return plan;
	const double idle_ns = (double)(SHIFT_LEAD_NS + now - last->ends);
	const double attached_ns = idle_ns + fmax(idle_ns, SHORTEST_SHIFT_NS);
	const double grown_ns = fmax(GROWTH * (double)(now - last->first_stretch), FIRST_STRETCH_NS);
	const double stretch_ns =
		fmin(fmax(attached_ns / duty, SHORTEST_STRETCH_NS), fmin(grown_ns, LONGEST_STRETCH_NS));
	/* The first shift comes at once, or counts that a rest had cut short could pass for exact. */
	const bool first = last->stands_until == last->first_stretch;
	const uint64_t length = (uint64_t)fmax(stretch_ns * duty - idle_ns, attached_ns - idle_ns);

	plan.weight = (uint32_t)fmax(2, ceil(stretch_ns / (double)length));
	plan.stands_until = plan.stands_from + plan.weight * length;
	plan.begins = plan.stands_from + (first ? 0 : random % plan.weight * length);
	plan.ends = plan.begins + length;
	return plan;
}

void shift_plan_delay(struct shift_plan *plan, uint64_t now)
{
	const uint64_t length = plan->ends - plan->begins;

	if (plan->begins >= now + SHIFT_LEAD_NS)
		return;
	plan->begins = now + SHIFT_LEAD_NS;
	if (shift_is_endless(plan))
		return;
	plan->ends = plan->begins + length;
	/* A collector that was stopped has missed whole stretches, and this shift must stand for those too. */
	if (plan->begins > plan->stands_until) {
		plan->weight = (uint32_t)((plan->ends - plan->stands_from) / length);
		plan->stands_until = plan->stands_from + plan->weight * length;
	}
}
