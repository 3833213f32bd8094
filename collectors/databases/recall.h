/* Recalls the statements that were prepared before the run, from the server that holds them. */
#pragma once

#include "collectors/protocols/conversation.h"
#include "collectors/stacks/stacks.h"

/* Zero it. */
struct recall {
	uint64_t paid_until; /* when the time that it has taken will be within its share */
};

/* As a conversation's listener does, for the process that has `pid` at `time`. */
bool recall_statements(struct recall *recall, struct stacks *stacks, uint32_t pid, uint64_t time,
		       const struct statement_visitor *visitor);
