/* Says whose an event is: its action, whether it meets the selection, and its context on the tape. */
#pragma once

#include "collectors/origins/processes.h"
#include "collectors/requests/claims.h"
#include "formats/tape/writer.h"

struct origins;

struct origin {
	bool selected;
	uint32_t context; /* 0 where nothing of its entry is selected; valid while the writer's ids are */
	const struct claim *claim;
};

/* All three outlive it. */
struct origins *origins_new(const struct run_options *options, struct processes *processes, struct tape_writer *tape);

struct origin origins_of_event(struct origins *origins, const struct event *event, const struct claim *claim);

/* The tape's strings for a request's status and statement; 0 where it has none. */
uint32_t origins_status(struct origins *origins, const struct exchange *exchange);
uint32_t origins_statement(struct origins *origins, const struct exchange *exchange);

/* As action_names_flush. */
void origins_flush(struct origins *origins, bool last, void (*note)(void *context, const char *text, uint64_t count),
		   void *context);

/* The context of a process as a whole, under only the selections that name processes; 0 if they rule it out. */
uint32_t origins_of_process(struct origins *origins, const struct process *process);

/* The same verdict, without touching the tape. */
bool origins_selects_process(struct origins *origins, const struct process *process);

void origins_free(struct origins *origins);
