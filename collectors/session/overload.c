/* The policy: halve soon, and double again slowly. */
#include "collectors/session/overload.h"

#include "formats/base/clock.h"

#define MOST_HALVINGS 10
/* One crowded pass is a stall of the collector's, which fewer connections would not have prevented. */
#define LEAST_CROWDED_PASSES 3
#define LEAST_CROWDED_NS (100 * NS_PER_MS)
#define LONGEST_RESPITE_NS (200 * NS_PER_MS)
/* At twice the load, such a pass would still not be crowded. */
#define CALM_SHARE 0.2
#define LEAST_CALM_NS (5 * NS_PER_SECOND)

bool overload_step(struct overload *overload, struct ring_pass pass)
{
	if (pass.crowded) {
		if (!overload->crowded_passes++)
			overload->crowded_since = pass.began;
		overload->last_crowded = pass.ended;
	} else if (pass.ended - overload->last_crowded > LONGEST_RESPITE_NS) {
		overload->crowded_passes = 0;
	}
	if (pass.crowded || pass.share > CALM_SHARE)
		overload->calm_since = pass.ended;
	if (pass.crowded && overload->crowded_passes >= LEAST_CROWDED_PASSES &&
	    pass.ended - overload->crowded_since >= LEAST_CROWDED_NS && overload->halvings < MOST_HALVINGS) {
		overload->crowded_passes = 0;
		overload->halvings++;
		return true;
	}
	if (!overload->halvings || pass.ended - overload->calm_since < LEAST_CALM_NS)
		return false;
	overload->calm_since = pass.ended;
	overload->halvings--;
	return true;
}
