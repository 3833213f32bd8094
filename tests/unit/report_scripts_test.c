/* Frames that have no address, and actions that --route merges when reporting. */
#include "formats/base/memory.h"
#include "tests/unit/report_fixture.h"

struct script_frame {
	enum module_kind kind;
	const char *function, *file;
	uint64_t displacement;
	bool runtime;
};

static uint32_t push_frame(uint32_t caller, struct script_frame like)
{
	const struct record_module module = {.kind = like.kind, .name = "[script]"};
	const struct record_frame frame = {.module = tape_define(script_writer(), RECORD_MODULE, &module, NULL),
					   .displacement = like.displacement};
	const struct record_stack stack = {.caller = caller,
					   .frame = tape_define(script_writer(), RECORD_FRAME, &frame, NULL)};

	WRITE(NAME, name, .frame = stack.frame, .function = script_text(like.function), .file = script_text(like.file),
	      .line = 7, .runtime = like.runtime);
	return tape_define(script_writer(), RECORD_STACK, &stack, NULL);
}

#define SCRIPT(caller, ...) push_frame(caller, (struct script_frame){.kind = MODULE_SCRIPT, __VA_ARGS__})

static void write_sample(uint32_t stack)
{
	WRITE(SAMPLE, sample, .time = START, .context = REQUEST("GET /"), .stack = stack, .weight_us = 1000);
}

REPORT_TEST(a_scripts_function_is_known_by_its_name_and_file_in_any_run)
{
	script_begin((struct plot){.analyses = "ei", .path = "a.rta"});
	write_sample(SCRIPT(0, .function = "get", .file = "cart.py", .displacement = 1));
	write_sample(SCRIPT(0, .function = "get", .file = "shop.py", .displacement = 2));
	script_end();
	script_begin((struct plot){.analyses = "ei", .path = "b.rta", .run = 2, .host = "beta"});
	write_sample(SCRIPT(0, .function = "get", .file = "shop.py", .displacement = 1));
	script_end();

	json_t *rows = TABLE_OF("ei.functions", "a.rta", "b.rta");
	CU_ASSERT(json_array_size(rows) == 2);
	ASSERT_NUMBER(ROW_WITH(rows, "object", "shop.py"), "samples", 2);
}

REPORT_TEST(a_call_site_is_the_applications_script_and_never_an_activity)
{
	script_begin((struct plot){.analyses = "rc"});
	uint32_t stack = SCRIPT(script_stack("main"), .function = "buy", .file = "shop.py", .displacement = 1);
	stack = SCRIPT(stack, .function = "execute", .file = "db.py", .displacement = 2, .runtime = true);
	stack = push_frame(stack, (struct script_frame){.kind = MODULE_FILE, .function = "extension"});
	stack = push_frame(stack, (struct script_frame){.kind = MODULE_ACTIVITY, .function = "garbage collection"});
	WRITE(WAIT, wait, .time = START, .context = REQUEST("GET /"), .entry = 1, .stack = stack, .blocked_ns = MS,
	      .weight = 1);
	script_end();
	ASSERT_TEXT(json_array_get(TABLE("rc.waits"), 0), "function", "buy");
}

REPORT_TEST(the_route_option_merges_a_tapes_actions_before_selection)
{
	static const char *const actions[] = {"GET /p/socks", "GET /p/:id", "PUT /p/hat", "GET /p/hat/reviews", "SET"};

	script_begin((struct plot){.analyses = "rc"});
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		ENTRY(.time = START, .context = REQUEST(actions[i]), .entry = i + 1, .elapsed_ns = MS);
	script_end();
	CU_ASSERT(json_array_size(TABLE("rc.actions", "--route", "/p/:slug")) == 4);
	CU_ASSERT(total_of(TABLE("rc.actions", "--route", "/p/:slug", "--action", "GET /p/:slug"), "entries") == 2);
}
