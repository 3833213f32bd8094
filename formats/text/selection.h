/* The selection options, which have one syntax and one meaning in both programs. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/memory.h"
#include "formats/tape/records.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

/* An IPv4 network is held as an IPv4-mapped IPv6 one. */
struct network {
	uint8_t address[16];
	unsigned bits;
};

typedef VEC(char *) text_list;

/* Empty when zeroed, and then it matches everything. Different options must all hold; a repeated one is a choice. */
struct selection {
	bool all;
	text_list programs, owners, actions; /* globs, as fnmatch takes them with no flags in the C locale */
	text_list cgroups;		     /* paths from the root of cgroup v2: a leading slash and no trailing one */
	text_list contents;		     /* --contains, which only the collector can apply */
	VEC(uint32_t) pids;
	VEC(struct network) peers;
	unsigned kinds;		   /* bits by enum entry_kind */
	text_list entry_functions; /* the globs of --entry function:GLOB */
	bool any_function;	   /* --entry function, with no glob */
};

enum selection_option {
	SELECT_PROGRAM = 0x1000,
	SELECT_OWNER,
	SELECT_PID,
	SELECT_CGROUP,
	SELECT_ENTRY,
	SELECT_ACTION,
	SELECT_PEER,
	SELECT_CONTAINS,
	SELECT_ALL,
};

/* Rows for a getopt_long table. */
/* clang-format off */
#define SELECTION_OPTIONS \
	{"program", required_argument, NULL, SELECT_PROGRAM}, \
	{"owner", required_argument, NULL, SELECT_OWNER}, \
	{"pid", required_argument, NULL, SELECT_PID}, \
	{"cgroup", required_argument, NULL, SELECT_CGROUP}, \
	{"entry", required_argument, NULL, SELECT_ENTRY}, \
	{"action", required_argument, NULL, SELECT_ACTION}, \
	{"peer", required_argument, NULL, SELECT_PEER}, \
	{"contains", required_argument, NULL, SELECT_CONTAINS}, \
	{"all", no_argument, NULL, SELECT_ALL}
/* clang-format on */

/* The lines of --help that explain them. */
extern const char selection_help[];

int selection_add(struct selection *selection, enum selection_option option, const char *argument, struct error *err);

/* What is known of an event's origin. Text that is unknown is NULL, and matches no option about it. */
struct subject {
	const char *program, *executable, *owner, *cgroup;
	uint32_t pid;
	struct tape_list ancestors;
	enum entry_kind kind; /* ENTRY_PROCESS for an event outside requests, functions and markers */
	const char *action;   /* for a function entry, the function's name */
	const char *peer;     /* an address with no port, or "unix" */
};

/* For an entry itself: --entry must name its kind. */
bool selection_matches_entry(const struct selection *selection, const struct subject *subject);

/* For a sample, macro or page: all of them are part of a process and a thread, so those two kinds match any. */
bool selection_matches_event(const struct selection *selection, const struct subject *subject);

/* Whether an option other than --entry can only be met by requests, functions or markers. */
bool selection_needs_entries(const struct selection *selection);

/* The options as they could be typed again, or "" for none. The text of --contains is left out. The caller frees it. */
char *selection_describe(const struct selection *selection);

const char *entry_kind_name(enum entry_kind kind);

void selection_clear(struct selection *selection);
