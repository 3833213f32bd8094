/*
 * A goroutine may run and park between two sights of its thread, as a gRPC handler that sleeps does. If its request
 * then stays quiet, the goroutine is looked for in the process's memory, so that the wait has its true reason.
 */
#pragma once

#include "collectors/requests/goroutine.h"

/* A goroutine has been started for the request, or may be woken at any moment by another. */
void unseen_add(struct assembly *assembly, const struct who *who, uint64_t id, struct work *request);

/* Every event from before `now` has been taken. */
void unseen_search(struct assembly *assembly, uint64_t now);
