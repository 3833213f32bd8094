/* Joins the locator, the unwinder and the tape's definitions. */
#include "collectors/stacks/stacks.h"

#include "collectors/stacks/blend.h"
#include "collectors/stacks/definitions.h"
#include "collectors/stacks/kernel.h"
#include "collectors/stacks/locator.h"
#include "collectors/stacks/mapped_file.h"
#include "formats/base/clock.h"

#include <errno.h>

#define LONGEST_EXEC_NS NS_PER_SECOND

struct stacks {
	struct naming *naming;
	struct locator locator;
	struct unwinder unwinder;
	struct blend blend;
	struct definitions definitions;
	struct module *unmapped, *kernel; /* the kernel's is made at its first frame */
	struct kernel_layout kernel_layout;
};

DEFINE_AUTO(stacks)

/* A process at a time. */
struct moment {
	struct locator *locator;
	struct space *space;
	uint64_t time;
};

int stacks_open(struct tape_writer *tape, int runtimes_map, struct stacks **out, struct error *err)
{
	AUTO(stacks) stacks = xcalloc(1, sizeof *stacks);
	int result =
		naming_start(&stacks->naming, err) ?: locator_open(&stacks->locator, stacks->naming, runtimes_map, err);

	if (result)
		return result;
	stacks->definitions.tape = tape;
	stacks->definitions.naming = stacks->naming;
	stacks->definitions.era = tape_writer_era(tape);
	stacks->unmapped = modules_keep(&stacks->locator.modules, module_new(MODULE_UNMAPPED, "[unmapped]", NULL));
	*out = TAKE(stacks);
	return 0;
}

static void follow_era(struct stacks *stacks)
{
	if (!definitions_follow_era(&stacks->definitions))
		return;
	modules_forget(&stacks->locator.modules);
	blend_forget(&stacks->blend);
}

static struct moment moment_of(struct stacks *stacks, uint32_t pid, uint64_t time)
{
	follow_era(stacks);
	if (modules_need_names_flushed(&stacks->locator.modules))
		definitions_write_names(&stacks->definitions, true);
	return (struct moment){&stacks->locator, locator_space(&stacks->locator, pid, time), time};
}

void stacks_adopt(struct stacks *stacks, uint32_t pid, uint32_t key)
{
	locator_adopt(&stacks->locator, pid, key);
}

void stacks_poll(struct stacks *stacks)
{
	locator_poll(&stacks->locator);
	follow_era(stacks);
	definitions_write_names(&stacks->definitions, false);
}

void stacks_settle(struct stacks *stacks, uint64_t time)
{
	locator_settle(&stacks->locator, time);
	follow_era(stacks);
	definitions_write_names(&stacks->definitions, false);
}

void stacks_flush(struct stacks *stacks)
{
	follow_era(stacks);
	definitions_write_names(&stacks->definitions, true);
}

static struct site *find_site(void *context, uint64_t address, bool returned_to)
{
	const struct moment *moment = context;

	return locator_site(moment->locator, moment->space, moment->time, address, returned_to);
}

static struct site *find_running_site(struct moment *moment, uint64_t address, bool returned_to)
{
	struct site *site = find_site(moment, address, returned_to);

	if (!site)
		locator_recheck(moment->locator, moment->space);
	return site ?: find_site(moment, address, returned_to);
}

static void stop_at(struct unwinder *unwinder, struct site *site, enum stack_cut cut)
{
	unwinder->sites[0] = site;
	unwinder->shapes[0] = (struct frame_shape){0};
	unwinder->count = 1;
	unwinder->cut = cut;
}

/* A system call's result is -ENOSYS until it has one. execve's last act is to point the registers at the entry. */
static bool has_old_registers(struct moment *moment, const struct snapshot *snapshot)
{
	if (!moment->space->execed || moment->time - moment->space->began >= LONGEST_EXEC_NS ||
	    (int32_t)snapshot->registers[REGISTER_RESULT] != -ENOSYS)
		return false;

	const struct site *site = find_site(moment, snapshot->registers[SNAPSHOT_IP], false);
	return !site || !site->module->image || site->displacement != image_entry(site->module->image);
}

/* From the moment that execve drops the old program until it ends, the registers are still that program's. */
static void stop_in_old_program(struct stacks *stacks, const struct moment *moment, uint64_t address)
{
	struct moment before = {moment->locator, moment->space->earlier, moment->space->began - 1};
	struct site *site = before.space ? find_site(&before, address, true) : NULL;

	if (site && site->follows_macro)
		stop_at(&stacks->unwinder, site, CUT_BYTES);
	else
		stop_at(&stacks->unwinder, module_site(stacks->unmapped, address, true), CUT_NO_MAPPING);
}

static void write_note(struct stacks *stacks, struct attachment *attachment)
{
	const struct record_note note = {.time = monotonic_ns(), .analysis = "run", .text = attachment->target.note};

	if (!note.text || attachment->noted_era == stacks->definitions.era + 1)
		return;
	attachment->noted_era = stacks->definitions.era + 1;
	tape_write(stacks->definitions.tape, RECORD_NOTE, &note);
}

static bool has_frames(const struct attachment *attachment)
{
	return attachment && attachment->result == ATTACH_DONE &&
	       (attachment->module->language->step || attachment->module->language->merge);
}

/* Returns whether the frames are in the blend, and not only in the unwinder. */
static bool walk(struct stacks *stacks, struct moment *moment, const struct snapshot *snapshot, struct site *first,
		 enum unwind_extent extent)
{
	struct attachment *attachment = moment->space->attachment;
	bool blends = has_frames(attachment);

	if (blends) {
		target_allow_reads(&attachment->target);
		stacks->unwinder.stack.time = moment->time;
		unwinder_walk_attached(&stacks->unwinder, snapshot, first, extent, attachment, find_site, moment);
		blend_frames(&stacks->blend, &stacks->locator.modules, &stacks->unwinder, attachment, extent);
		attachment_publish(attachment);
	} else {
		unwinder_walk(&stacks->unwinder, snapshot, first, extent, find_site, moment);
	}
	if (attachment)
		write_note(stacks, attachment);
	if (stacks->unwinder.cut == CUT_NO_MAPPING)
		locator_recheck(moment->locator, moment->space);
	return blends;
}

/* Returns as walk does. */
static bool unwind_user(struct stacks *stacks, struct moment *moment, const struct snapshot *snapshot,
			enum unwind_extent extent)
{
	uint64_t address = snapshot->registers[SNAPSHOT_IP];
	bool in_macro = snapshot->flags & SNAPSHOT_IN_MACRO;
	struct site *first = in_macro ? find_site(moment, address, true) : NULL;

	/* execve, sigreturn and restarts move the instruction pointer while the system call is still under way. */
	if (!first || !first->follows_macro) {
		if (in_macro && has_old_registers(moment, snapshot)) {
			stop_in_old_program(stacks, moment, address);
			return false;
		}
		first = find_running_site(moment, address, false);
	}
	if (!first) {
		stop_at(&stacks->unwinder, module_site(stacks->unmapped, address, false), CUT_NO_MAPPING);
		return false;
	}
	return walk(stacks, moment, snapshot, first, extent);
}

static void add_kernel(struct stacks *stacks)
{
	stacks->kernel_layout = kernel_layout_read();
	stacks->kernel = modules_keep(&stacks->locator.modules, module_new(MODULE_KERNEL, "[kernel]", NULL));
	stacks->kernel->build_id = stacks->kernel_layout.build_id;
	if (!stacks->kernel_layout.hidden)
		stacks->kernel->names = name_source_for_kernel(stacks->kernel_layout.slide);
}

static uint32_t push_kernel_frames(struct stacks *stacks, uint32_t stack, const struct snapshot *snapshot)
{
	const __u64 *addresses = (const __u64 *)(snapshot + 1);

	if (!stacks->kernel)
		add_kernel(stacks);
	if (stacks->kernel_layout.hidden)
		return definitions_stack(&stacks->definitions, stack, module_site(stacks->kernel, 0, false));
	for (size_t i = snapshot->kernel_frames; i--;) {
		struct site *site = module_site(stacks->kernel, addresses[i] - stacks->kernel_layout.slide, i > 0);
		stack = definitions_stack(&stacks->definitions, stack, site);
	}
	return stack;
}

static uint32_t define_user_frames(struct stacks *stacks, bool blended)
{
	const struct unwinder *unwinder = &stacks->unwinder;
	const struct blend *blend = &stacks->blend;

	return blended ? definitions_whole_stack(&stacks->definitions, blend->sites, blend->count, blend->cut)
		       : definitions_whole_stack(&stacks->definitions, unwinder->sites, unwinder->count, unwinder->cut);
}

uint32_t stacks_unwind(struct stacks *stacks, uint32_t pid, uint64_t time, const struct snapshot *snapshot,
		       enum unwind_extent extent)
{
	struct unwinder *unwinder = &stacks->unwinder;
	bool blended = false;

	unwinder->count = 0;
	unwinder->cut = CUT_NONE;
	if (snapshot->flags & SNAPSHOT_USER) {
		struct moment moment = moment_of(stacks, pid, time);
		blended = unwind_user(stacks, &moment, snapshot, extent);
	} else {
		follow_era(stacks);
	}

	uint32_t stack = define_user_frames(stacks, blended);
	return snapshot->kernel_frames ? push_kernel_frames(stacks, stack, snapshot) : stack;
}

uint32_t stacks_from_addresses(struct stacks *stacks, uint32_t pid, uint64_t time, const uint64_t *addresses,
			       size_t count, enum stack_cut cut)
{
	struct moment moment = moment_of(stacks, pid, time);
	struct attachment *attachment = moment.space->attachment;
	bool blends = has_frames(attachment) && attachment->module->language->is_native;

	unwinder_list(&stacks->unwinder, addresses, count, cut, attachment, find_site, &moment);
	if (blends) {
		target_allow_reads(&attachment->target);
		stacks->unwinder.stack.time = time;
		blend_frames(&stacks->blend, &stacks->locator.modules, &stacks->unwinder, attachment, UNWIND_WHOLE);
	}
	return define_user_frames(stacks, blends);
}

uint32_t stacks_from_script(struct stacks *stacks, const struct runtime *runtime,
			    const struct script_frame *const *frames, size_t count, enum stack_cut cut)
{
	follow_era(stacks);
	blend_script(&stacks->blend, &stacks->locator.modules, runtime, frames, count, cut);
	return define_user_frames(stacks, true);
}

void *stacks_runtime_state(struct stacks *stacks, uint32_t pid, uint64_t time, const struct runtime *runtime)
{
	struct attachment *attachment = moment_of(stacks, pid, time).space->attachment;

	if (!attachment || attachment->module->language != runtime || attachment->result != ATTACH_DONE)
		return NULL;
	attachment_publish(attachment);
	target_allow_reads(&attachment->target);
	return attachment->state;
}

struct stack_shape stacks_last_shape(const struct stacks *stacks)
{
	return (struct stack_shape){stacks->unwinder.shapes, stacks->unwinder.count, stacks->unwinder.cut};
}

static uint32_t single_frame(struct stacks *stacks, uint32_t pid, uint64_t time, uint64_t address, bool returned_to)
{
	struct moment moment = moment_of(stacks, pid, time);
	struct site *site = find_running_site(&moment, address, returned_to);

	return definitions_stack(&stacks->definitions, 0, site ?: module_site(stacks->unmapped, address, returned_to));
}

uint32_t stacks_at(struct stacks *stacks, uint32_t pid, uint64_t time, uint64_t address)
{
	return single_frame(stacks, pid, time, address, false);
}

uint32_t stacks_before(struct stacks *stacks, uint32_t pid, uint64_t time, uint64_t address)
{
	return single_frame(stacks, pid, time, address, true);
}

uint32_t stacks_in_file(struct stacks *stacks, int fd, const char *path, uint64_t offset)
{
	follow_era(stacks);

	struct module *module = modules_for_file(&stacks->locator.modules, fd, path);
	return module ? definitions_stack(&stacks->definitions, 0, module_site(module, offset, false)) : 0;
}

void stacks_modules(struct stacks *stacks, uint32_t pid, uint64_t time,
		    void (*visit)(void *context, const struct loaded_module *module), void *context)
{
	struct space *space = moment_of(stacks, pid, time).space;
	const struct mappings *lists[] = {&space->current, &space->replaced};
	struct map seen = {0};

	for (size_t list = 0; list < ARRAY_SIZE(lists); list++) {
		for (size_t i = 0; i < lists[list]->count; i++) {
			const struct mapping *mapping = &lists[list]->items[i];
			struct module *module =
				modules_for_mapping(&stacks->locator.modules, &stacks->locator.spaces, space, mapping);
			struct loaded_module loaded = {
				.name = module->name, .path = module->path, .image = module->image};
			bool added;

			if (module->kind != MODULE_FILE || !module->image ||
			    space_find(space, mapping->start, time) != mapping || image_changed(module->image) ||
			    !mapping_bias(module->image, mapping, &loaded.bias))
				continue;
			map_get(&seen, (uint64_t[]){(uintptr_t)module, loaded.bias}, 2 * sizeof(uint64_t), 0, &added);
			if (added)
				visit(context, &loaded);
		}
	}
	map_clear(&seen);
}

uint64_t stacks_take_lost(struct stacks *stacks)
{
	uint64_t lost = stacks->locator.lost;

	stacks->locator.lost = 0;
	return lost;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	locator_clear(&stacks->locator);
	naming_free(stacks->naming);
	unwinder_clear(&stacks->unwinder);
	definitions_clear(&stacks->definitions);
	free(stacks);
}
