/* One run: takes its analyses through their life, and carries events from the ring to the tape. */
#pragma once

#include "collectors/options/options.h"
#include "formats/tape/writer.h"

struct session;

/*
 * Loads, attaches and enables everything: on success every probe is live. `command_pid` is that of a held COMMAND, or
 * 0. `say` tells the operator of a choice that was made.
 */
int session_open(const struct run_options *options, uint32_t command_pid, void (*say)(const char *message),
		 struct session **out, struct error *err);

/* Puts all that is written in the file. Until the first call, the tape is removed if the session is freed. */
int session_commit(struct session *session, struct error *err);

/* Tells the user now, and the tape's reader in a note. */
void session_announce(struct session *session, const char *text);

/* Becomes readable when session_step should be called early. */
int session_fd(const struct session *session);

/* When session_step is due. */
uint64_t session_deadline(const struct session *session);

/* Drains the ring, and does what is due. Returns 0 to go on, 1 if the analyses want no more, or a negative errno. */
int session_step(struct session *session, struct error *err);

/* Closes the volume and begins the next. After a failure the run may go on: session_step tells. */
int session_switch(struct session *session, struct error *err);

/* Makes a tick, after which no record relies on a definition from before it. */
int session_define_anew(struct session *session, struct error *err);

/* Ends whatever is open, and closes the tape. */
int session_close(struct session *session, struct error *err);

struct session_status {
	struct tape_writer_status tape;
	uint64_t elapsed_ns, lost;
	uint64_t settled_ns;		  /* the collection's `settled`, as a time into the run */
	uint64_t processes;		  /* that the selection has matched */
	uint64_t beginning_cpu_ns;	  /* the part of the collector's that went on loading the probes */
	uint64_t ticked_ns, ticked_bytes; /* the time into the run of the last tick, and the volume's length after it */
	uint64_t collector_cpu_ns, collector_rss, probes_cpu_ns; /* as of then; the last may be TAPE_UNKNOWN */
	unsigned thinning[ANALYSES]; /* how many times less than was asked for each samples */
	unsigned shift_weight;	     /* the hooks on macros count in one part of the time in this many, or 0 */
};

struct session_status session_status(const struct session *session);

void session_free(struct session *session);
DEFINE_AUTO(session)
