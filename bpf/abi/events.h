/* What crosses the ring. These structs change freely: they are never the tape's format. */
#pragma once

#include "bpf/abi/snapshot.h"
#include "formats/tape/entry_kind.h"

#include <linux/types.h>

enum event_type {
	EVENT_PROCESS,
	EVENT_PROCESS_END,
	EVENT_CGROUP,
	EVENT_ENTRY,
	EVENT_TALLY,
	EVENT_SAMPLE,
	EVENT_SITE,
	EVENT_WAIT,
	EVENT_LEDGER,
	EVENT_STEP,
	EVENT_TYPES,
};

struct who {
	__u64 process; /* the serial number of the program image, which is also the id of its entry */
	__u64 cgroup;
	__u32 uid, pid, tid;
	__u32 unused;
};

/* Begins every event. The struct for its type may be followed by a label, a tally and a snapshot. */
struct event {
	__u16 type;
	__u16 label_at, tally_at, snapshot_at; /* offsets from here; 0 for none */
	__u64 time;
	__u64 entry; /* the request, function or marker that it is part of, or 0; an entry event's own id */
	struct who who;
};

#define LABEL_BYTES 3072
#define LABEL_ACTION_SIZE 96
#define LABEL_OWNER_SIZE 48

/* What an entry's action, peer and owner are made from. Only `length` of the bytes cross the ring. */
struct label {
	__u32 connection; /* the socket's inode number */
	__u32 number;	  /* of the turn on that connection, from 1 */
	__u64 total;	  /* bytes read so far */
	__u8 peer[16];	  /* IPv4 as IPv4-mapped IPv6 */
	__u16 port;
	__u8 kind;
	__u8 unix_socket;
	__u16 length;
	__u16 named; /* `names` is valid */
	struct {
		char action[LABEL_ACTION_SIZE], owner[LABEL_OWNER_SIZE]; /* empty when not set */
	} names;							 /* those that a marker set, or a function's */
	__u8 bytes[LABEL_BYTES];					 /* a request's first */
};

enum outcome {
	OUTCOME_DONE,
	OUTCOME_ERROR,
	OUTCOME_INTERRUPTED,
};

#define TALLY_SLOTS 20
#define TALLY_KEY(macro, outcome) ((macro) << 3 | (outcome))
#define TALLY_ESTIMATED 4 /* in a key: the slot counts a shift's macros by their weight */
#define TALLY_MACRO(key) ((key) >> 3)
#define TALLY_OUTCOME(key) ((key)&3)

/* Counts of macros. Only the `used` slots cross the ring. */
struct tally {
	__u32 lock;
	__u32 used;
	struct tally_slot {
		__u32 key, count;
		__u64 elapsed_ns;
	} slots[TALLY_SLOTS];
};

#define NAME_SIZE 256
#define MAX_ANCESTORS 64

struct identity {
	char program[NAME_SIZE], executable[NAME_SIZE];
	__u32 ancestors[MAX_ANCESTORS]; /* nearest first, then zeros */
};

enum process_origin {
	PROCESS_FOUND, /* it was running before the hooks were attached */
	PROCESS_FORKED,
	PROCESS_EXECED,
};

/* A selected program image. It comes before the image's other events unless the ring was full, and may come twice. */
struct process_event {
	struct event event;
	__u32 key; /* in the map of processes */
	__u32 origin;
	struct identity identity;
};

#define CGROUP_NAMES_SIZE 1024

struct cgroup_event {
	struct event event;
	__u32 length;
	__u32 cut;				   /* the outermost names did not fit */
	char names[CGROUP_NAMES_SIZE + NAME_SIZE]; /* innermost first, each with its NUL */
};

/* What a thread uses. Each figure only grows, so an entry's share is a sum of differences. */
struct usage {
	__u64 wall_ns, cpu_ns, ready_ns;
	__u64 minor_faults, major_faults;
	__u64 macros, finds, files, getfcs, bytes_read, bytes_written, small_frames, huge_frames;
};

#define USAGE_FIGURES (sizeof(struct usage) / sizeof(__u64))
#define ENTRY_TURNS 4
#define EXIT_NONE (-1)

/* An entry that has ended. Its time is when a thread first took it up. */
struct entry_event {
	struct event event;
	__u64 arrived; /* of a request's first byte; 0 if unknown */
	__u64 queued_ready_ns;
	__u64 done;					/* the time of the last reply, or of the end */
	__u64 done_wall_ns, done_cpu_ns, done_ready_ns; /* of `used`, until then */
	struct usage used;
	__u64 peak_pages;   /* 0 if unknown */
	__s32 exit;	    /* as wait() gives it, or EXIT_NONE */
	__u32 weight;	    /* 0 if RC's sampling passed it over */
	__u32 shift_weight; /* the factor of that which is due to the hooks' rests */
	__u16 flags;
	__u8 kind;
	__u8 missed_macros; /* it lived through a rest */
	struct entry_turn {
		__u64 from, to, tid;
	} turns[ENTRY_TURNS];
};

struct sample_event {
	struct event event;
	__u64 weight_ns;
	__u32 cpu;
	__u32 in_rest; /* so its entry is not known */
};

struct site_event {
	struct event event;
	__u32 macro, cpu;
	__u64 weight;
};

struct wait_event {
	struct event event;
	__u64 began, elapsed_ns, blocked_ns;
	__u32 macro, weight;
	__u32 shared;
	__u32 entry_weight; /* see struct record_wait */
	__u64 life;	    /* the id of the process or thread entry that it belongs to, if it is part of no other */
};

struct ledger {
	__u64 kernel_ns, entries_ns, shared_ns, between_ns, rested_ns;
};

struct ledger_event {
	struct event event;
	struct ledger cpu;
};
