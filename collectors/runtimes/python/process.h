/* What is known of a CPython file, and of a process that runs it. */
#pragma once

#include "collectors/runtimes/interpreter.h"
#include "collectors/runtimes/python/version.h"

struct python {
	struct interpreter interpreter;
	struct python_version version;
	struct map tables; /* struct line_table, by a call's identity */
	size_t table_bytes;
};

struct python_process {
	struct interpreter_process base;
	struct python_settings settings; /* as the kernel side has them */
	uint64_t all_tasks; /* before 3.14, asyncio's set of weak references to them; 0 until it is found */
	uint64_t next_search;
};

static inline uint64_t python_type_of(const struct python_process *process, uint64_t object)
{
	return target_word(process->base.target, object + PYTHON_OBJECT_TYPE);
}

/* The frame for the instruction `position` bytes into the code object at `code`; NULL if that is none. */
const struct script_frame *python_frame_at(const struct python_process *process, uint64_t code, uint32_t position);
