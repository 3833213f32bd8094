/* What each id of one volume stands for. */
#pragma once

#include "formats/tape/reader.h"
#include "postproc/replay/catalog.h"

#define IDS_PER_PAGE 256

/* A tape of deep stacks has tens of millions of these. */
struct meaning {
	uint8_t type;  /* an enum record_type */
	uint8_t cut;   /* of a stack */
	bool cut_mark; /* a stack node that only says why those below it stop */
	bool unmade;   /* a stack that no event has needed yet, which has `node` in place of `object` */
	union {
		const void *object;
		struct {
			uint32_t caller, frame;
		} node;
	};
};

/* Empty when zeroed. */
struct meanings {
	struct catalog *catalog;
	const struct run *run;	     /* that the volume belongs to */
	VEC(struct meaning *) pages; /* by id, sparsely */
	const struct frame *unknown_frame;
	const struct stack *empty_stack, *orphaned_stack;
	const struct context *unknown_context;
};

/* Gives the run that a volume belongs to. `record` is NULL if the volume has lost its own. */
struct run_finder {
	const struct run *(*find)(void *state, const struct record_run *record);
	void *state;
};

/* Reads a volume's definitions into the catalog, asking `finder` once. Clear them even on failure. */
int meanings_read(struct meanings *meanings, struct tape_reader *reader, struct catalog *catalog,
		  struct run_finder finder, struct error *err);

void meanings_clear(struct meanings *meanings);

/* An id is looked up with the type that its user expects, so that a wrong one reads as unknown. */
static inline const struct meaning *meanings_find(const struct meanings *meanings, uint64_t id, enum record_type type)
{
	const struct meaning *page =
		id / IDS_PER_PAGE < meanings->pages.count ? meanings->pages.items[id / IDS_PER_PAGE] : NULL;

	return page && page[id % IDS_PER_PAGE].type == type ? &page[id % IDS_PER_PAGE] : NULL;
}

static inline const void *meanings_object(const struct meanings *meanings, uint64_t id, enum record_type type,
					  const void *unknown)
{
	const struct meaning *meaning = meanings_find(meanings, id, type);

	return meaning ? meaning->object : unknown;
}

/* For 0 and for orphans these give NULL for text, else a stack or a context of unknowns. */
static inline const char *meanings_text(const struct meanings *meanings, uint64_t id)
{
	return meanings_object(meanings, id, RECORD_STRING, NULL);
}

/* Enters the stack in the catalog, which must be finished, when it is first asked for. */
const struct stack *meanings_stack(const struct meanings *meanings, uint32_t id);

/* Takes no memory, and says only whether the stack is an orphan. */
static inline const struct stack *meanings_blank_stack(const struct meanings *meanings, uint32_t id)
{
	const struct meaning *meaning = meanings_find(meanings, id, RECORD_STACK);

	return id && (!meaning || meaning->cut == CUT_ORPHANED) ? meanings->orphaned_stack : meanings->empty_stack;
}

static inline const struct context *meanings_context(const struct meanings *meanings, uint32_t id)
{
	return meanings_object(meanings, id, RECORD_CONTEXT, meanings->unknown_context);
}
