/* What the interpreters share: turning a snapshot's script records into frames, in their places among the native. */
#pragma once

#include "bpf/abi/script_records.h"
#include "collectors/runtimes/runtime.h"

#include <string.h>

#define TEXT_ROOM (2 * SCRIPT_TEXT_BYTES + 1) /* for a record's text in UTF-8 */

struct raw_text {
	unsigned width; /* as in script_text */
	size_t size;
	unsigned char bytes[SCRIPT_TEXT_BYTES];
};

/* A frame's record, with its texts in UTF-8: empty where it has none. */
struct named_call {
	struct script_call record;
	uint64_t identity; /* of its code: made from its address, its line and its texts */
	char function[TEXT_ROOM], scope[TEXT_ROOM], file[TEXT_ROOM];
};

/* Addresses in the runtime's file. */
struct code_range {
	uint64_t start, size;
};

#define INTERPRETER_ACTIVITIES 4
#define RECENT_CALL_BITS 11

struct known_call {
	struct {
		uint64_t identity; /* as in named_call; never 0 */
		uint64_t place;	   /* its flags and its position */
	} key;
	const struct script_frame *frame;
};

/* A runtime's facts begin with this, so all the processes that run one file share it. Zero it, and fill its head. */
struct interpreter {
	/* Reads the string at an address. */
	bool (*read_text)(const struct interpreter *interpreter, struct target *target, uint64_t address,
			  struct raw_text *text);
	/* Returns NULL to leave the frame out. Clears `*lasting` if another try may give a fuller name. */
	const struct script_frame *(*name)(struct interpreter *interpreter, struct target *target,
					   const struct named_call *call, bool *lasting);
	struct code_range loop; /* the function that SCRIPT_LOOP stands for */
	bool loop_calls_core;	/* the instructions are run by a function that it calls, which is hidden with it */
	struct {
		struct code_range function;
		enum activity activity;
	} activities[INTERPRETER_ACTIVITIES]; /* that an exported function on the stack shows */

	struct map named;				 /* frames, by the key of a known_call */
	struct known_call recent[1 << RECENT_CALL_BITS]; /* these spare most frames the map */
	uint64_t loop_frame_bytes;
};

/* A runtime's state for a process. */
struct interpreter_process {
	struct interpreter *interpreter;
	struct target *target;
};

/* The end of a runtime's `attach`, and its `merge`. */
enum attach_result interpreter_attach(struct interpreter *interpreter, struct target *target, void **state);
void interpreter_merge(void *state, struct runtime_stack *stack);

/* Names a call that is in no snapshot, from the strings at `function` and `file`. NULL if they cannot be read. */
const struct script_frame *interpreter_name_call(const struct interpreter_process *process,
						 const struct script_call *record, uint64_t function, uint64_t file);

/* Empty if the file does not export the function. */
struct code_range exported_function(const struct runtime_file *file, const char *name);

/* Whether the string at `address` reads as `expected`, a text of a call. */
bool interpreter_has_text(const struct interpreter *interpreter, struct target *target, uint64_t address,
			  const char *expected);

/* Whether the call is of the few lines that start an installed program, such as bin/gunicorn. */
bool is_launcher(const struct named_call *call);

static inline bool has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* A runtime's `forget`, or the end of it. */
void interpreter_free(void *facts);
