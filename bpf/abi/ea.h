/*
 * What EA's kernel side shares with the collector and keeps in the common state. A macro crosses the ring twice, as
 * a call and as a return, so that one that is still waiting when the run ends is seen too.
 */
#pragma once

#include "bpf/abi/arguments.h"
#include "bpf/abi/events.h"
#include "bpf/abi/settings.h"

enum step_kind {
	STEP_CALL,	/* followed by pieces and a snapshot */
	STEP_RETURN,	/* followed by pieces; it, and not the call, says whose the macro was */
	STEP_NO_RETURN, /* the same, for a macro that ended without coming back to its caller */
	STEP_ENTER,	/* these three are a traced function's, and are followed by a snapshot */
	STEP_BACK,
	STEP_TAIL_CALL,
	STEP_UNWOUND, /* the collector makes these, for a function that was left with no return */
};

/* In place of an id: the collector is to decide which request, function or marker a step is part of, if any. */
#define ENTRY_UNDECIDED 1

/* Its `entry` is a caught process's or thread's id, ENTRY_UNDECIDED, or 0 in a return that turned out to be nobody's.
 */
struct step_event {
	struct event event;
	__u8 kind;
	__u8 entry_kind;
	__u8 only_forked; /* the image has not been exec'ed, and is no entry if it goes on to be */
	__u8 unused;
	__u16 macro;
	__u16 piece_bytes;
	__u64 lost_before; /* steps of this thread and entry, since the last one that was sent */
	__u64 began;	   /* in a return: when the macro did, or 0 if that was before the run */
	__u64 values[CALL_VALUES];
};

/* What the collector sets before the run begins. */
struct ea_controls {
	__u32 kinds; /* of the entries to catch, as bits by enum entry_kind; cleared once there are enough */
	__u32 stack_bytes;
	struct capture_plan plans[MACROS];
};

/* A program that uses a capture buffer can be preempted by one of another kind, so each kind has its own. */
enum capture_user {
	CAPTURE_AT_ENTER,
	CAPTURE_AT_EXIT,
	CAPTURE_AT_END,
	CAPTURE_USERS,
};

struct ea_thread {
	struct step_event function_step; /* too large for the stack, and a uprobe can be preempted by another */
	__u64 lost, lost_entry;		 /* steps not yet owned up to, and whose they were */
	__u8 call_sent;			 /* of the macro that it is in */
	__u8 unread;			 /* a bit for each of its arguments whose page was not mapped in */
};
