/* How HTTP/1 hands a connection over to HTTP/2. */
#pragma once

#include "collectors/protocols/protocol.h"

/* Like conversation_switch. The request that asked for the upgrade goes on as stream 1. */
void http2_upgrade(struct conversation *conversation);
