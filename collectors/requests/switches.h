/*
 * Follows a thread from one goroutine to the next. A goroutine works for the request that it read or answered; else for
 * the one that started it, or that waits for its I/O; else, by inference, for the one that woke it or that it wakes.
 */
#pragma once

#include "collectors/requests/goroutine.h"

void switches_take(struct assembly *assembly, const struct goroutine_event *event);
