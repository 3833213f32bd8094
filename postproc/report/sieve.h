/* Tells which events are within a report's scope. */
#pragma once

#include "postproc/analyses/analysis.h"

struct sieve;

/* `scope` must outlive it. Free it with free(). */
struct sieve *sieve_new(const struct scope *scope);

/* Sets `selected` in events that are all of one type. */
void sieve_mark(struct sieve *sieve, struct event *events, size_t count);
