/* Walks paths from the root, merging those that differ only in an id, so that each place is judged on all of them. */
#include "collectors/actions/route_tree.h"

#include "collectors/actions/place.h"
#include "formats/base/memory.h"

#include <sys/param.h>

#define CROWD_REMEMBERED_SECONDS 600
#define MOST_CROWDS 4096

struct walk {
	struct route_tree *tree;
	uint64_t second;
	char route[ROUTE_SIZE];
};

/* The place that follows the first `length` bytes of a route, whose last segment is `parent`. */
struct position {
	size_t length;
	struct span parent;
};

static enum sequel_kind sequel_at(struct position at)
{
	return at.length ? segment_sequel(at.parent) : FOLLOWED_BY_ROUTES;
}

static struct span take_segment(const char **path)
{
	const char *start = *path + 1;

	*path = strchrnul(start, '/');
	return (struct span){start, *path - start};
}

/* Writes a segment, or the id that stands for it, at a position, and returns the next. */
static struct position append(char *route, struct position at, struct span segment, bool as_id)
{
	char *start = route + at.length + 1, *end = as_id ? stpcpy(start, SEGMENT_ID) : start;

	if (as_id)
		segment = segment_file_type(segment);
	route[at.length] = '/';
	end = mempcpy(end, segment.text, segment.length);
	*end = '\0';
	return (struct position){end - route, {start, end - start}};
}

/* Appends a segment as it is known so far. `*unproven` is set if it is neither a route nor an id yet. */
static struct position step(const struct route_tree *tree, char *route, struct position at, struct span segment,
			    bool *unproven, bool *folded)
{
	struct position next = append(route, at, segment, false);

	if (segment_is_fixed(segment) || map_find(&tree->routes, route, next.length))
		return next;
	if (!map_find(&tree->crowded, route, at.length) && !place_value_may_be_private(sequel_at(at), segment)) {
		*unproven = true;
		return next;
	}
	*folded = true;
	return append(route, at, segment, true);
}

/* A slow page is often a rare one, which a short run does not see often enough to find its place crowded. */
static bool is_slug(const struct route_tree *tree, const char *route, struct position at, struct span segment)
{
	return segment_shape(segment) == SHAPE_PHRASE && map_find(&tree->slugged, route, at.length);
}

bool route_tree_name(const struct route_tree *tree, const char *path, bool last_word, char out[static ROUTE_SIZE])
{
	struct position at = {0};
	bool folded = false;

	while (*path) {
		const struct span segment = take_segment(&path);
		bool unproven = false;
		struct position next = step(tree, out, at, segment, &unproven, &folded);

		if (unproven && !last_word) {
			append(out, at, (struct span){SEGMENT_REST, strlen(SEGMENT_REST)}, false);
			break;
		}
		if (unproven && is_slug(tree, out, at, segment)) {
			next = append(out, at, segment, true);
			folded = true;
		}
		at = next;
	}
	return folded;
}

static int by_segment(const void *a, const void *b)
{
	const struct span x = ((const struct visit *)a)->segment, y = ((const struct visit *)b)->segment;

	return COMPARE(x.length, y.length) ?: memcmp(x.text, y.text, x.length);
}

/* How many visits have the segment of the first. */
static size_t count_alike(const struct visit *visits, size_t count)
{
	size_t alike = 1;

	while (alike < count && !by_segment(visits, visits + alike))
		alike++;
	return alike;
}

static void sort_visits(struct visit *visits, size_t count)
{
	if (count_alike(visits, count) < count)
		sort_items(visits, count, sizeof *visits, by_segment);
}

static void judge(struct walk *walk, struct position at, const struct visit *visits, size_t count)
{
	AUTO_FREE struct place_value *values = xcalloc(count, sizeof *values);
	struct route_tree *tree = walk->tree;
	size_t distinct = 0;

	for (size_t i = 0; i < count; i++) {
		if (segment_is_fixed(visits[i].segment))
			continue;
		distinct += !i || by_segment(&visits[i - 1], &visits[i]);

		struct place_value *value = &values[distinct - 1];
		value->text = visits[i].segment;
		value->requests += visits[i].requests;
		value->busiest = MAX(value->busiest, visits[i].requests);
	}
	if (place_judge(sequel_at(at), values, distinct))
		*(uint64_t *)map_get(&tree->crowded, walk->route, at.length, sizeof(uint64_t), NULL) = walk->second;
	if (place_has_slugs(sequel_at(at), values, distinct))
		map_get(&tree->slugged, walk->route, at.length, 0, NULL);
	for (size_t i = 0; i < distinct; i++)
		if (values[i].is_route)
			map_get(&tree->routes, walk->route, append(walk->route, at, values[i].text, false).length, 0,
				NULL);
}

/* Moves each path on by a segment, and returns how many had one. Those come first. */
static size_t advance(struct visit *visits, size_t count)
{
	size_t going = 0;

	for (size_t i = 0; i < count; i++) {
		struct visit visit = visits[i];

		if (*visit.path) {
			visit.segment = take_segment(&visit.path);
			visits[going++] = visit;
		}
	}
	return going;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path, which is PATH_DEEPEST at most */
static void learn_place(struct walk *walk, struct position at, struct visit *visits, size_t count)
{
	__attribute__((cleanup(map_clear))) struct map ids = {0};

	count = advance(visits, count);
	if (!count || (count == 1 && visits->requests < 2))
		return;
	sort_visits(visits, count);
	judge(walk, at, visits, count);

	/* A path that ends here has nothing more to teach. Ids take one spelling, so that their paths are merged. */
	size_t going = 0;
	for (size_t i = 0; i < count; i++) {
		bool unproven = false, folded = false;

		if (!*visits[i].path)
			continue;
		struct span id = step(walk->tree, walk->route, at, visits[i].segment, &unproven, &folded).parent;
		visits[going] = visits[i];
		if (folded)
			visits[going].segment =
				(struct span){map_key(map_get(&ids, id.text, id.length, 0, NULL)), id.length};
		going++;
	}
	if (map_count(&ids))
		sort_visits(visits, going);
	for (size_t i = 0, alike; i < going; i += alike) {
		alike = count_alike(visits + i, going - i);
		learn_place(walk, append(walk->route, at, visits[i].segment, false), visits + i, alike);
	}
}

void route_tree_learn(struct route_tree *tree, struct visit *visits, size_t count, uint64_t second)
{
	struct walk walk = {.tree = tree, .second = second};

	map_clear(&tree->routes);
	map_clear(&tree->slugged);
	map_for_each (uint64_t, last, &tree->crowded)
		if (second - *last > CROWD_REMEMBERED_SECONDS || map_count(&tree->crowded) > MOST_CROWDS)
			map_remove(&tree->crowded, last);
	learn_place(&walk, (struct position){0}, visits, count);
}

void route_tree_clear(struct route_tree *tree)
{
	map_clear(&tree->routes);
	map_clear(&tree->crowded);
	map_clear(&tree->slugged);
}
