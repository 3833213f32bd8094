/* HotSpot's row in the table of runtimes. */
#include "collectors/runtimes/runtime.h"

const struct runtime hotspot_runtime = {.id = RUNTIME_HOTSPOT, .module = "[java]"};
