/* The protocols, in the order in which they are asked. */
#include "collectors/protocols/state.h"
#include "formats/base/memory.h"

/* memcached is before RESP, whose inline commands would take the line of "set" and miss its data. */
const struct protocol *const protocol_table[] = {
	&protocol_memcached,
	&protocol_resp,
	&protocol_postgresql,
	&protocol_mysql,
};

const size_t protocol_count = ARRAY_SIZE(protocol_table);

_Static_assert(ARRAY_SIZE(protocol_table) <= MOST_PROTOCOLS, "each protocol needs a slot for what it shares");
