/* What a finding says beside its causes. */
#pragma once

#include "postproc/analyses/tail/leads.h"
#include "postproc/analyses/tail/tail.h"

/* These write each clause between `before` and `after`. Calls that slow entries make more of come before the causes. */
void write_extra_calls(FILE *out, const struct tail_action *action, const char *before, const char *after);

/* What comes after them: one statement, failures, missing symbols, and how few entries it all rests on. */
void write_asides(FILE *out, const struct tail_action *action, const lead_list *leads, const char *before,
		  const char *after);

/* The key of the heaviest tally in a map of texts, and its count. */
const char *commonest(const struct map *tallies, uint64_t *count);
