/* Sends paths and statements through the naming to a tape, and reads their names from the report. */
#include "collectors/actions/names.h"
#include "collectors/actions/segments.h"
#include "formats/base/map.h"
#include "tests/unit/report_fixture.h"

#include <malloc.h>
#include <math.h>

static struct run_options options;
static struct action_names *names;
static struct map contexts; /* by key, as the collector keeps them */
static unsigned notes;
static uint64_t entries, random_state;

static void count_note(void *context, const char *text, uint64_t count)
{
	(void)context;
	notes += *text && count;
}

static void begin(void)
{
	script_begin((struct plot){.analyses = "rc"});
	names = action_names_new(&options, script_writer());
	notes = entries = 0;
	random_state = 1;
}

static void tick(void)
{
	action_names_flush(names, false, count_note, NULL);
}

static void forget(void)
{
	action_names_free(names);
	run_options_clear(&options);
	options = (struct run_options){0};
	map_clear(&contexts);
}

static json_t *finish(void)
{
	action_names_flush(names, true, count_note, NULL);
	forget();
	script_end();
	return TABLE("rc.actions");
}

static void write_request(struct action_name name)
{
	const struct subject subject = {.kind = ENTRY_REQUEST, .action = name.text};

	if (!selection_matches_entry(&options.selection, &subject))
		return;

	uint32_t *context = map_get(&contexts, &name.key, sizeof name.key, sizeof *context, NULL);
	if (!*context) {
		const struct record_context record = {.kind = ENTRY_REQUEST,
						      .action = action_names_define(names, name)};

		*context = tape_define(script_writer(), RECORD_CONTEXT, &record, NULL);
	}
	ENTRY(.time = START, .context = *context, .entry = ++entries, .elapsed_ns = US);
}

__attribute__((format(printf, 2, 3))) static void get(unsigned times, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *path = xvformat(format, arguments);
	va_end(arguments);
	while (times--) {
		action_names_of_path(names, "GET", path, 0, false);
		write_request(action_names_of_path(names, "GET", path, 0, true));
	}
}

/* A pronounceable word for each number, which lasts for a few calls. */
static const char *word(unsigned number)
{
	static char words[8][16];
	static unsigned turn;
	char *start = words[turn++ % ARRAY_SIZE(words)], *at = stpcpy(start, "zo");

	do {
		*at++ = "gklmnprstv"[number % 10];
		*at++ = "aeiou"[number / 10 % 5];
	} while (number /= 50);
	*at = '\0';
	return start;
}

/* Ranks from 1 to `most`, each as likely as its reciprocal. */
static unsigned popular_rank(unsigned most)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)pow(most, (double)(random_state >> 40) / (1 << 24));
}

static double requests_of(json_t *rows, const char *action)
{
	return number_in(ROW_WITH(rows, "action", action), "entries");
}

static bool tape_has(const char *text)
{
	return strstr(TXREPORT("--dump", "t.rta")->out, text);
}

TEST(a_segment_that_is_not_made_of_words_is_an_id_at_once)
{
	static const char *const cases[][2] = {
		{"/", "/"},
		{"/orders/", "/orders/"},
		{"/orders/17/items/3?token=secret", "/orders/:id/items/:id"},
		{"/a#secret", "/a"},
		{"/cart;jsessionid=secret/view", "/cart/view"},
		{"/api/v2/oauth2/getUserById", "/api/v2/oauth2/getUserById"},
		{"/rpc/GetUserByID/ListAPIKeys/GetCartV2/UserByURL", "/rpc/GetUserByID/ListAPIKeys/GetCartV2/:id"},
		{"/opentelemetry.proto.collector.trace.v1.TraceService/Export", NULL},
		{"/apis/v1beta1/.well-known/sign_in.html", NULL},
		{"/u/123e4567-e89b-12d3-a456-426614174000", "/u/:id"},
		{"/u/deadbeef/secret42/secret@example.com", "/u/:id/:id/:id"},
		{"/t/aXbQsEcReTzP/caf%C3%A9/key=secret/\x1b[2J", "/t/:id/:id/:id/:id"},
		{"/images/20240101.png", "/images/:id.png"},
		{"/a/b/c/d/e/f/g/h/i/j/k/l", "/a/b/c/d/e/f/g/h/i/j/..."},
	};
	char folded[PATH_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		path_fold_ids(cases[i][0], folded);
		CU_ASSERT_STRING_EQUAL(folded, cases[i][1] ?: cases[i][0]);
	}
}

REPORT_TEST(a_few_slugs_that_never_recur_are_one_action)
{
	begin();
	for (unsigned i = 0; i < 5; i++) {
		get(1, "/quotes/red-wool-%s/pdf", word(i));
		get(1, "/account/change-my-%s", word(i));
		get(1, "/about-our-%s", word(i));
		tick();
	}
	for (unsigned i = 0; i < 5; i++)
		get(1, "/account/change-my-%s", word(i));
	get(1, "/help/how-to-pay");

	json_t *rows = finish();
	CU_ASSERT(requests_of(rows, "GET /quotes/:id/pdf") == 5);
	CU_ASSERT(requests_of(rows, "GET /account/change-my-zoga") == 2);
	CU_ASSERT(requests_of(rows, "GET /about-our-zoga") == 1);
	CU_ASSERT(requests_of(rows, "GET /help/how-to-pay") == 1);
	CU_ASSERT_FALSE(tape_has("red-wool"));
}

REPORT_TEST(slugs_and_names_fold_at_any_depth_and_routes_stay_apart)
{
	begin();
	for (unsigned i = 0; i < 300; i++) {
		get(1, "/people-finder/%s/orders", word(i));
		get(1, "/people-finder/%s/repos/%s/issues", word(i), word(1000 + i));
		get(1, "/static/app.%s.js", word(i));
		if (i % 100 == 99)
			tick();
	}
	for (unsigned i = 0; i < 12; i++)
		get(3, "/account/%s", word(5000 + i));
	get(1, "/about/history");

	json_t *rows = finish();
	CU_ASSERT(requests_of(rows, "GET /people-finder/:id/orders") == 300);
	CU_ASSERT(requests_of(rows, "GET /people-finder/:id/repos/:id/issues") == 300);
	CU_ASSERT(requests_of(rows, "GET /static/:id.js") == 300);
	CU_ASSERT(requests_of(rows, "GET /about/history") == 1);
	CU_ASSERT(json_array_size(rows) == 16);
	CU_ASSERT(!tape_has(word(17)) && !tape_has(word(1017)));
}

REPORT_TEST(popular_ids_fold_with_the_rest)
{
	begin();
	for (unsigned i = 0; i < 4000; i++) {
		unsigned product = popular_rank(3000);

		get(1, "/p/%s-%s-socks", word(product), word(product + 1));
		get(1, "/tag/%s", word(popular_rank(500)));
		get(1, "/users/%s", word(i % 49));
		get(i % 100 == 0, "/users/me");
		get(i % 100 == 0, "/p/bestsellers");
		if (i % 500 == 1)
			tick();
	}

	json_t *rows = finish();
	CU_ASSERT(requests_of(rows, "GET /p/:id") == 4000 && requests_of(rows, "GET /p/bestsellers") == 40);
	CU_ASSERT(requests_of(rows, "GET /users/:id") == 4000 && requests_of(rows, "GET /users/me") == 40);
	CU_ASSERT(requests_of(rows, "GET /tag/:id") == 4000);
}

REPORT_TEST(a_service_keeps_its_many_methods)
{
	begin();
	for (unsigned i = 0; i < 90; i++)
		get(2 + i, "/shop.v1.Store/GetUser%sByID", word(i));
	CU_ASSERT(json_array_size(finish()) == 90);
}

REPORT_TEST(a_scan_takes_no_name_from_the_routes_beside_it)
{
	begin();
	get(50, "/earlier");
	for (unsigned i = 0; i < 3000; i++) {
		get(1, "/%s", word(i));
		get(2, "/shop/%s", word(i));
	}
	tick();
	get(100, "/later");
	get(4, "/seldom");
	get(100, "/shop/basket");

	json_t *rows = finish();
	CU_ASSERT(requests_of(rows, "GET /earlier") == 50 && requests_of(rows, "GET /later") == 100);
	CU_ASSERT(requests_of(rows, "GET /seldom") == 4 && requests_of(rows, "GET /shop/basket") == 100);
	CU_ASSERT(requests_of(rows, "GET /:id") == 3000 && requests_of(rows, "GET /shop/:id") == 6000);
}

REPORT_TEST(what_may_be_a_name_or_a_token_must_recur_to_reach_the_tape)
{
	begin();
	get(1, "/users/alice");
	get(1, "/reset/opensesame");
	get(1, "/d/qwzrtkpmvb");
	get(1, "/team/jane.doe");
	get(1, "/users/new");
	get(3, "/users/export-all");

	json_t *rows = finish();
	CU_ASSERT(requests_of(rows, "GET /users/:id") == 1 && requests_of(rows, "GET /users/new") == 1);
	CU_ASSERT(requests_of(rows, "GET /users/export-all") == 3);
	CU_ASSERT(!tape_has("alice") && !tape_has("sesame") && !tape_has("qwz") && !tape_has("doe"));
}

REPORT_TEST(a_request_that_passes_through_three_tiers_is_seen_once)
{
	begin();
	for (uint64_t server = 1; server <= 3; server++)
		write_request(action_names_of_path(names, "GET", "/reset/opensesame", server, true));
	CU_ASSERT(requests_of(finish(), "GET /reset/:id") == 3 && !tape_has("sesame"));
}

REPORT_TEST(an_unfinished_tape_names_the_routes_that_recurred)
{
	begin();
	get(3, "/orders/17");
	get(1, "/orders/9");
	get(1, "/orders/123e4567-e89b-12d3-a456-426614174000");
	get(2, "/orders/2fa");
	get(1, "/orders/bob");
	tick();
	forget();
	script_abandon();

	json_t *rows = TABLE("rc.actions");
	CU_ASSERT(requests_of(rows, "GET /orders/:id") == 5 && requests_of(rows, "GET /orders/...") == 1);
	CU_ASSERT(requests_of(rows, "GET /orders/2fa") == 2);
	CU_ASSERT(!tape_has("bob"));
}

REPORT_TEST(each_volume_has_its_own_names)
{
	begin();
	for (unsigned i = 0; i < 100; i++)
		get(1, "/wiki/%s", word(i));
	get(5, "/home");
	action_names_flush(names, true, count_note, NULL);
	script_switch();
	map_clear(&contexts);
	get(1, "/wiki/fresh");
	get(1, "/home");
	finish();

	json_t *rows = TABLE_OF("rc.actions", "t.002.rta");
	CU_ASSERT(requests_of(rows, "GET /wiki/:id") == 1 && requests_of(rows, "GET /home") == 1);
}

REPORT_TEST(a_selected_path_keeps_its_name_in_any_crowd)
{
	struct error err;

	CU_ASSERT(selection_add(&options.selection, SELECT_ACTION, "GET /busy", &err) == 0);
	begin();
	for (unsigned i = 0; i < 20000; i++)
		get(1, "/%s", word(i));
	get(1, "/busy");

	json_t *rows = finish();
	CU_ASSERT(json_array_size(rows) == 1 && requests_of(rows, "GET /busy") == 1 && !notes);
}

REPORT_TEST(the_route_option_overrides_what_is_learned)
{
	struct error err;

	CU_ASSERT(routes_add(&options.routes, "p/:slug", &err) < 0 && routes_add(&options.routes, "/a*/b", &err) < 0);
	CU_ASSERT(routes_add(&options.routes, "/p/404", &err) == 0);
	CU_ASSERT(routes_add(&options.routes, "/p/:slug", &err) == 0);
	CU_ASSERT(routes_add(&options.routes, "/static/*", &err) == 0);
	begin();
	get(9, "/p/socks");
	get(1, "/p/7");
	get(1, "/p/404");
	get(2, "/p/socks/reviews");
	get(2, "/p/");
	get(2, "/static/css/site.css");

	json_t *rows = finish();
	CU_ASSERT(requests_of(rows, "GET /p/:slug") == 10 && requests_of(rows, "GET /p/404") == 1);
	CU_ASSERT(requests_of(rows, "GET /p/socks/reviews") == 2 && requests_of(rows, "GET /p/") == 2);
	CU_ASSERT(requests_of(rows, "GET /static/*") == 2);
}

REPORT_TEST(a_name_that_recurs_gets_past_a_flood_and_idle_names_make_room)
{
	begin();
	for (unsigned i = 0; i < 1500; i++)
		write_request(action_names_of_text(names, word(i)));
	for (unsigned i = 0; i < 100; i++)
		write_request(action_names_of_text(names, "recurring"));
	for (unsigned second = 0; second < 700; second++)
		tick();
	write_request(action_names_of_text(names, "late"));

	json_t *rows = finish();
	CU_ASSERT(requests_of(rows, "recurring") == 93 && requests_of(rows, "other") == 507);
	CU_ASSERT(requests_of(rows, "late") == 1 && notes == 1);
}

REPORT_TEST(distinct_paths_and_statements_take_bounded_memory)
{
	size_t halfway = 0;

	begin();
	for (unsigned i = 0; i < 120000; i++) {
		AUTO_FREE char *statement = xasprintf("SELECT * FROM %s", word(i));
		AUTO_FREE char *path = xasprintf("/wiki/%s", word(i));

		action_names_statement(names, statement);
		action_names_define(names, action_names_of_path(names, "GET", path, 0, true));
		/* Both tables are emptied in cycles, which have this length. */
		if (i == 120000 - 8 * 8192)
			halfway = mallinfo2().uordblks;
	}
	CU_ASSERT(mallinfo2().uordblks < halfway + (256 << 10));
	CU_ASSERT(tape_writer_status(script_writer()).definition_memory < 2 << 20);
	get(100, "/wiki/index");
	CU_ASSERT(requests_of(finish(), "GET /wiki/index") == 99 && notes == 2);
}
