/* PostgreSQL, which is not recognised yet. */
#include "collectors/protocols/protocol.h"

static enum recognition recognise(const struct opening *opening)
{
	(void)opening;
	return RECOGNISED_NOT;
}

const struct protocol protocol_postgresql = {.recognise = recognise};
