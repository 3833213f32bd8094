/* Tells a set of routes from a crowd of ids, and finds the routes that a crowd hides. */
#include "collectors/actions/place.h"

#include "formats/base/memory.h"

#define RECURS 2
#define PRIVATE_RECURS 3
/* Among a crowd, fewer requests than this prove nothing. */
#define BUSY 8
#define GAP 5
#define FEW 24
#define LEAST_SLUGS 3

/* A place is crowded with this many values whose paths never recurred, or with more than this many in all. */
static const struct {
	size_t unrepeated, values;
} limits[] = {
	[FOLLOWED_BY_ANYTHING] = {20, 40},
	[FOLLOWED_BY_ROUTES] = {32, 200},
	[FOLLOWED_BY_PRIVATE] = {8, 16},
};

/* The least count with which a value stands out. */
struct bars {
	uint64_t any;  /* by the counts alone */
	uint64_t page; /* for one that is spelled like a page, in a place where pages are expected */
};

bool place_value_may_be_private(enum sequel_kind sequel, struct span text)
{
	return (sequel == FOLLOWED_BY_PRIVATE || segment_looks_private(text)) && !segment_is_usual_page(text);
}

bool place_has_slugs(enum sequel_kind sequel, const struct place_value *values, size_t count)
{
	size_t slugs = 0;

	for (const struct place_value *value = values; value < values + count; value++)
		slugs += value->requests < RECURS && segment_shape(value->text) == SHAPE_PHRASE;
	return sequel != FOLLOWED_BY_ROUTES && slugs >= LEAST_SLUGS && 2 * slugs > count;
}

static int by_falling_count(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

static size_t count_above(const uint64_t *sorted, size_t count, uint64_t level)
{
	size_t above = 0;

	while (above < count && sorted[above] > level)
		above++;
	return above;
}

/*
 * Popular ids are the top of a slope: below them are many more that are a little less popular. Routes that share their
 * place with a scan have a gap below them, or few values between them and the crowd.
 */
static struct bars find_bars(uint64_t *counts, size_t count, size_t most_routes)
{
	struct bars bars = {UINT64_MAX, UINT64_MAX};

	sort_items(counts, count, sizeof *counts, by_falling_count);
	uint64_t usual = counts[count / 2];
	size_t high = count_above(counts, count, 4 * usual), middling = count_above(counts, count, usual) - high;

	for (size_t i = 0; i + 1 < count && i < most_routes && counts[i] >= BUSY; i++)
		if (counts[i] >= GAP * counts[i + 1])
			bars.any = counts[i];
	if (high > most_routes)
		return bars;
	if (2 * middling <= high && bars.any > 4 * usual + BUSY / 2)
		bars.any = 4 * usual + BUSY / 2;
	bars.page = middling <= FEW ? 2 * usual + 1 : 4 * usual + BUSY;
	return bars;
}

static void find_routes_in_crowd(enum sequel_kind sequel, struct place_value *values, size_t count,
				 const size_t shapes[static SHAPES])
{
	AUTO_FREE uint64_t *counts = xcalloc(2 * count, sizeof *counts);

	for (size_t i = 0; i < count; i++) {
		counts[i] = values[i].requests;
		counts[count + i] = values[i].busiest;
	}
	const struct bars requests = find_bars(counts, count, limits[sequel].values);
	const struct bars busiest = find_bars(counts + count, count, limits[sequel].values);

	for (struct place_value *value = values; value < values + count; value++) {
		if (!value->is_route || segment_is_usual_page(value->text))
			continue;

		enum segment_shape shape = segment_shape(value->text);
		bool like_crowd = shapes[shape] * 10 > count;
		bool like_page = shape == SHAPE_WORD || shape == SHAPE_IDENTIFIER;
		bool never = sequel == FOLLOWED_BY_PRIVATE || (shape == SHAPE_PHRASE && shapes[shape] * 2 > count);
		bool by_count = value->requests >= requests.any || value->busiest >= busiest.any;
		bool as_page = sequel == FOLLOWED_BY_ROUTES && (like_page || !like_crowd) &&
			       (value->requests >= requests.page || value->busiest >= busiest.page);
		bool by_shape = like_page && !like_crowd && shapes[shape] <= FEW && value->requests > RECURS;

		value->is_route = !never && (by_count || as_page || by_shape);
	}
}

bool place_judge(enum sequel_kind sequel, struct place_value *values, size_t count)
{
	size_t shapes[SHAPES] = {0}, unrepeated = 0;

	for (struct place_value *value = values; value < values + count; value++) {
		shapes[segment_shape(value->text)]++;
		unrepeated += value->busiest < RECURS;
		value->is_route = value->requests >= PRIVATE_RECURS ||
				  (value->requests >= RECURS && !place_value_may_be_private(sequel, value->text));
	}
	/* A service may have many more methods than a folder has pages. */
	if (sequel == FOLLOWED_BY_ANYTHING && shapes[SHAPE_IDENTIFIER] * 3 > count * 2)
		sequel = FOLLOWED_BY_ROUTES;

	bool crowded = unrepeated >= limits[sequel].unrepeated || count > limits[sequel].values ||
		       shapes[SHAPE_PHRASE] > 2 * limits[FOLLOWED_BY_ANYTHING].values;
	if (crowded)
		find_routes_in_crowd(sequel, values, count, shapes);
	return crowded;
}
