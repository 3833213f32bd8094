/* Gets probes to the selected processes: those that are there at the start and, on a thread of its own, later ones. */
#pragma once

#include "collectors/probes/coverage.h"

struct watcher_setup {
	struct coverage_parts parts;
	struct probe_specs *probe_specs;
	int notices;
	char *const *command; /* held before its exec; or NULL */
	bool open_ended;      /* processes may be selected that descend from none that is there now */
	bool insists;	      /* the user asked for probes, so failing to place them fails the start */
};

struct watcher;

/* Returns once the processes that the census found, and COMMAND, have their probes. */
int watcher_open(const struct watcher_setup *setup, struct watcher **out, struct error *err);

/* Whether selected processes can be expected to run files that have not been seen yet. Ask before watcher_run. */
bool watcher_expects_files(const struct watcher *watcher);

/* Starts the thread, which has the specs and the catalog to itself until watcher_free. */
int watcher_run(struct watcher *watcher, struct error *err);

/* Stops the thread, and detaches every probe. */
void watcher_free(struct watcher *watcher);
DEFINE_AUTO(watcher)
