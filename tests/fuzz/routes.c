/* Fuzzes the learning of routes. Each line is a path, behind a byte that says how often it was requested. */
#include "formats/text/routes.h"
#include "collectors/actions/route_tree.h"
#include "tests/fuzz/fuzz.h"

#define MOST_PATHS 256

static size_t count_segments(const char *path)
{
	size_t count = 0;

	while ((path = strchr(path, '/')))
		count++, path++;
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char paths[MOST_PATHS][PATH_SIZE];
	AUTO_FREE char *input = xstrndup((const char *)data, size);
	struct visit visits[MOST_PATHS];
	struct route_tree tree = {0};
	struct routes routes = {0};
	struct error err;
	char route[ROUTE_SIZE], *rest;
	size_t count = 0;

	for (char *line = strtok_r(input, "\n", &rest); line && count < MOST_PATHS;
	     line = strtok_r(NULL, "\n", &rest)) {
		visits[count] = (struct visit){.path = paths[count], .requests = 1 + (uint8_t)*line % 64};
		*line = '/';
		path_fold_ids(line, paths[count++]);
		if (routes_add(&routes, line, &err) == 0)
			REQUIRE(routes_match(&routes, line, strlen(line)) || strstr(line, "/:"));
	}
	route_tree_learn(&tree, visits, count, 0);
	for (size_t i = 0; i < count; i++) {
		route_tree_name(&tree, paths[i], false, route);
		route_tree_name(&tree, paths[i], true, route);
		REQUIRE(count_segments(route) == count_segments(paths[i]));
		for (const char *at = route; *at; at++)
			REQUIRE(*at > ' ' && *at < 127 && !strchr("?#;=@%", *at));
	}
	route_tree_clear(&tree);
	routes_clear(&routes);
	return 0;
}
