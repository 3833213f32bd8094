/* Measures the time that naming a request takes. Its argument is a tape to write, which it then removes. */
#include "collectors/actions/names.h"
#include "formats/base/clock.h"

#define REQUESTS 1000000
#define PATH_ROOM 32

static char paths[REQUESTS][PATH_ROOM];

static void spell_recurring(unsigned number, char *path)
{
	snprintf(path, PATH_ROOM, "/api/orders/%s", number % 2 ? "recent" : "pending");
}

static void spell_numbered(unsigned number, char *path)
{
	snprintf(path, PATH_ROOM, "/api/orders/%u", number);
}

static void spell_distinct(unsigned number, char *path)
{
	path += snprintf(path, PATH_ROOM, "/wiki/");
	for (int i = 0; i < 4; i++, number /= 50) {
		*path++ = "gklmnprstv"[number % 10];
		*path++ = "aeiou"[number / 10 % 5];
	}
	*path = '\0';
}

static void measure(struct tape_writer *tape, const char *title, void (*spell)(unsigned number, char *path))
{
	const struct run_options options = {0};
	struct action_names *names = action_names_new(&options, tape);
	uint64_t last_key = 0;

	for (unsigned i = 0; i < REQUESTS; i++)
		spell(i, paths[i]);

	const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (unsigned i = 0; i < REQUESTS; i++) {
		struct action_name name = action_names_of_path(names, "GET", paths[i], 0, true);

		if (name.key != last_key)
			action_names_define(names, name);
		last_key = name.key;
	}
	printf("%-24s %6.0f ns a request\n", title, (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) / REQUESTS);
	action_names_free(names);
}

int main(int argc, char **argv)
{
	const struct tape_writer_options options = {argv[argc - 1], false, 0, geteuid(), getegid()};
	struct tape_writer *tape;
	struct error err;

	if (tape_writer_open(&options, &tape, &err))
		return error_print(&err, argv[0]);
	tape_writer_begin(
		tape, &(struct record_run){.host = "", .kernel = "", .version = "", .analyses = "", .selection = ""});
	measure(tape, "a path that recurs", spell_recurring);
	measure(tape, "a path with a number", spell_numbered);
	measure(tape, "a million distinct slugs", spell_distinct);
	tape_writer_free(tape);
	return 0;
}
