/*
 * Finds the few fields that txprof reads in HTTP/2's header blocks. libnghttp2 decodes strings and knows the static
 * table. The dynamic table is followed here, since an inflater for each connection would hold every cookie, and would
 * stop for good at the first entry that is older than the run. An index counts back from the newest entry, so it is
 * enough to count the entries and to keep those that matter.
 */
#pragma once

#include "collectors/protocols/span.h"

#define HPACK_STATIC_ENTRIES 61

enum field_kind {
	FIELD_OTHER,
	FIELD_METHOD,
	FIELD_PATH,
	FIELD_STATUS,
	FIELD_TRACEPARENT,
	FIELD_GRPC_STATUS,
	FIELD_UNNAMED, /* its value is known, but its name is that of an entry that was not seen */
	FIELD_UNSEEN,  /* it is such an entry */
};

struct field {
	enum field_kind kind;
	struct span value; /* valid until the next call */
	bool cut;	   /* the value goes on */
	uint32_t entry;	   /* stands for an unseen entry, until the table is cleared */
};

/* For all connections. It is ready when zeroed. */
struct hpack_decoder {
	struct nghttp2_hd_inflater *inflater;
	struct field static_table[HPACK_STATIC_ENTRIES];
};

/* For one direction of a connection. When zeroed, all its entries are unseen. */
struct hpack_table {
	struct hpack_entry *kept; /* newest first */
	uint32_t added;		  /* entries, ever */
	uint32_t known;		  /* how many of the newest were seen, and are kept if they matter */
	uint32_t bytes_added;	  /* at least; it wraps */
	uint32_t size;		  /* the most bytes that the peer's table holds; 0 if unknown */
};

/* `room` is how many more bytes may be held. */
struct hpack_reader {
	struct hpack_decoder *decoder;
	struct hpack_table *table;
	size_t *room;
	struct span rest; /* of the block */
};

/* Returns 1 and fills `field`, 0 at the end of the block, or -1 if it is malformed or cut short. */
int hpack_next(struct hpack_reader *reader, struct field *field);

/* Makes all its entries unseen, as they are once a block was missed. */
void hpack_table_clear(struct hpack_table *table, size_t *room);

void hpack_decoder_clear(struct hpack_decoder *decoder);
