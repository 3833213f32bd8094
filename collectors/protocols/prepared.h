/* Remembers prepared statements and portals by name, within bounds. Connections share one copy of each text. */
#pragma once

#include "collectors/protocols/span.h"
#include "formats/base/map.h"

#define PREPARED_A_CONNECTION 4096
#define PREPARED_BYTES_IN_ALL (16 << 20)
#define PREPARED_NAME_BYTES 63 /* that count, as in PostgreSQL */

struct statement {
	const char *verb; /* from conversation_text */
	const char *text; /* NULL if it has none */
	bool unseen;	  /* its preparation was not seen, and `text` is only a label */
	bool recalled;	  /* its preparation was not seen, and `text` is from the server's memory */
};

/* What all connections share. Empty when zeroed, and again once all their tables are cleared. */
struct prepared_store {
	struct map texts;
	size_t bytes;
	unsigned labelled_connections;
};

/* One connection's. Empty when zeroed. */
struct prepared {
	struct map by_name;
};

/* NULL, or valid until the table changes. */
const struct statement *prepared_find(const struct prepared *prepared, struct span name);

/* Copies the statement. Without room it forgets the table's oldest ones, and at worst this one. */
void prepared_add(struct prepared_store *store, struct prepared *prepared, struct span name,
		  struct statement statement);

void prepared_remove(struct prepared_store *store, struct prepared *prepared, struct span name);
void prepared_clear(struct prepared_store *store, struct prepared *prepared);
