/* The protocols, in the order in which they are asked. */
#include "collectors/protocols/state.h"
#include "formats/base/memory.h"

/* HTTP and memcached are before RESP, whose inline commands would take the line of a GET or a "set". */
const struct protocol *const protocol_table[] = {
	&protocol_http,	   &protocol_http2,	&protocol_tls,	  &protocol_proxy,
	&protocol_fastcgi, &protocol_memcached, &protocol_resp,	  &protocol_postgresql,
	&protocol_mysql,   &protocol_websocket, &protocol_tunnel,
};

const size_t protocol_count = ARRAY_SIZE(protocol_table);

_Static_assert(ARRAY_SIZE(protocol_table) <= MOST_PROTOCOLS, "each protocol needs a slot for what it shares");
