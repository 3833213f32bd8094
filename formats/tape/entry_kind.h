/* The kinds of entry and their flags. The kernel side uses them too, so this includes nothing. */
#pragma once

enum entry_kind {
	ENTRY_PROCESS,
	ENTRY_THREAD,
	ENTRY_REQUEST,
	ENTRY_FUNCTION,
	ENTRY_MARKER,
	ENTRY_KINDS,
};

/* Sets of kinds have a bit for each. These are the two that every event is part of; the rest are units of work. */
#define KINDS_OF_LIFE (1U << ENTRY_PROCESS | 1U << ENTRY_THREAD)

enum entry_flags {
	ENTRY_PARTIAL = 1 << 0,	      /* began before the run, so its figures cover only the run */
	ENTRY_UNFINISHED = 1 << 1,    /* still open when the run ended */
	ENTRY_UNANSWERED = 1 << 2,    /* a request that ended with no reply */
	ENTRY_LOSSY = 1 << 3,	      /* some of its records were lost */
	ENTRY_EXECED = 1 << 4,	      /* a process entry that ended by exec */
	ENTRY_MORE_COMMANDS = 1 << 5, /* `commands` is a lower bound */
	ENTRY_HANDSHAKE = 1 << 6,     /* a turn that sets the connection up, and asks for no work */
	ENTRY_FAILED = 1 << 7,	      /* its reply was an error */
	ENTRY_BY_TURNS = 1 << 8,      /* no protocol gave its bounds: it is a read, and the writes until the next */
	ENTRY_ONE_WAY = 1 << 9,	      /* its protocol gives it no reply */
};

/* What ended a wait. */
enum waker_kind {
	WAKER_UNKNOWN,
	WAKER_THREAD,	 /* a selected one */
	WAKER_OUTSIDER,	 /* a thread outside the selection */
	WAKER_TIMER,	 /* the wait's own time ran out */
	WAKER_INTERRUPT, /* a device or the network, loopback too */
};
