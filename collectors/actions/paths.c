/* Counts the requests for each path, gives it a placeholder, and renames that as the routes are learned. */
#include "collectors/actions/paths.h"

#include "collectors/actions/route_tree.h"

#include <fnmatch.h>
#include <inttypes.h>

#define MOST_PATHS 8192
#define IDLE_SECONDS 3600
#define LONGEST_METHOD 32
#define ACTION_SIZE (LONGEST_METHOD + 1 + ROUTE_SIZE)

/* Each placeholder makes the tape define contexts, so they are rationed. Half are only for paths that recur. */
#define MOST_PLACEHOLDERS 16384
#define PLACEHOLDERS_A_SECOND 256
/* A path that still has an id after so many requests is taken to be no route. */
#define SETTLED_REQUESTS 64

#define MOST_SERVERS 4

#define CACHE_SLOTS 1024
#define CACHED_LENGTH 112

/* Its key in the map is its method, a space, and its path less the plain ids or as --route has it. */
struct path {
	struct {
		uint64_t server, requests;
	} counts[MOST_SERVERS];
	uint64_t requests; /* the most that one server had */
	uint64_t heat;	   /* halved whenever paths are dropped */
	uint64_t seen;
	uint64_t lesson;       /* that `name` is from; 0 if it must be worked out again */
	uint64_t key;	       /* for action_name */
	char *name;	       /* the route; or the path, if --action selects only that */
	uint64_t serial;       /* of its placeholder; 0 if it has none, and takes its route's string */
	uint32_t id, reads_as; /* the placeholder's string once it is defined, and what it was last renamed to */
	uint8_t method_length;
	bool given;    /* its name is the user's choice */
	bool folded;   /* its name has an id that was learned */
	bool rationed; /* it found no placeholder */
};

/* Spares a path that recurs from being taken apart. */
struct cached {
	struct path *path;
	size_t length;
	char text[CACHED_LENGTH];
};

struct paths {
	const struct run_options *options;
	struct name_table *actions;
	struct map known;
	struct route_tree tree;
	struct path *last;

	uint64_t second, lesson, lesson_second;
	size_t new_paths; /* since the last lesson */
	bool news;	  /* the next lesson may differ from the last */
	uint64_t last_serial, placeholders_left, rationed;
	bool routes_have_digits; /* so a path's numbers may decide its name */
	struct cached cache[CACHE_SLOTS];
};

struct paths *paths_new(const struct run_options *options, struct name_table *actions)
{
	struct paths *paths = xcalloc(1, sizeof *paths);

	paths->options = options;
	paths->actions = actions;
	paths->lesson = 1;
	paths->placeholders_left = MOST_PLACEHOLDERS;
	vec_for_each (pattern, &options->routes.patterns)
		paths->routes_have_digits |= strpbrk(*pattern, "0123456789") != NULL;
	return paths;
}

static uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += sizeof hash) {
		uint64_t word = 0;

		if (length - at >= sizeof word)
			memcpy(&word, bytes + at, sizeof word);
		else
			for (size_t i = at; i < length; i++)
				word = word << 8 | (uint8_t)bytes[i];
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static bool is_selected(const struct paths *paths, const char *action)
{
	vec_for_each (glob, &paths->options->selection.actions)
		if (!fnmatch(*glob, action, 0))
			return true;
	return !paths->options->selection.actions.count;
}

static const char *path_part(const struct path *path)
{
	return (const char *)map_key(path) + path->method_length + 1;
}

static bool write_action(const struct paths *paths, const struct path *path, bool last_word, char out[ACTION_SIZE])
{
	return route_tree_name(&paths->tree, path_part(path), last_word,
			       mempcpy(out, map_key(path), path->method_length + 1));
}

static bool is_by_route_option(const struct paths *paths, const struct path *path)
{
	vec_for_each (pattern, &paths->options->routes.patterns)
		if (!strcmp(*pattern, path_part(path)))
			return true;
	return false;
}

static void ask_for_placeholder(struct paths *paths, struct path *path)
{
	if (paths->placeholders_left > (path->requests > 1 ? 0 : MOST_PLACEHOLDERS / 2)) {
		paths->placeholders_left--;
		path->serial = ++paths->last_serial;
	} else if (!path->rationed) {
		path->rationed = true;
		paths->rationed++;
	}
}

static bool is_settled(const struct path *path)
{
	return path->given || (path->folded && path->requests >= SETTLED_REQUESTS);
}

/* Works out its name from the latest lesson. */
static void refresh_name(const struct paths *paths, struct path *path)
{
	char action[ACTION_SIZE];

	path->given = is_by_route_option(paths, path);
	path->folded = !path->given && write_action(paths, path, true, action);
	path->given = path->given || (!is_selected(paths, action) && is_selected(paths, map_key(path)));

	const char *name = path->given ? map_key(path) : action;
	if (!path->name || strcmp(path->name, name) != 0) {
		free(path->name);
		path->name = xstrdup(name);
	}
}

/* What the tape may know of its name for now. `buffer` may be used for it. */
static const char *name_so_far(const struct paths *paths, const struct path *path, char buffer[ACTION_SIZE])
{
	if (path->given)
		return path->name;
	write_action(paths, path, false, buffer);
	return buffer;
}

static void refresh(struct paths *paths, struct path *path)
{
	char buffer[ACTION_SIZE];

	refresh_name(paths, path);
	if (!path->serial && !is_settled(path) && is_selected(paths, path->name))
		ask_for_placeholder(paths, path);

	/* Paths with no placeholder share a key if they share a string. */
	const char *shared = path->serial ? "" : name_so_far(paths, path, buffer);
	uint64_t seed = hash_bytes(path->serial * 2 + (path->requests > 1 && !path->serial), "seed", 4);
	path->key = PATH_KEY_BIT | hash_bytes(hash_bytes(seed, shared, strlen(shared)), path->name, strlen(path->name));
	path->lesson = paths->lesson;
}

static uint32_t define_name(struct paths *paths, const struct path *path, bool last_word)
{
	char buffer[ACTION_SIZE];
	const char *name = last_word ? path->name : name_so_far(paths, path, buffer);
	bool recurs = path->requests > 1 || (path->folded && !strcmp(name, path->name));

	return name_table_define(paths->actions, name_table_use(paths->actions, name, strlen(name), recurs));
}

static void rename_placeholder(struct paths *paths, struct path *path, bool last_word)
{
	uint32_t name = define_name(paths, path, last_word);

	if (name != path->reads_as)
		tape_write(paths->actions->tape, RECORD_RENAME, &(struct record_rename){path->id, name});
	path->reads_as = name;
}

static void give_up_placeholder(struct paths *paths, struct path *path)
{
	if (path->id) {
		refresh_name(paths, path);
		rename_placeholder(paths, path, true);
	}
	path->serial = path->lesson = path->id = path->reads_as = 0;
}

static void learn(struct paths *paths)
{
	AUTO_FREE struct visit *visits = xcalloc(map_count(&paths->known), sizeof *visits);
	size_t count = 0;

	map_for_each (struct path, path, &paths->known)
		if (!is_by_route_option(paths, path))
			visits[count++] = (struct visit){.path = path_part(path), .requests = path->requests ?: 1};
	route_tree_learn(&paths->tree, visits, count, paths->second);
	paths->lesson++;
	paths->lesson_second = paths->second;
	paths->new_paths = 0;
}

static void drop(struct paths *paths, struct path *path)
{
	give_up_placeholder(paths, path);
	free(path->name);
	map_remove(&paths->known, path);
}

static void clear_cache(struct paths *paths)
{
	for (size_t i = 0; i < CACHE_SLOTS; i++)
		paths->cache[i].path = NULL;
	paths->last = NULL;
}

static int by_worth(const void *a, const void *b)
{
	const struct path *x = *(const struct path *const *)a, *y = *(const struct path *const *)b;

	return COMPARE(x->heat, y->heat) ?: COMPARE(x->requests, y->requests) ?: COMPARE(x->seen, y->seen);
}

static void drop_colder_half(struct paths *paths)
{
	AUTO_FREE void **sorted = map_sorted(&paths->known, by_worth);
	size_t count = map_count(&paths->known);

	for (size_t i = 0; i < count; i++) {
		if (i < count / 2)
			drop(paths, sorted[i]);
		else
			((struct path *)sorted[i])->heat /= 2;
	}
	clear_cache(paths);
}

static struct path *find_path(struct paths *paths, const char *method, const char *sent)
{
	const char *pattern = routes_match(&paths->options->routes, sent, strcspn(sent, "?#"));
	size_t method_length = strnlen(method, LONGEST_METHOD), count = map_count(&paths->known);
	char key[ACTION_SIZE], *part = stpcpy(mempcpy(key, method, method_length), " ");

	if (pattern)
		snprintf(part, PATH_SIZE, "%s", pattern);
	else
		path_fold_ids(sent, part);
	struct path *path = map_find(&paths->known, key, strlen(key));
	if (path)
		return path;

	/* Lessons come often while there is little to learn from, so that --action soon sees the first crowd as ids. */
	if (count >= MOST_PATHS || paths->new_paths > (count < MOST_PATHS / 2 ? count / 4 : count))
		learn(paths);
	if (count >= MOST_PATHS)
		drop_colder_half(paths);
	path = map_get(&paths->known, key, strlen(key), sizeof *path, NULL);
	path->method_length = method_length;
	paths->new_paths++;
	paths->news = true;
	return path;
}

static struct path *find_cached(struct paths *paths, const char *method, const char *sent)
{
	char blanked[CACHED_LENGTH];
	size_t length = strlen(sent);

	if (length > CACHED_LENGTH)
		return find_path(paths, method, sent);

	const char *text = paths->routes_have_digits ? sent : blanked;
	if (text == blanked)
		length = path_blank_numbers(sent, blanked);

	struct cached *slot = &paths->cache[hash_bytes(strlen(method) + (uint8_t)*method, text, length) % CACHE_SLOTS];
	struct path *path = slot->path;
	if (path && slot->length == length && !memcmp(slot->text, text, length) &&
	    !strncmp(map_key(path), method, path->method_length) && !method[path->method_length])
		return path;
	slot->path = find_path(paths, method, sent);
	slot->length = length;
	memcpy(slot->text, text, length);
	return slot->path;
}

static void count_request(struct paths *paths, struct path *path, uint64_t server)
{
	size_t i = 0;

	while (i < MOST_SERVERS && path->counts[i].requests && path->counts[i].server != server)
		i++;
	if (i == MOST_SERVERS)
		return;
	path->counts[i].server = server;
	if (++path->counts[i].requests <= path->requests)
		return;
	path->requests++;
	path->heat++;
	/* A verdict turns on the first few requests, and after those on ratios. */
	paths->news |= path->requests <= SETTLED_REQUESTS || !(path->requests & (path->requests - 1));
	if (path->requests == 2)
		path->lesson = 0;
}

struct action_name paths_name(struct paths *paths, const char *method, const char *sent, uint64_t server, bool ended)
{
	struct path *path = find_cached(paths, method, sent);

	path->seen = paths->second;
	if (ended)
		count_request(paths, path, server);
	if (path->lesson != paths->lesson)
		refresh(paths, path);
	paths->last = path;
	return (struct action_name){path->key, path->name};
}

uint32_t paths_define(struct paths *paths)
{
	struct path *path = paths->last;
	char text[sizeof "[path 18446744073709551615]"];

	if (!path->serial)
		return define_name(paths, path, false);
	if (!path->id) {
		snprintf(text, sizeof text, "[path %" PRIu64 "]", path->serial);
		path->id = tape_string(paths->actions->tape, text);
		rename_placeholder(paths, path, false);
	}
	return path->id;
}

static void drop_idle(struct paths *paths)
{
	size_t count = map_count(&paths->known);

	map_for_each (struct path, path, &paths->known)
		if (paths->second - path->seen > IDLE_SECONDS)
			drop(paths, path);
	if (map_count(&paths->known) < count)
		clear_cache(paths);
}

static void apply_lesson(struct paths *paths, bool last)
{
	map_for_each (struct path, path, &paths->known) {
		if (path->id)
			refresh_name(paths, path);
		if (last || is_settled(path))
			give_up_placeholder(paths, path);
		else if (path->id)
			rename_placeholder(paths, path, false);
	}
}

uint64_t paths_flush(struct paths *paths, bool last)
{
	uint64_t rationed = paths->rationed;

	paths->rationed = 0;
	paths->second += !last;
	paths->placeholders_left += PLACEHOLDERS_A_SECOND;
	if (last || paths->placeholders_left > MOST_PLACEHOLDERS)
		paths->placeholders_left = MOST_PLACEHOLDERS;

	/* A lesson's cost grows with the paths, so a full table has one only every few seconds. */
	if (last || (paths->news && paths->second - paths->lesson_second > map_count(&paths->known) / 2048)) {
		learn(paths);
		apply_lesson(paths, last);
		paths->news = false;
	}
	if (paths->second % 60 == 0)
		drop_idle(paths);
	return rationed;
}

void paths_free(struct paths *paths)
{
	if (!paths)
		return;
	map_for_each (struct path, path, &paths->known)
		free(path->name);
	map_clear(&paths->known);
	route_tree_clear(&paths->tree);
	free(paths);
}
