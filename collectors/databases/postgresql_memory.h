/* Reads the prepared statements that a PostgreSQL backend holds, from its memory. It knows versions 13 to 18. */
#pragma once

#include "collectors/protocols/conversation.h"
#include "collectors/runtimes/target.h"

/* `top_context` is the address of TopMemoryContext. What is changing meanwhile, or is laid out otherwise, is left out.
 */
void postgresql_memory_list(struct target *target, uint64_t top_context, const struct statement_visitor *visitor);
