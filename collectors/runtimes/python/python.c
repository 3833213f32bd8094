/* CPython's row in the table of runtimes. */
#include "collectors/runtimes/runtime.h"

const struct runtime python_runtime = {.id = RUNTIME_PYTHON, .module = "[python]"};
