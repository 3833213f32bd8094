/* many_samples PATH COUNT: writes the tape of a large server, with that many samples and a request for every four. */
#include "tests/system/workloads/made_tape.h"

#include "formats/base/memory.h"

#define FUNCTIONS 20000
#define LINES 4 /* in each function */
#define ACTIONS 200
#define DEEPEST 60

static uint32_t frames[FUNCTIONS][LINES], contexts[ACTIONS];

static unsigned below(unsigned limit)
{
	return (unsigned)(drand48() * limit);
}

/* Mostly small. */
static unsigned skewed_below(unsigned limit)
{
	return below(1 + below(1 + below(limit)));
}

static void define_code(struct tape_writer *tape)
{
	uint32_t module = DEFINE(tape, MODULE, module, .name = "server", .path = "/usr/bin/server", .build_id = "5e");

	for (unsigned function = 0; function < FUNCTIONS; function++) {
		AUTO_FREE char *name = xasprintf("server::unit%u::Handler::step%u(Request&)", function / 40, function);
		AUTO_FREE char *file = xasprintf("src/unit%u.cc", function / 40);

		for (unsigned line = 0; line < LINES; line++)
			frames[function][line] = made_frame(
				tape, module,
				(struct record_name){.function = tape_string(tape, name),
						     .file = tape_string(tape, file),
						     .line = 1 + function % 40 * LINES + line,
						     .displacement = function * 64 + line * 4,
						     .instruction = tape_string(tape, "mov rax, [rdi+0x8]")});
	}
	for (unsigned action = 0; action < ACTIONS; action++) {
		AUTO_FREE char *name = xasprintf("GET /resource%u/:id", action);

		contexts[action] = made_context(tape, "server", name);
	}
}

/* A walk down a call graph in which each function has one usual callee, and seven rare ones. */
static uint32_t random_stack(struct tape_writer *tape, unsigned action)
{
	uint32_t stack = DEFINE(tape, STACK, stack, .frame = frames[0][0]);
	unsigned function = 1 + action;

	for (unsigned depth = 10 + below(DEEPEST - 10); depth; depth--) {
		stack = DEFINE(tape, STACK, stack, .caller = stack, .frame = frames[function][0]);
		function = (function * 31 + (below(100) ? 0 : 1 + below(7)) * 1009 + 7) % FUNCTIONS;
	}
	return DEFINE(tape, STACK, stack, .caller = stack, .frame = frames[function][below(LINES)]);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return STATUS_USAGE;

	struct tape_writer *tape = made_tape_begin(argv[1], "large", "ei,rc");
	uint64_t count = strtoull(argv[2], NULL, 10);
	unsigned action = 0;

	srand48(1);
	define_code(tape);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t time = TAPE_START + i * NS_PER_MS, entry = 1 + i / 4;

		if (i % 4 == 0) {
			uint64_t ready_ns = skewed_below(100000) * NS_PER_US;

			action = skewed_below(ACTIONS);
			WRITE(tape, ENTRY, entry, .time = time, .context = contexts[action], .entry = entry, .tid = 100,
			      .weight = 1, .elapsed_ns = 4 * NS_PER_MS + ready_ns, .cpu_ns = 4 * NS_PER_MS,
			      .ready_ns = ready_ns, .macros = 2 + action % 7, NO_EXIT);
		}
		WRITE(tape, SAMPLE, sample, .time = time, .context = contexts[action], .entry = entry, .tid = 100,
		      .stack = random_stack(tape, action), .weight_us = 1000);
	}
	return made_tape_end(tape, count * NS_PER_MS);
}
