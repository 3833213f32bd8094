/* Says whose an event is: its action, whether it meets the selection, and its context on the tape. */
#pragma once

#include "collectors/actions/actions.h"
#include "collectors/origins/processes.h"
#include "formats/tape/writer.h"

struct origins;

struct origin {
	bool selected;	      /* for an entry event, the entry; for any other, the event */
	bool part_selected;   /* what happened within it, such as the macros that an entry event carries */
	uint32_t context;     /* 0 unless one of those holds; valid while the writer's ids are */
	struct action action; /* its name is NULL outside requests, functions and markers, and in one with no action */
	bool contents_cut;    /* --contains did not match, but the request is longer than what was searched */
};

/* All three outlive it. */
struct origins *origins_new(const struct selection *selection, struct processes *processes, struct tape_writer *tape);

struct origin origins_of_event(struct origins *origins, const struct event *event);

/* The context of a process as a whole, under only the selections that name processes; 0 if they rule it out. */
uint32_t origins_of_process(struct origins *origins, const struct process *process);

/* The same verdict, without touching the tape. */
bool origins_selects_process(struct origins *origins, const struct process *process);

void origins_free(struct origins *origins);
