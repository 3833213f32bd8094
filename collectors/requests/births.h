/*
 * Which work each goroutine was started for. Go names a goroutine's parent only from 1.21, and a parent may come and go
 * unseen. But each of its processors hands out ids in order, so the ids that went in a slice are that slice's.
 */
#pragma once

#include "bpf/abi/go.h"
#include "collectors/requests/work.h"
#include "formats/base/map.h"

#define BIRTH_SLOTS 16384

struct birth {
	uint64_t process, id;
	uint64_t creator;   /* the goroutine whose slice it was, or 0 */
	uint64_t time;	    /* the end of that slice */
	uint64_t last_read; /* the socket that the creator had last received on */
	struct work_ref work;
	bool has_ended;
};

struct unseen {
	uint64_t process, id;
	struct work_ref request;
	uint32_t pid;
};

/* Empty when zeroed. */
struct births {
	struct map processors;	   /* the struct go_ids of each */
	struct birth *slots;	   /* BIRTH_SLOTS of them, each with the latest id that falls in it */
	VEC(struct unseen) unseen; /* see unseen.h */
};

/* Ids from `first` up to but not including `end`. */
struct id_range {
	uint64_t first, end;
};

struct new_ids {
	struct id_range ranges[2];
};

/* The ids that a processor has handed out since it was last heard of, as far as they can be told. */
struct new_ids births_advance(struct births *births, uint64_t process, uint64_t processor, struct go_ids ids);

static inline bool new_ids_hold(const struct new_ids *ids, uint64_t id)
{
	return (id >= ids->ranges[0].first && id < ids->ranges[0].end) ||
	       (id >= ids->ranges[1].first && id < ids->ranges[1].end);
}

/* The record of a goroutine's birth, which is blank if there was none. */
struct birth *births_add(struct births *births, uint64_t process, uint64_t id);

/* NULL if it was not seen, or has been forgotten. */
const struct birth *births_find(const struct births *births, uint64_t process, uint64_t id);

/* Forgets a process that has ended; or, for 0, all. */
void births_forget(struct births *births, uint64_t process);
