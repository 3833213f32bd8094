/*
 * What a tape's ids stand for, once resolved. Everything here is interned across volumes and hosts, and lasts as long
 * as the replay: equal things, text included, have equal addresses. Text that is unknown is NULL. An `index` counts
 * from 0 within its type, for arrays on the side.
 */
#pragma once

#include "formats/tape/records.h"

#include <stdbool.h>

struct module {
	uint32_t index;
	enum module_kind kind;
	const char *name, *path, *build_id;
	bool runtime;
};

/* Its frames have a function, a file and a line, and no displacement. */
static inline bool module_has_no_addresses(const struct module *module)
{
	return module->kind == MODULE_SCRIPT || module->kind == MODULE_ACTIVITY;
}

struct function {
	uint32_t index;
	const struct module *module;
	const char *name;   /* never NULL: "module+0xoffset" outside every symbol, "[unknown]" for a lost frame */
	const char *object; /* for a script's function, its file */
	bool named;	    /* by a symbol, and not by its place */
};

struct source_line {
	const struct function *function;
	const char *file;
	uint64_t line; /* 0 if unknown */
};

struct frame {
	uint32_t index;
	const struct module *module;
	uint64_t displacement; /* of the instruction (for a return address, of the call), or TAPE_UNKNOWN */
	const char *instruction;
	struct source_line real;	   /* the function that the linker knows, and the line within it */
	const struct source_line *inlined; /* the calls inlined there, innermost first */
	size_t inlined_count;
	bool runtime; /* kernel, vDSO, libc, a language runtime or an activity */
};

/* Causes beside those of enum stack_cut. */
enum {
	CUT_OTHER = 32, /* one that this build does not know */
	CUT_EMPTY,	/* the collector found no frame at all */
	CUT_ORPHANED,	/* damage took the stack's outer part, or all of it */
	CUT_LIMIT,
};

/* Never empty: a stack with no known frame has the one frame "[unknown]". */
struct stack {
	uint32_t index;
	unsigned cut;		    /* below CUT_LIMIT */
	const struct frame *frame;  /* the innermost */
	const struct stack *caller; /* NULL at the outermost known frame */
	/*
	 * The innermost frame of the application, and one of its script before a native one. Failing that, the
	 * innermost in user space, which has `runtime` set. It is an activity only if the stack has nothing else.
	 */
	const struct frame *call_site;
	const char *activity; /* the innermost one, such as "garbage collection"; NULL if there is none */
};

/* Contexts that differ only in their process and peer. Reports add up by cohort. */
struct cohort {
	uint32_t index;
	enum entry_kind kind;
	const char *host, *program, *owner, *action;
	const char *cgroup_path;
	const char *cgroup; /* as reports show it: its container or systemd unit if it is one, else its path */
};

struct context {
	uint32_t index;
	uint32_t pid; /* 0 if unknown */
	uint64_t serial;
	const struct cohort *cohort;
	const char *executable, *peer;
	struct tape_list ancestors;
};

/* One run of the collector. Its text is NULL if damage took the record. */
struct run {
	uint32_t index;
	bool baseline; /* it was given with --baseline */
	uint64_t id;
	const char *name;     /* its id, in hexadecimal */
	uint64_t started;     /* the date, in nanoseconds since 1970; TAPE_UNKNOWN if the record was lost */
	uint64_t clock_shift; /* added to a record's FIELD_TIME, modulo 2^64, gives a time as in struct event */
	const char *host, *kernel, *version, *analyses, *selection;
	uint64_t cpus, rate;
};

struct volume;

/* Sets of record types. */
#define RECORD_BITS 64
#define RECORD_BIT(type) (UINT64_C(1) << (type))

#define ASSERT_HAS_BIT(number, NAME, name)                                                                             \
	_Static_assert((number) < RECORD_BITS, #name " has no bit in a set of types");
RECORD_TYPES(ASSERT_HAS_BIT)

/* A record of the tape, with its usual ids resolved. */
struct event {
	const struct record *record;
	const struct volume *volume;
	const struct run *run;
	uint64_t time;		       /* on the wall clock, in nanoseconds since 1970 */
	const struct context *context; /* of its field `context`; NULL only if its type has none */
	const struct stack *stack;     /* of its field `stack`; likewise */
	const char *macro;	       /* of its field `macro`; NULL if that is unknown too */
	bool selected;		       /* its context meets the selection, and its time is within --from and --to */
};

/* Resolves any other id of a string in the event's record, such as a status. NULL for 0, and for an orphan. */
const char *event_text(const struct event *event, uint32_t id);

/* The same for a stack. NULL for 0. */
const struct stack *event_stack(const struct event *event, uint32_t id);

/* The line that the instruction came from: within the innermost inlined call, if there is one. */
static inline const struct source_line *frame_source(const struct frame *frame)
{
	return frame->inlined_count ? frame->inlined : &frame->real;
}

/* The name of the innermost inlined function, or NULL. */
static inline const char *frame_inlined_name(const struct frame *frame)
{
	return frame->inlined_count ? frame->inlined->function->name : NULL;
}

/* Requests, functions and markers are transactions, and have actions. */
static inline bool is_transaction(enum entry_kind kind)
{
	return kind != ENTRY_PROCESS && kind != ENTRY_THREAD;
}

/* Orders text by its bytes, with NULL last. */
int compare_text(const char *a, const char *b);

/* Order by name and place, so that ties in a table fall the same way whatever the order of the tapes. */
int compare_functions(const struct function *a, const struct function *b);
int compare_frames(const struct frame *a, const struct frame *b);

/* Why a stack is cut, in a few words; NULL for CUT_NONE. */
const char *stack_cut_name(unsigned cut);

/* Stands for the missing callers of a stack that stops short. */
#define STACK_CUT_MARK "[cut]"

/*
 * The stack's function names, inlined ones too, root first and between semicolons; one in a name becomes a colon.
 * A stack that stops short begins with STACK_CUT_MARK. The caller frees it.
 */
char *stack_fold(const struct stack *stack);
