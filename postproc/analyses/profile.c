/* Adds up samples by stack. */
#include "postproc/analyses/profile.h"

void profile_take(void *state, const struct event *event)
{
	struct profile *profile = state;
	struct tally amount = sample_tally(event);
	uint32_t *place = vec_at(&profile->places, event->stack->index);

	if (!*place) {
		vec_add(&profile->shares)->stack = event->stack;
		*place = profile->shares.count;
	}
	tally_merge(&profile->shares.items[*place - 1].tally, amount);
	tally_merge(&profile->total, amount);
	profile->squared_weights += amount.weight * amount.weight;
}

void profile_clear(void *state)
{
	struct profile *profile = state;

	free(profile->shares.items);
	free(profile->places.items);
	*profile = (struct profile){0};
}

/* Wilson's score interval. Unequal weights make the sample worth fewer equal ones, by Kish's formula. */
struct range profile_interval(const struct profile *profile, double weight)
{
	const double z = 1.96;
	double total = profile->total.weight;

	if (total <= 0)
		return (struct range){NAN, NAN};

	double size = total * total / profile->squared_weights, share = fmin(weight / total, 1);
	double centre = share + z * z / (2 * size), scale = 1 + z * z / size;
	double margin = z * sqrt(share * (1 - share) / size + z * z / (4 * size * size));
	return (struct range){fmin(share, fmax(0, (centre - margin) / scale)),
			      fmax(share, fmin(1, (centre + margin) / scale))};
}
