/*
 * The events that end a slice of a thread's time. They say what happened and what the thread had used by then, and the
 * collector decides whose work that was. Only a process that has served something sends them.
 */
#pragma once

#include "bpf/abi/events.h"

/* The counts that most slices leave as they were. They wrap around. */
struct rare_counts {
	__u32 minor_faults, major_faults;
	__u32 finds, files, getfcs, small_frames, huge_frames;
	__u16 lost_events, lost_steps;
};

/* What a thread has used in all. A slice is the difference of two, so a lost event only joins two slices. */
struct reading {
	__u64 cpu_ns, ready_ns;
	__u64 bytes_read, bytes_written;
	struct rare_counts rare;
	__u32 macros; /* it wraps around */
	__u32 flags;
};

enum reading_flags {
	READING_MISSED_MACROS = 1 << 0, /* no hook counted them for some of the time since the thread's last reading */
	READING_COUNTS_CALL = 1 << 1,	/* it includes the system call that the event tells of */
};

/* A thread's clocks at one instant. */
struct instant {
	__u64 time, cpu_ns, ready_ns;
};

struct slice_event {
	struct event event;
	struct reading used;
	struct instant call; /* where the system call or the sleep that the event tells of began; zeros if unseen */
};

enum transfer_kind {
	TRANSFER_RECEIVED,
	TRANSFER_SENT,
	TRANSFER_CONNECTING,
	TRANSFER_CLOSED,
	TRANSFER_PASSED_OVER, /* the thread has turned to connections that are not reported; see is_taken_connection */
};

enum transfer_flags {
	SOCKET_ACCEPTED = 1 << 0, /* else its process opened it */
	SOCKET_UNIX = 1 << 1,
	SOCKET_SEQUENCED = 1 << 2,    /* `sequence` and `next_sent` are TCP's */
	TRANSFER_FIRST = 1 << 3,      /* no bytes came before these, in either direction */
	TRANSFER_FROM_FILE = 1 << 4,  /* sendfile */
	TRANSFER_AMID_SEND = 1 << 5,  /* another thread is in a send on this socket, whose event is still to come */
	TRANSFER_PLAIN_TEXT = 1 << 6, /* a TLS library's: `socket` is its session, and `call` has only a time */
};

#define PAYLOAD_HEAD_BYTES 4096
#define PAYLOAD_CROWDED_BYTES 512 /* while the ring is over half full */
#define PAYLOAD_WHOLE_BYTES 65536 /* for a socket that the collector lists in `whole_sockets` */
#define PAYLOAD_TAIL_BYTES 64
#define UNIX_PATH_BYTES 108

/*
 * Followed by the first `head_length` and the last `tail_length` of the bytes, if the socket was accepted. A send on a
 * Unix socket that was not has the path of its listener as its head.
 */
struct transfer_event {
	struct slice_event slice;
	__u64 socket;  /* its address, which a later one may have too */
	__u64 arrived; /* when the first byte that was received reached the socket; 0 if unknown */
	__u32 inode;   /* tells it from those */
	__u32 size;
	__u32 sequence; /* of the first byte. On a Unix socket, a number that both ends share */
	union {
		__u32 next_sent;    /* the sequence number that the next byte to be sent will have */
		__u32 listener_pid; /* of a Unix socket that was not accepted */
	};
	__u32 late_ns; /* how long before the event a send was over, because its reader took the CPU */
	__u32 head_length;
	__u16 port; /* the server's, at either end */
	__u8 tail_length;
	__u8 kind;
	__u8 flags;
	__u8 losses;   /* changes when an event of this socket is lost, and of the few that share its counter */
	__u8 halvings; /* its connection is one in two to this power that are reported */
	__u8 unused;
	union {
		__u8 peer[16]; /* IPv4 as IPv4-mapped IPv6 */
		__u64 carrier; /* of plain text: the socket, where its session shows that; else 0 */
	};
};

/* Those that are taken at one number of halvings are also taken at any lower one. */
static inline int is_taken_connection(__u32 inode, __u32 halvings)
{
	return !((__u64)(inode * 0x9e3779b9U) << halvings >> 32);
}

/* What a wait can be for, by its system call. */
enum wait_kind {
	WAIT_OTHER,	 /* for work to come, or for anything else: a futex, a pipe, a socket */
	WAIT_EVENT_LOOP, /* for any of many descriptors */
	WAIT_SMALL_POLL, /* for one or two */
	WAIT_ACCEPT,
	WAIT_SYNC,
	WAIT_BUSY, /* never for work to come: a sleep, a disk, a page */
	WAIT_GIL,  /* for Python's lock, and so not for work to come either */
};

enum wait_reason {
	REASON_NONE,
	REASON_FAULT,
	REASON_RECLAIM,
};

#define THREAD_NAME_SIZE 16
#define CGROUP_NAME_SIZE 88
#define FILE_NAME_SIZE 64

/* All that is recorded of a thread outside the selection. */
struct outsider {
	char program[THREAD_NAME_SIZE];
	char cgroup[CGROUP_NAME_SIZE]; /* the last part of its path */
};

struct waker {
	__u64 time;
	__u64 process; /* with `tid`, of a selected thread */
	__u32 tid;
	__u32 kind; /* enum waker_kind */
};

#define NO_MACRO 0xffff

/*
 * A thread has slept or, for an event loop's wait and a sync, has made a call in which it might have. Unless the wait
 * is drawn for the tape, the event ends before `file`. One that is drawn may be followed by a snapshot.
 */
struct wait_event {
	struct slice_event slice;
	struct waker waker;
	__u64 began, blocked_ns; /* 0 if it did not sleep */
	__u64 life;		 /* the process or thread entry that it belongs to, in a process that serves nothing */
	__u32 place;		 /* a hash of the instruction and the stack pointer */
	__u32 weight;		 /* 0 unless it is drawn */
	__u16 macro;
	__u8 kind, reason;
	__u32 timeout_ms; /* that an event loop gave its wait, if it is known and it gave one; else 0 */
	char file[FILE_NAME_SIZE];
	struct outsider outsider; /* the waker, if it is one */
};

/* A thread has waited long for a CPU. This ends no slice. */
struct delay_event {
	struct event event; /* its time is the wait's end */
	__u64 elapsed_ns;
	struct cpu_holder {
		__u64 from, to;
		__u64 process; /* with `tid`, of a selected thread */
		__u32 tid;
		__u32 party; /* that thread, or an outsider's whole process, as the kernel numbers it */
		struct outsider outsider;
	} holder; /* who had the CPU for longest meanwhile, and its longest stretch; zeros if nobody is known to have */
	__u64 held_ns; /* in all its stretches */
	__u64 throttled;
};

enum named_change {
	NAMED_SWITCH, /* only `current` changes */
	NAMED_BEGIN,  /* `text` is its action */
	NAMED_END,
	NAMED_ACTION,
	NAMED_OWNER,
};

/* Something has happened to a marker or function entry, whose id is the event's `entry`; or, for 0, to a request. */
struct named_event {
	struct slice_event slice;
	__u64 current; /* the marker or function entry that the thread works for from now on, or 0 */
	__u32 change, kind;
	char text[LABEL_ACTION_SIZE];
};

/*
 * Sent each second for a thread that has run, and when it leaves its image. Its time and reading are those of the
 * thread's falling asleep or leaving; if it `runs`, they are not valid.
 */
struct progress_event {
	struct slice_event slice;
	__u64 sent;
	__u64 kernel_ns;    /* its CPU time as the kernel counts it, since its last such event */
	__u64 cpu_at_start; /* its reading when the run, or the thread, began */
	__u32 runs, leaves;
};

#define SOCKET_SLOTS 4096
#define PLACE_SLOTS 4096
#define SOCKET_CHECKS 512

/* What the collector tells the kernel side as it learns, and asks of it. */
struct feedback {
	__u32 whole_sockets[SOCKET_SLOTS]; /* inode numbers, each in the slot of its remainder */
	__u32 idle_places[PLACE_SLOTS];	   /* likewise, the places of waits whose stacks nobody wants */
	struct socket_check {
		__u64 socket;
		__u32 inode;
		__u32 is_open; /* the answer */
	} checks[SOCKET_CHECKS];
};
