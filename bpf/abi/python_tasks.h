/* Where CPython keeps asyncio's tasks, and the objects that lead to them. */
#pragma once

#include <linux/types.h>

/* What has been the same in every version. */
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_SIZE 16
#define PYTHON_REFERENT 16 /* in a cell, a weak reference, and what drives a coroutine for `await` */
#define PYTHON_DICT_KEYS 32
#define PYTHON_DICT_VALUES 40
#define PYTHON_FUTURE_LOOP 16	  /* a task is a future too */
#define PYTHON_FUTURE_CALLBACK 24 /* the first; it is cleared when the future is done */

/* Offsets, in bytes. */
struct python_task_layout {
	__u16 interpreter_modules;
	__u16 generator_frame; /* of a pointer before 3.11, and then of the frame itself */
	__u16 task_fields;     /* of struct python_task */
	__u16 thread_task;     /* of the running task, which a list of all follows; 0 before 3.14 */
	__u16 function_closure, tuple_items, frame_locals;
};

/* From 3.14, the task's place in its thread's list follows. */
struct python_task {
	__u64 awaited, coroutine, name, context;
};

/* How a dictionary's keys begin. A table of indices follows, and then the entries. */
union python_keys {
	struct {
		__u64 references, size, lookup, usable, entries;
	} old; /* before 3.11 */
	struct {
		__u64 references;
		__u8 log_size, log_index_bytes, has_only_texts;
		__u64 usable, entries;
	} new;
};

/* In order of insertion. Each ends with its key and its value. */
struct python_entries {
	__u64 address, count, words;
};

static inline void python_find_entries(unsigned minor, __u64 address, const union python_keys *keys,
				       struct python_entries *entries)
{
	const __u64 index_bytes = keys->old.size <= 0xff ? 1 : keys->old.size <= 0xffff ? 2 : 4;

	if (minor >= 11)
		*entries =
			(struct python_entries){address + sizeof keys->new + (1ULL << keys->new.log_index_bytes % 64),
						keys->new.entries, keys->new.has_only_texts ? 2 : 3};
	else
		*entries = (struct python_entries){address + sizeof keys->old + keys->old.size * index_bytes,
						   keys->old.entries, 3};
}

/* Where the values of a plain object's attributes are, in the order in which its class first set them. */
static inline __attribute__((always_inline)) __u64 python_attributes(unsigned minor, __u64 object, void *context,
								     __u64 (*word)(void *context, __u64 address))
{
	if (minor >= 13)
		return object + 24;
	if (minor == 12)
		return word(context, object - 24) + 1;
	return minor == 11 ? word(context, object - 32)
			   : word(context, word(context, object + 16) + PYTHON_DICT_VALUES);
}
