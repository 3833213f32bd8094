/* Makes one list of a stack's native frames and those that its runtime put among them. */
#pragma once

#include "collectors/stacks/modules.h"
#include "collectors/stacks/unwinder.h"

#define RECENT_SCRIPT_SITES 2048

/* Ready when zeroed. The results are those of the latest blend_frames, innermost first. */
struct blend {
	struct site *sites[STACK_MAX_FRAMES];
	size_t count;
	enum stack_cut cut;
	struct module *scripts[RUNTIMES], *activities; /* made at their first frames */
	struct site *recent[RECENT_SCRIPT_SITES];      /* of those modules; these spare most frames the map */
};

/* Call it when the modules forget their sites. */
void blend_forget(struct blend *blend);

/* Has the runtime merge its frames with those of the unwinder's latest walk, which was given `attachment`. */
void blend_frames(struct blend *blend, struct modules *modules, struct unwinder *unwinder,
		  const struct attachment *attachment, enum unwind_extent extent);

/* Makes a stack of nothing but a runtime's frames. */
void blend_script(struct blend *blend, struct modules *modules, const struct runtime *runtime,
		  const struct script_frame *const *frames, size_t count, enum stack_cut cut);
