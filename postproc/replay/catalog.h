/* Interns what the volumes define, so that equal things from any volume or host are one object. */
#pragma once

#include "formats/base/map.h"
#include "formats/elf/debug_directory.h"
#include "formats/text/routes.h"
#include "postproc/pool.h"
#include "postproc/replay/model.h"

/* Empty when zeroed. Text given to it must come from catalog_text. */
struct catalog {
	struct map texts, modules, builds, functions, frames, cohorts, contexts;
	struct pool stacks;
	const struct routes *routes; /* those of --route, or NULL; set it before the first volume is read */
	struct map callees;	     /* the stacks that are not their caller's first */
};

struct inlined_name {
	const char *function, *file;
	uint64_t line;
};

/* What a frame is called, as in record_name. */
struct frame_name {
	const char *function, *object, *file, *instruction;
	uint64_t line, start, displacement;
	bool runtime;
	VEC(struct inlined_name) inlined;
};

/* NULL for NULL and for "". */
const char *catalog_text(struct catalog *catalog, const char *text);

/* `like` has every field but the index. A NULL `run` is for the module of unknowns. */
const struct module *catalog_module(struct catalog *catalog, const struct module *like, const struct run *run);

struct frame *catalog_frame(struct catalog *catalog, const struct module *module, uint64_t displacement,
			    bool returned_to);

/* Names the frame, unless it already has a fuller name. */
void catalog_name_frame(struct catalog *catalog, struct frame *frame, const struct frame_name *name);

/* For a module that has no addresses: the frame that has this name, in whatever run. */
const struct frame *catalog_named_frame(struct catalog *catalog, const struct module *module,
					const struct frame_name *name);

/* With a caller, `cut` is ignored: the stack has its caller's. */
const struct stack *catalog_stack(struct catalog *catalog, const struct stack *caller, const struct frame *frame,
				  unsigned cut);

/* Both have every field but the indexes, `like->cohort` and `cohort->cgroup`. The ancestors are copied. */
const struct context *catalog_context(struct catalog *catalog, const struct context *like, const struct cohort *cohort);

/* Names the frames of each module that has a file in `directories`, and returns how many modules that was. */
size_t catalog_apply_debug_files(struct catalog *catalog, struct debug_directories *directories);

/* Gives every frame a function. Call it once all volumes are in, and before stacks of their frames are made. */
void catalog_finish(struct catalog *catalog);

void catalog_clear(struct catalog *catalog);
