/*
 * Follows the calls that requests make on connections that their process opened. A call is a turn: what is sent, and
 * what is received until the next send. Its bytes are not looked at.
 */
#pragma once

#include "collectors/requests/connections.h"
#include "collectors/requests/threads.h"

/* A connect, a send or a receive, which ended `parts`. */
void calls_take(struct thread *thread, struct connection *connection, const struct transfer_event *transfer,
		const struct slice_parts *parts);

/* Unclaimed work's calls become the request's. */
void calls_hand_over(struct work *unclaimed, struct work *request);

/* The work has ended, and so have its calls. */
void calls_finish_all(struct assembly *assembly, struct work *work);

/* The connection was closed at `time`, or unseen if that is 0. */
void calls_close(struct assembly *assembly, struct connection *connection, uint64_t time);
