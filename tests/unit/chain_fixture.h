/* Scripts a server whose slow requests wait for known things. Times are microseconds into one request's turn. */
#pragma once

#include "formats/base/memory.h"
#include "tests/unit/report_fixture.h"

#define SLOW_TURNS 5
#define TURNS (100 * SLOW_TURNS)

/* One entry of each turn. Its id is made from the turn's and its thread's. */
struct part {
	const char *program, *action;
	uint64_t tid;
};

#define SERVER ((struct part){"server", "GET /", 7})

/* Writes "t.rta", calling `write_turn` for each turn. The first SLOW_TURNS are to be the slow ones. */
void script_turns(void (*write_turn)(bool slow));

uint64_t at_us(uint64_t us);
uint64_t id_of(struct part part);
uint32_t context_of(struct part part);

/* It has one turn on its thread, unless it has time aside. Its CPU time is whatever its other states leave. */
void write_part(struct part part, uint64_t from_us, uint64_t to_us, struct record_entry entry);
#define PART(part, from_us, to_us, ...)                                                                                \
	write_part(part, from_us, to_us, (struct record_entry){.weight = 1, __VA_ARGS__})

/* A part with no action is its thread, between entries. */
void write_part_wait(struct part part, uint64_t from_us, uint64_t to_us, const char *macro, const char *stack,
		     struct record_wait wait);
#define WAIT(part, from_us, to_us, macro, stack, ...)                                                                  \
	write_part_wait(part, from_us, to_us, macro, stack, (struct record_wait){.entry_weight = 1, __VA_ARGS__})
#define WOKEN_BY(part) .waker = WAKER_THREAD, .waker_tid = (part).tid, .waker_entry = id_of(part)

void write_part_call(struct part part, uint64_t from_us, uint64_t to_us, uint64_t link);

/* One each millisecond. */
void write_part_samples(struct part part, uint64_t from_us, uint64_t to_us, const char *stack);

/* SERVER's finding, from a report that selects only it. It lasts until the next command. */
const char *server_sentence(void);

/* Prints `text` if it lacks `part`, or has it and should not. */
bool says(const char *text, const char *part, bool expected);
#define SAYS(text, part) CU_ASSERT(says(text, part, true))
#define NEVER_SAYS(text, part) CU_ASSERT(says(text, part, false))
