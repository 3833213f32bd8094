/* Markers and function entries, whose beginnings and ends the program itself shows. They outrank requests. */
#pragma once

#include "collectors/requests/state.h"

void named_take(struct assembly *assembly, const struct named_event *named);

/* Ends, unfinished, the entries that a process has left open; or, for 0, all. */
void named_abandon(struct assembly *assembly, uint64_t process, uint64_t time);
