/* Says what the kernel side is to capture of each macro, and turns what it captured into text. */
#pragma once

#include "bpf/abi/arguments.h"
#include "collectors/macros/line.h"
#include "formats/base/memory.h"

struct parameters;

/* A run of pieces as they crossed the ring. */
struct pieces {
	const void *bytes;
	size_t length;
};

struct call {
	uint32_t macro;
	uint64_t values[CALL_VALUES];
	struct pieces before, after;
};

/* Payloads, exec's arguments and environments are captured only if `with_data` is set. */
struct parameters *parameters_new(bool with_data);

struct capture_plan parameters_plan(const struct parameters *parameters, uint32_t macro);

/* Returns text such as `AT_FDCWD, "/etc/passwd", O_RDONLY`, which lives in `line`. */
const char *parameters_decode(const struct parameters *parameters, const struct call *call, struct line *line);

void parameters_free(struct parameters *parameters);
DEFINE_AUTO(parameters)
