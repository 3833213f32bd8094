/* Tables: what analyses produce and formats print. Neither side knows more of the other than this. */
#pragma once

#include "formats/base/memory.h"
#include "formats/tape/records.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

struct event;

/* In data formats every type but text and flags is a plain number. The type says how people read it. */
enum cell_type {
	CELL_NULL,
	CELL_TEXT,
	CELL_FLAG,
	CELL_COUNT,
	CELL_ID, /* a number that is no quantity: a pid, a line, a CPU */
	CELL_ADDRESS,
	CELL_POINTER, /* an address among decimal numbers */
	CELL_NS,
	CELL_BYTES,
	CELL_DATE, /* nanoseconds since 1970, UTC */
	CELL_SIGNED,
	CELL_SIGNED_NS,
	CELL_REAL,
	CELL_SECONDS,
	CELL_PERCENT,
};

struct cell {
	enum cell_type type;
	bool estimate;	  /* marked for people; a table that has estimates also says so in a column */
	bool lower_bound; /* the same, for a count from which some were lost */
	union {
		const char *text;
		uint64_t number; /* CELL_FLAG to CELL_DATE */
		int64_t integer; /* CELL_SIGNED and CELL_SIGNED_NS */
		double real;
	};
};

/* NULL text, TAPE_UNKNOWN and reals that are not finite all make a null cell. */
static inline struct cell cell_null(void)
{
	return (struct cell){.type = CELL_NULL};
}

static inline struct cell cell_text(const char *text)
{
	return (struct cell){.type = text ? CELL_TEXT : CELL_NULL, .text = text};
}

static inline struct cell cell_number(enum cell_type type, uint64_t number)
{
	return (struct cell){.type = number == TAPE_UNKNOWN ? CELL_NULL : type, .number = number};
}

#define cell_flag(flag) cell_number(CELL_FLAG, (flag) ? 1 : 0)
#define cell_count(number) cell_number(CELL_COUNT, number)
#define cell_id(number) cell_number(CELL_ID, number)
#define cell_address(number) cell_number(CELL_ADDRESS, number)
#define cell_ns(number) cell_number(CELL_NS, number)
#define cell_bytes(number) cell_number(CELL_BYTES, number)
#define cell_date(number) cell_number(CELL_DATE, number)

/* For ids in which 0 means none. */
static inline struct cell cell_nonzero_id(uint64_t number)
{
	return number ? cell_id(number) : cell_null();
}

static inline struct cell cell_signed(int64_t integer)
{
	return (struct cell){.type = CELL_SIGNED, .integer = integer};
}

/* Rounds a mean or a difference of times. */
static inline struct cell cell_signed_ns(double ns)
{
	return fabs(ns) < 0x1p63 ? (struct cell){.type = CELL_SIGNED_NS, .integer = llround(ns)} : cell_null();
}

/* Rounds a count that was estimated from weights. */
static inline struct cell cell_rounded(double count)
{
	return count >= 0 && count < 0x1p63 ? cell_count((uint64_t)llround(count)) : cell_null();
}

static inline struct cell cell_real(double real)
{
	return (struct cell){.type = isfinite(real) ? CELL_REAL : CELL_NULL, .real = real};
}

static inline struct cell cell_seconds(double ns)
{
	return (struct cell){.type = CELL_SECONDS, .real = ns / 1e9};
}

static inline struct cell cell_ratio(double part, double whole)
{
	return whole != 0 ? cell_real(part / whole) : cell_null();
}

static inline struct cell cell_percent(double part, double whole)
{
	struct cell cell = cell_ratio(100 * part, whole);

	cell.type = cell.type == CELL_NULL ? CELL_NULL : CELL_PERCENT;
	return cell;
}

static inline struct cell cell_estimate(struct cell cell, bool estimate)
{
	cell.estimate = estimate;
	return cell;
}

/* A quantity as a real number; 0 for text and null. */
double cell_value(struct cell cell);

/* Hints for formats that people read. Data formats print every column as it is. */
enum column_hint {
	COLUMN_GROUP = 1 << 0,	     /* heads a run of rows, in place of a column; equal values must be adjacent */
	COLUMN_TOTAL = 1 << 1,	     /* adds up */
	COLUMN_SPARSE = 1 << 2,	     /* left out where every row is null, zero or false */
	COLUMN_COMMON = 1 << 3,	     /* stated once, above the rows, where they all agree */
	COLUMN_PATH = 1 << 4,	     /* of a file: its end matters most */
	COLUMN_LINE = 1 << 5,	     /* a line of the file in the column before it */
	COLUMN_BAR = 1 << 6,	     /* is drawn as a bar too */
	COLUMN_DEPTH = 1 << 7,	     /* indents the column after it */
	COLUMN_PROSE = 1 << 8,	     /* sentences, wrapped under the row and never cut */
	COLUMN_STACK = 1 << 9,	     /* function names, root first, between semicolons */
	COLUMN_WEIGHT = 1 << 10,     /* what the row's stack weighs in a flame graph */
	COLUMN_HIDES_ZERO = 1 << 11, /* a row with zero here is not worth a place in the default report */
	COLUMN_WRAPS = 1 << 12,	 /* gets more room than other words, and goes on in later lines where they are cut */
	COLUMN_SPARE = 1 << 13,	 /* left out where others would have to be cut short for it */
	COLUMN_YIELDS = 1 << 14, /* the same, but only once the gaps between columns have been narrowed */
	COLUMN_LINES = 1 << 20,	 /* lines between newlines, each with its own indent; only in a `plain` table */
};

struct column {
	const char *name;    /* in data formats */
	const char *heading; /* in text; NULL leaves the column out there */
	unsigned hints;
};

/* Where a table's rows go. */
struct rows {
	const struct table *table;
	void (*add)(void *receiver, const struct cell *cells); /* the cells' text need only last for the call */
	void (*remark)(void *receiver, const char *text);      /* may be NULL */
	void *receiver;
};

struct table {
	const char *name;   /* "ei.functions" */
	const char *title;  /* in capitals, for the banner */
	const char *legend; /* a sentence or two on how to read it; may be NULL */
	const struct column *columns;
	size_t column_count;

	/* The default text report shows the first `brief_rows` rows (of each group); 0 leaves the table out of it. */
	unsigned brief_rows;
	unsigned brief_groups; /* and this many groups; 0 is all */
	unsigned brief_least;  /* and leaves out a table with fewer rows than this, as saying nothing new */
	bool upright;	       /* few rows and many columns: text prints a line a column */
	bool plain;	       /* text prints each row as a paragraph, a column a line, with no headings */

	/* One of these is set. `state` is the analysis's, after its last pass. They may be called in any order. */
	void (*rows)(void *state, struct rows *out);
	/* For a table with a row a record: called in a pass of its own, with the events that the analysis takes. */
	void (*stream)(void *state, const struct event *event, struct rows *out);
};

#define TABLE_COLUMNS(array) .columns = (array), .column_count = ARRAY_SIZE(array)

/* Adds a row, which must have a cell for each column. */
void rows_add(struct rows *out, const struct cell *cells, size_t count);
#define ROW(out, ...)                                                                                                  \
	do {                                                                                                           \
		const struct cell cells_[] = {__VA_ARGS__};                                                            \
		rows_add(out, cells_, ARRAY_SIZE(cells_));                                                             \
	} while (0)

/* Adds a sentence for people under the table. What it says of the data must be in some table's cells too. */
__attribute__((format(printf, 2, 3))) void rows_remark(struct rows *out, const char *format, ...);
