/* Which code each process had where, over time. It is told of events, and reads nothing itself. */
#pragma once

#include "collectors/stacks/mapping_events.h"
#include "collectors/stacks/proc.h"
#include "formats/base/map.h"
#include "formats/base/memory.h"

struct attachment;
struct module;

/* What one call of mmap mapped. The pieces of a mapping, and its copies in forked processes, share it. */
struct mapped {
	unsigned references;
	struct file_identity file;
	uint64_t time;	       /* when it was mapped, or else found */
	struct module *module; /* held; NULL until it is needed */
	char path[];
};

struct mapping {
	uint64_t start, end, offset;
	uint64_t from, until; /* times */
	struct mapped *what;
};

struct mappings {
	struct mapping *items;
	size_t count, room;
};

/* A process from a fork or exec to its next exec, or its end. */
struct space {
	uint32_t pid, parent;
	uint32_t key; /* the process's in the kernel side's maps; 0 until it is adopted */
	uint64_t began;
	struct space *earlier;	 /* that had the same pid */
	struct mappings current; /* by address; the kernel does not report unmapping, so some may be gone */
	struct mappings replaced;
	uint64_t last_replaced;
	uint64_t doubtful_from; /* its mappings are not known from this time on; UINT64_MAX if they are */
	uint64_t read_at;	/* when /proc was last read for it, and how many mappings there were then */
	size_t read_count;
	bool execed, selected;
	bool unopened;		       /* a current mapping may be without its module */
	struct module *jit;	       /* held; stands for its anonymous code */
	struct attachment *attachment; /* to its language runtime, or NULL */
};

/* Empty when zeroed. */
struct spaces {
	struct map processes;
	uint64_t gap_until; /* the end of the latest gap in the events */
	uint64_t swept_at, fully_swept_at;
};

/* Returns the space that the event made or changed, if it did. */
struct space *spaces_apply(struct spaces *spaces, const struct mapping_event *event);

/* Events between the two times may be missing. */
void spaces_note_gap(struct spaces *spaces, uint64_t from, uint64_t until);

/* The space that `pid` had at `time`. A process never heard of gets an empty, doubtful one. */
struct space *spaces_get(struct spaces *spaces, uint32_t pid, uint64_t time);

/* The latest space of `pid`, or NULL. */
struct space *spaces_latest(const struct spaces *spaces, uint32_t pid);

/* Corrects `space` by a reading of /proc that began at `read_at`, once the events up to its end have been applied. */
void spaces_correct(struct spaces *spaces, struct space *space, const struct mapping_reports *reports,
		    uint64_t read_at);

/* The mapping that held `address` at `time`, or NULL. Valid until the space next changes. */
const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time);

/* Lets go of what was replaced, or ended, before `time`. `exists` says whether a pid is in use at `now`. */
void spaces_settle(struct spaces *spaces, uint64_t time, uint64_t now, bool (*exists)(uint32_t pid));

void spaces_clear(struct spaces *spaces);
