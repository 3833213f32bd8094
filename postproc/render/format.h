/* An output format prints tables, events or both. It knows no analysis. A new one is a file and a row in list.c. */
#pragma once

#include "formats/base/error.h"
#include "postproc/analyses/analysis.h"

/* What a format is to write. It outlives the format's state. */
struct document {
	FILE *out; /* the caller checks it for write errors, and closes it */
	const struct scope *scope;
	const char *hosts; /* for headings: a host's name, or "3 hosts" */
	uint64_t date;	   /* when the earliest run began, or TAPE_UNKNOWN */
	bool chosen;	   /* the tables were named with --table */
	bool single;	   /* by one exact name */
	unsigned top;	   /* --top, or 0 */
	unsigned page_length;
	const char *source_dir; /* --source-dir, or NULL */
};

enum format_tables {
	TABLES_NONE,
	TABLES_ONE,
	TABLES_MANY,
};

/* The calls come in this order: open; the listener's passes; for each table begin_table, rows, end_table; finish. */
struct format {
	const char *name;
	bool binary;		  /* not for a terminal */
	const char *collected_by; /* the collector's analyses, such as "ei,rc", of which it needs one; may be NULL */

	enum format_tables tables; /* how many --table may name */
	const char *default_table; /* for TABLES_ONE; NULL if one must be named */
	/* Which tables it gets if none is named (for TABLES_MANY), and which may be named. NULL is all. */
	bool (*by_default)(const struct table *table);
	bool (*accepts)(const struct table *table);

	size_t state_size; /* its state begins as this many zero bytes */
	void (*open)(void *state, const struct document *document);
	struct listener listener; /* zero for a format that needs only tables */
	void (*begin_table)(void *state, const struct table *table);
	void (*row)(void *state, const struct cell *cells);
	void (*remark)(void *state, const char *text); /* this and those below may be NULL */
	void (*end_table)(void *state);
	int (*finish)(void *state, struct error *err);
	void (*close)(void *state); /* frees what the state holds, whether or not it finished */
};

/* Every format, the default first; NULL ends it. */
extern const struct format *const formats[];
