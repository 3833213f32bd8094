/* What a finding says beside its causes. */
#pragma once

#include "postproc/analyses/tail/leads.h"
#include "postproc/analyses/tail/tail.h"

/* Writes each as a clause, between `before` and `after`: more calls, one statement, failures, missing symbols. */
void write_asides(FILE *out, const struct tail_action *action, const lead_list *leads, const char *before,
		  const char *after);

/* The key of the heaviest tally in a map of texts, and its count. */
const char *commonest(const struct map *tallies, uint64_t *count);
