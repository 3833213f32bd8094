/* Writes small tapes with known contents, and runs txreport's commands on them in this process. */
#pragma once

#include "formats/base/clock.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <jansson.h>

#define US NS_PER_US
#define MS NS_PER_MS
#define SECOND NS_PER_SECOND

/* The monotonic time at which every run here begins, and its date unless the plot says otherwise. */
#define START (1000 * SECOND)
#define START_DATE (UINT64_C(1772373900) * SECOND) /* 2026-03-01 14:05:00 UTC */

/* Only `analyses` is needed. */
struct plot {
	const char *analyses, *path, *host, *build_id;
	uint64_t run, delay_ns;
};

/* Begins the tape that the calls below write to, by default "t.rta" of host "alpha". */
void script_begin(struct plot plot);
struct tape_writer *script_writer(void);

struct actor {
	const char *program, *owner, *cgroup, *action, *peer;
	enum entry_kind kind;
	uint64_t pid, parent;
};

uint32_t script_context(struct actor actor);
#define CONTEXT(...) script_context((struct actor){__VA_ARGS__})
#define REQUEST(name) CONTEXT(.program = "server", .kind = ENTRY_REQUEST, .action = (name))

/*
 * A stack from words, outermost first: "main", "libc:read", "kernel:schedule", "outer+inlined", or "0x40" for code with
 * no symbol, or "doing:garbage_collection" for an activity. "cut" first makes it stop short. A function `f` is at line
 * 10 of f.c.
 */
uint32_t script_stack(const char *words);

uint32_t script_text(const char *text);
#define WRITE(TYPE, name, ...) tape_write(script_writer(), RECORD_##TYPE, &(struct record_##name){__VA_ARGS__})

void script_samples(unsigned count, uint64_t time, uint32_t context, const char *stack, uint64_t weight_us);

/* Writes it with a weight of 1 if it has none, and with its optional figures unknown if they are 0. */
void script_entry(struct record_entry entry);
#define ENTRY(...) script_entry((struct record_entry){__VA_ARGS__})

/* Writes the tick for second `second` of the run, from 1. It cost the collector 1 ms. */
void script_tick(unsigned second);
void script_switch(void);
void script_end(void);
void script_abandon(void); /* leaves the tape unfinished */

/* What a command printed. It lasts until the next. */
struct printout {
	int status;
	char *out, *err;
};

const struct printout *run_txreport(const char *const *words);
#define TXREPORT(...) run_txreport((const char *const[]){"txreport", __VA_ARGS__, NULL})

/* A table's rows, which last until the next command. TABLE reads "t.rta", and TABLE_OF the tapes that it is given. */
json_t *parse_rows(const struct printout *printout);
#define TABLE_OF(name, ...) parse_rows(TXREPORT("--format", "json", "--table", name, __VA_ARGS__))
#define TABLE(...) TABLE_OF(__VA_ARGS__, "t.rta")

/* The first row whose columns hold the texts given, as column and text in turn; NULL if there is none. */
json_t *find_row(json_t *rows, const char *const *pairs);
#define ROW_WITH(rows, ...) find_row(rows, (const char *const[]){__VA_ARGS__, NULL})

/* A flag reads as 0 or 1, and anything else that is no number as NAN. */
double number_in(json_t *row, const char *column);
const char *text_in(json_t *row, const char *column); /* "" unless it is text */
bool is_null_in(json_t *row, const char *column);
double total_of(json_t *rows, const char *column);

bool is_near(double value, double expected, double tolerance);
#define ASSERT_NEAR(row, column, expected, tolerance) CU_ASSERT(is_near(number_in(row, column), expected, tolerance))
#define ASSERT_NUMBER(row, column, expected) ASSERT_NEAR(row, column, expected, 1e-6)
#define ASSERT_TEXT(row, column, expected) CU_ASSERT_STRING_EQUAL(text_in(row, column), expected)
#define ASSERT_SAYS(text, part) CU_ASSERT_PTR_NOT_NULL(strstr(text, part))

/* A test in a scratch folder of its own. */
void script_clear(void);
#define REPORT_TEST(name)                                                                                              \
	static void name##_body(void);                                                                                 \
	TEST(name)                                                                                                     \
	{                                                                                                              \
		scratch_enter();                                                                                       \
		name##_body();                                                                                         \
		script_clear();                                                                                        \
		scratch_leave();                                                                                       \
	}                                                                                                              \
	static void name##_body(void)
