/* Tells which events are within a report's scope. */
#pragma once

#include "postproc/analyses/analysis.h"

struct event_filter;

/* `scope` must outlive it. Free it with free(). */
struct event_filter *event_filter_new(const struct scope *scope);

/* Sets `selected` in events that are all of one type. */
void event_filter_mark(struct event_filter *event_filter, struct event *events, size_t count);
