/* Go's row in the table of runtimes. */
#include "collectors/runtimes/runtime.h"

const struct runtime go_runtime = {.id = RUNTIME_GO, .module = "[go]"};
