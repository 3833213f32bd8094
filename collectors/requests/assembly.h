/*
 * Assembles requests, functions and markers from the kernel side's events, after the fact, and says whose each sample,
 * wait and step is. It makes no system call, so tests can replay events through it.
 */
#pragma once

#include "collectors/protocols/conversation.h"
#include "collectors/requests/claims.h"
#include "formats/text/selection.h"

#define SEARCHED_BYTES 3072 /* of a request, by --contains */

struct assembly;

struct assembly_setup {
	void *context;

	/* Takes each event once it is known whose it is. Both are valid only during the call. */
	void (*deliver)(void *context, const struct event *event, const struct claim *claim);

	/* Counts a limit that was met. The text is static. */
	void (*note)(void *context, const char *text);

	/* Has the kernel side answer `feedback->checks`, which end at the first with no socket. */
	void (*check_sockets)(void *context);

	struct feedback *feedback;
	const text_list *contents; /* of --contains */
	uint32_t entry_weight;	   /* RC takes one entry in this many */
	bool reads_tls;		   /* TLS libraries are probed */

	/* As go_search, in the process that has `pid` at `time`. It may be NULL. */
	bool (*search_goroutines)(void *context, uint32_t pid, uint64_t time, struct go_sighting *sightings,
				  size_t count);

	/* As python_search_tasks, in the same. It may be NULL. */
	bool (*search_tasks)(void *context, uint32_t pid, uint64_t time, task_visitor *visit, void *visit_context);

	/* As recall_statements. It may be NULL. */
	bool (*recall)(void *context, uint32_t pid, uint64_t time, const struct statement_visitor *visitor);
};

/* What the setup points to outlives it. */
struct assembly *assembly_new(const struct assembly_setup *setup);

/* Takes any event of the ring, in order, other than the news of a new process or cgroup. */
void assembly_take(struct assembly *assembly, const struct event *event);

/* Call it after each pass over the ring. Whatever has waited too long to learn whose it is goes to the likeliest. */
void assembly_settle(struct assembly *assembly, uint64_t now);

/* Whether that looks for goroutines or tasks, and finds more of them the more often it is called. */
bool assembly_searches(const struct assembly *assembly);

/* Call it about once a second, after the sweep of threads. Ends what has gone quiet, and what was closed unseen. */
void assembly_tick(struct assembly *assembly, uint64_t now);

/* The run is over: whatever is open ends, unfinished. */
void assembly_close(struct assembly *assembly, uint64_t now);

void assembly_free(struct assembly *assembly);
