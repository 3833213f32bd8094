/* Go passes arguments in registers, and a function may put them in room that its caller leaves for that. */
#pragma once

#include "collectors/probes/code.h"

/* Whether the function at `address` begins by putting its first three words there, where they are at its return. */
bool go_keeps_arguments(const struct code *code, uint64_t address);
