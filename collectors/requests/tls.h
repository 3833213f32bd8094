/*
 * Joins a TLS library's plain text to the connection that carries it. Requests are found in the plain text, and their
 * times are those of the ciphertext: from the read that brought it, to the send that took the reply.
 */
#pragma once

#include "collectors/requests/connections.h"
#include "collectors/requests/threads.h"

/* The connection of a transfer that is TRANSFER_PLAIN_TEXT; NULL if that is unknown. */
struct connection *tls_connection(struct assembly *assembly, const struct thread *thread,
				  const struct transfer_event *transfer);

void tls_take_plain_text(struct assembly *assembly, const struct transfer_event *transfer);

/* A receive or a send on a connection whose plain text has been seen. */
void tls_take_ciphertext(struct thread *thread, struct connection *connection, const struct transfer_event *transfer);

/* Whether bytes look like the start of a TLS record. */
bool tls_begins_record(const uint8_t *bytes, size_t length);

/* Forgets the sessions whose connections have gone. */
void tls_sweep(struct assembly *assembly);
