/* Checks the patterns of --route, and matches paths against them. */
#include "formats/text/routes.h"

#include <string.h>

#define LONGEST_PATTERN 150

static const char *find_fault(const char *pattern)
{
	const char *star = strchr(pattern, '*');

	if (*pattern != '/')
		return "does not begin with a slash";
	if (strlen(pattern) > LONGEST_PATTERN)
		return "is too long";
	if (strpbrk(pattern, "?# \t\n"))
		return "has a query or a space in it";
	if (star && (star[-1] != '/' || star[1]))
		return "has a * that is not its whole last segment";
	return NULL;
}

int routes_add(struct routes *routes, const char *pattern, struct error *err)
{
	const char *fault = find_fault(pattern);

	if (fault)
		return error_remedy(err, error_usage(err, "--route: '%.*s' %s", LONGEST_PATTERN, pattern, fault),
				    "give a path with no method, such as /p/:slug or '/static/*'");
	*vec_add(&routes->patterns) = xstrdup(pattern);
	return 0;
}

static bool fits(const char *pattern, const char *path, const char *end)
{
	while (*pattern && path < end && *path == '/') {
		const char *wanted = pattern + 1, *segment = path + 1;

		if (*wanted == '*')
			return true;
		pattern = strchrnul(wanted, '/');
		path = memchr(segment, '/', end - segment) ?: end;

		bool same = pattern - wanted == path - segment && !memcmp(wanted, segment, path - segment);
		if (*wanted == ':' ? path == segment : !same)
			return false;
	}
	return !*pattern && path == end;
}

const char *routes_match(const struct routes *routes, const char *path, size_t length)
{
	vec_for_each (pattern, &routes->patterns)
		if (fits(*pattern, path, path + length))
			return *pattern;
	return NULL;
}

void routes_clear(struct routes *routes)
{
	vec_for_each (pattern, &routes->patterns)
		free(*pattern);
	free(routes->patterns.items);
	*routes = (struct routes){0};
}
