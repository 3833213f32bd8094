/* Node's row in the table of runtimes. */
#include "collectors/runtimes/runtime.h"

const struct runtime node_runtime = {.id = RUNTIME_NODE, .module = "[node]"};
