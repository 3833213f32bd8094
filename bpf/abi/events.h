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
	EVENT_STEP,
	EVENT_TRANSFER,
	EVENT_WAIT,
	EVENT_DELAY,
	EVENT_NAMED,
	EVENT_PROGRESS,
	EVENT_GOROUTINE,
	EVENT_TASK,
	EVENT_HANDOVER,
	/* The collector makes these. */
	EVENT_CALL,
	EVENT_LEDGER,
	EVENT_CONNECTION,
	EVENT_GO_THREAD, /* a thread of a server has first been seen to run Go */
	EVENT_TYPES,
};

enum event_flags {
	EVENT_OF_SERVER =
		1 << 0, /* its process has served something, so it may be part of a request, function or marker */
	EVENT_PARKED = 1 << 1, /* the collector's own wait, of a goroutine */
	EVENT_AWAITS = 1 << 2, /* the same, of an asyncio task */
};

struct who {
	__u64 process; /* the serial number of the program image, which is also the id of its entry */
	__u64 cgroup;
	__u32 uid, pid, tid;
	__u32 followed; /* --follow has added its process, which is selected whatever the selection says */
};

/* Begins every event. */
struct event {
	__u8 type, flags;
	__u16 snapshot_at; /* from here, if a snapshot follows the struct for its type; else 0 */
	__u32 size;	   /* with all that follows; only in those that are EVENT_OF_SERVER */
	__u64 time;
	__u64 entry; /* an entry event's own id. In others the collector puts the request, function or marker, or 0 */
	struct who who;
};

/* Of the texts that markers set. */
#define LABEL_ACTION_SIZE 96
#define LABEL_OWNER_SIZE 48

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

/* Counts of macros, which follow an EVENT_TALLY. Only the `used` slots cross the ring. */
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
#define EXIT_NONE (-1)

/* A process or thread entry that has ended. Its time is when it began. */
struct life_event {
	struct event event;
	__u64 ended;
	struct usage used;
	__u64 peak_pages; /* 0 if unknown */
	__s32 exit;	  /* as wait() gives it, or EXIT_NONE */
	__u32 weight;	  /* 0 if RC's sampling passed it over */
	__u16 flags;
	__u8 kind;
	__u8 missed_macros; /* no hook counted them for some of its life */
};

struct sample_event {
	struct event event;
	__u64 weight_ns;
	__u32 cpu;
	__u32 unused;
};

struct site_event {
	struct event event;
	__u32 macro, cpu;
	__u64 weight;
};
