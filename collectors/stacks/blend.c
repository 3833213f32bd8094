/* Gives runtimes' frames their sites, and cuts the result to what was asked for. */
#include "collectors/stacks/blend.h"

#include <string.h>

static struct site *find_site(struct blend *blend, struct modules *modules, const struct runtime *runtime,
			      const struct script_frame *frame)
{
	struct module **module = frame->is_activity ? &blend->activities : &blend->scripts[runtime->id];

	if (!*module)
		*module = modules_keep(modules, frame->is_activity ? module_new(MODULE_ACTIVITY, "[runtime]", NULL)
								   : module_new(MODULE_SCRIPT, runtime->module, NULL));

	struct site *site = module_site(*module, frame->number, false);
	site->script = frame;
	site->owner = frame->name.library ? OWNER_RUNTIME : OWNER_APPLICATION;
	return site;
}

static struct site *site_of(struct blend *blend, struct modules *modules, const struct runtime *runtime,
			    const struct script_frame *frame)
{
	struct site **recent = &blend->recent[frame->number % RECENT_SCRIPT_SITES];

	if (!*recent || (*recent)->script != frame || (*recent)->module != blend->scripts[runtime->id])
		*recent = find_site(blend, modules, runtime, frame);
	return *recent;
}

void blend_forget(struct blend *blend)
{
	memset(blend->recent, 0, sizeof blend->recent);
}

static bool add(struct blend *blend, struct site *site)
{
	if (blend->count == STACK_MAX_FRAMES) {
		blend->cut = CUT_DEPTH;
		return false;
	}
	blend->sites[blend->count++] = site;
	return true;
}

void blend_frames(struct blend *blend, struct modules *modules, struct unwinder *unwinder,
		  const struct attachment *attachment, enum unwind_extent extent)
{
	const struct runtime *runtime = attachment->module->language;
	struct runtime_stack *stack = &unwinder->stack;
	size_t next = 0;

	if (runtime->merge)
		runtime->merge(attachment->state, stack);
	blend->count = 0;
	blend->cut = stack->cut;
	for (size_t place = 0; place <= stack->count; place++) {
		for (; next < stack->placed.count && stack->placed.items[next].place <= place; next++) {
			struct site *site = site_of(blend, modules, runtime, stack->placed.items[next].frame);

			if (!add(blend, site))
				return;
			if (extent == UNWIND_TO_CALL_SITE && site->owner == OWNER_APPLICATION) {
				blend->cut = CUT_CALL_SITE;
				return;
			}
		}
		if (place < stack->count && !stack->native[place].hidden && !add(blend, unwinder->sites[place]))
			return;
	}
}

void blend_script(struct blend *blend, struct modules *modules, const struct runtime *runtime,
		  const struct script_frame *const *frames, size_t count, enum stack_cut cut)
{
	blend->count = 0;
	blend->cut = cut;
	for (size_t i = 0; i < count; i++)
		add(blend, site_of(blend, modules, runtime, frames[i]));
}
