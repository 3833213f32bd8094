/*
 * known_tape PATH HOST NAME: writes a small tape with round figures. NAME names its program, a function and more.
 * The host "rebuilt" has another build of the program.
 */
#include "tests/system/workloads/made_tape.h"

#include "formats/base/memory.h"

#include <string.h>

#define US NS_PER_US

static struct tape_writer *tape;
static uint32_t module, search, book, odd;
static uint32_t in_serve, in_search, in_compare, in_book, in_commit, in_odd, in_cut;

static uint32_t call(uint32_t caller, const char *function, uint64_t line, struct tape_list inlined)
{
	struct record_name name = {
		.function = tape_string(tape, function),
		.file = tape_string(tape, "/build/shop/src/shop.c"),
		.line = line,
		.displacement = 0x1000 + line,
		.instruction = tape_string(tape, inlined.count ? "cmp eax, ebx" : "add eax, 0x1"),
		.inlined = inlined,
	};

	return DEFINE(tape, STACK, stack, .caller = caller, .frame = made_frame(tape, module, name));
}

static void define_stacks(const char *name, const char *build_id)
{
	const uint64_t compare[] = {tape_string(tape, "compare"), tape_string(tape, "../../../secret/key.h"), 1};
	const struct tape_list none = {0};

	module = DEFINE(tape, MODULE, module, .name = "shop", .path = "/usr/bin/shop", .build_id = build_id);
	in_serve = call(call(0, "main", 5, none), "serve", 10, none);
	in_search = call(in_serve, "search", 20, none);
	in_compare = call(in_serve, "search", 21, (struct tape_list){compare, ARRAY_SIZE(compare)});
	in_book = call(in_serve, "book", 30, none);
	in_commit = call(in_book, "commit", 40, none);
	in_odd = call(in_serve, name, 50, none);
	in_cut = call(DEFINE(tape, STACK, stack, .cut = CUT_NO_RULE), "orphan", 60, none);
}

static void write_samples(uint32_t context, uint32_t stack, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		WRITE(tape, SAMPLE, sample, .time = TAPE_START + i * NS_PER_MS, .context = context, .tid = 100,
		      .stack = stack, .weight_us = 1000);
}

/* 1,000 of each action. Searches overlap one another, and each hundredth booking blocks for 30 ms. */
static void write_requests(void)
{
	for (uint64_t i = 0; i < 1000; i++) {
		uint64_t time = TAPE_START + i * 2 * NS_PER_MS, blocked = i % 100 == 50 ? 30 * NS_PER_MS : 0;
		const uint64_t turn[] = {100, 2500 * US, 500 * US};

		WRITE(tape, ENTRY, entry, .time = time, .context = search, .entry = 1000 + i, .tid = 100, .weight = 1,
		      .elapsed_ns = 3000 * US, .queued_ns = 2500 * US, .cpu_ns = 500 * US, .macros = 2, NO_EXIT,
		      .turns = {turn, ARRAY_SIZE(turn)});
		if (blocked)
			WRITE(tape, WAIT, wait, .time = time + 50 * US, .context = book, .entry = 2000 + i, .tid = 101,
			      .macro = tape_string(tape, "fdatasync"), .stack = in_commit, .elapsed_ns = blocked,
			      .blocked_ns = blocked, .weight = 1);
		WRITE(tape, ENTRY, entry, .time = time, .context = book, .entry = 2000 + i, .tid = 101, .weight = 1,
		      .elapsed_ns = 125 * US + blocked, .cpu_ns = 125 * US, .blocked_ns = blocked, .macros = 8,
		      .files = 2, NO_EXIT);
	}
	WRITE(tape, WAIT, wait, .time = TAPE_START, .context = odd, .tid = 102,
	      .macro = tape_string(tape, "epoll_wait"), .stack = in_serve, .elapsed_ns = NS_PER_MS,
	      .blocked_ns = NS_PER_MS, .weight = 4);
}

/* The second call of commit switches to another fiber, and never comes back. */
static void write_trace(const char *name)
{
	const struct {
		uint64_t at_us, nest;
		uint32_t stack;
		const char *macro;
		uint64_t elapsed_us;
	} steps[] = {
		{0, 0, in_serve, "read", 100},	   {100, 0, in_book, "enter", 0},    {200, 1, in_commit, "enter", 0},
		{250, 2, in_commit, "write", 250}, {600, 1, in_commit, "back", 400}, {700, 0, in_book, "back", 600},
		{800, 0, in_commit, "enter", 0},   {900, 0, in_serve, "close", 50},
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		WRITE(tape, STEP, step, .time = TAPE_START + steps[i].at_us * US, .context = book, .entry = 7,
		      .tid = 101, .nest = steps[i].nest, .stack = steps[i].stack,
		      .macro = tape_string(tape, steps[i].macro), .parameters = i == 0 ? name : "",
		      .returned = steps[i].elapsed_us > 0,
		      .elapsed_ns = steps[i].elapsed_us ? steps[i].elapsed_us * US : TAPE_UNKNOWN);
	WRITE(tape, CAUGHT, caught, .time = TAPE_START, .context = book, .entry = 7, .elapsed_ns = 1000 * US);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return STATUS_USAGE;

	const char *name = argv[3];
	tape = made_tape_begin(argv[1], argv[2], "ei,ea,rc");
	search = made_context(tape, name, "GET /search");
	book = made_context(tape, name, "POST /book");
	odd = made_context(tape, name, name);
	define_stacks(name, strcmp(argv[2], "rebuilt") == 0 ? "4567cdef" : "0123abcd");
	write_samples(search, in_search, 400);
	write_samples(search, in_compare, 200);
	write_samples(book, in_book, 250);
	write_samples(odd, in_odd, 100);
	write_samples(odd, in_cut, 50);
	write_requests();
	write_trace(name);
	WRITE(tape, LOSS, loss, .time = TAPE_START, .analysis = "ei", .cause = "the ring was full", .count = 17);
	return made_tape_end(tape, 2 * NS_PER_SECOND);
}
