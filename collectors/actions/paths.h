/*
 * Names HTTP paths. Whether a segment is an id may show only after many more requests, so a path's contexts have a
 * placeholder for their action, which a rename record names once that is known.
 */
#pragma once

#include "collectors/actions/name_table.h"
#include "collectors/actions/names.h"

/* The keys of paths have this bit, and no address has. */
#define PATH_KEY_BIT (UINT64_C(1) << 63)

struct paths;

/* Routes reach the tape through `actions`. Both outlive it. */
struct paths *paths_new(const struct run_options *options, struct name_table *actions);

/* As action_names_of_path, for a path that begins with a slash. */
struct action_name paths_name(struct paths *paths, const char *method, const char *sent, uint64_t server, bool ended);

/* The string for the path that was last named. */
uint32_t paths_define(struct paths *paths);

/* As action_names_flush. Returns how many paths have gone without a placeholder since the last time. */
uint64_t paths_flush(struct paths *paths, bool last);

void paths_free(struct paths *paths);
