/* Decides when to read events, /proc and files. */
#include "collectors/stacks/locator.h"

#include "collectors/stacks/mapped_file.h"
#include "formats/base/clock.h"

#include <errno.h>

#define RECHECK_NS NS_PER_SECOND
#define STALE_MAPPINGS_SLACK 128

int locator_open(struct locator *locator, struct naming *naming, int runtimes_map, struct error *err)
{
	locator->modules.naming = naming;
	locator->attachments.map = runtimes_map;
	return mapping_events_open(&locator->events, err);
}

/* V8 maps a piece from the middle of its file a second time, which says nothing of where the file was loaded. */
static const struct mapping *first_in_file(const struct space *space, const struct mapping *mapping)
{
	vec_for_each (other, &space->current)
		if (other->what->file.inode == mapping->what->file.inode &&
		    other->what->file.device == mapping->what->file.device && other->offset < mapping->offset)
			mapping = other;
	return mapping;
}

static void attach(struct locator *locator, struct space *space, struct module *module, const struct mapping *mapping)
{
	uint64_t bias;

	if (space->attachment || spaces_latest(&locator->spaces, space->pid) != space ||
	    !mapping_bias(module->image, first_in_file(space, mapping), &bias))
		return;
	space->attachment = attachment_new(&locator->attachments, module, space->pid, bias);
	attachments_assign_key(&locator->attachments, space->key, space->attachment);
}

/* By the time an address in it is seen, a file may be deleted and its process gone. */
static void open_files(struct locator *locator, struct space *space)
{
	if (!space->selected || !space->unopened)
		return;
	space->unopened = false;
	vec_for_each (mapping, &space->current) {
		if (mapping->what->module && mapping->what->module->closed)
			continue;
		struct module *module = modules_for_mapping(&locator->modules, &locator->spaces, space, mapping);
		if (module->language)
			attach(locator, space, module, mapping);
	}
}

void locator_poll(struct locator *locator)
{
	uint64_t now = monotonic_ns();
	struct mapping_batch batch = mapping_events_read(locator->events, now);
	VEC(struct space *) changed = {0};

	locator->polled_at = now;
	locator->lost += batch.lost;
	for (size_t i = 0; i < batch.count; i++) {
		struct space *space = spaces_apply(&locator->spaces, &batch.events[i]);
		if (space && space->selected)
			*vec_add(&changed) = space;
	}
	if (batch.gap_from != UINT64_MAX)
		spaces_note_gap(&locator->spaces, batch.gap_from, monotonic_ns());
	vec_for_each (space, &changed)
		open_files(locator, *space);
	free(changed.items);
	attachments_retry(&locator->attachments, now);
}

void locator_recheck(struct locator *locator, struct space *space)
{
	uint64_t now = monotonic_ns();

	if ((space->read_at && now < space->read_at + RECHECK_NS) ||
	    spaces_latest(&locator->spaces, space->pid) != space)
		return;
	space->read_at = now;
	struct mapping_reports reports = proc_read_mappings(space->pid);
	/* The events show whether the process went on to another program, or the pid to another process, meanwhile. */
	locator_poll(locator);
	if (reports.count && spaces_latest(&locator->spaces, space->pid) == space && locator->spaces.gap_until < now)
		spaces_correct(&locator->spaces, space, &reports, now);
	mapping_reports_clear(&reports);
}

struct space *locator_space(struct locator *locator, uint32_t pid, uint64_t time)
{
	if (time > locator->polled_at)
		locator_poll(locator);

	struct space *space = spaces_get(&locator->spaces, pid, time);
	space->selected = true;
	locator->modules.stacks++;
	if (time >= space->doubtful_from || space->current.count > 2 * space->read_count + STALE_MAPPINGS_SLACK)
		locator_recheck(locator, space);
	open_files(locator, space);
	return space;
}

void locator_adopt(struct locator *locator, uint32_t pid, uint32_t key)
{
	struct space *space = locator_space(locator, pid, monotonic_ns());

	space->key = key;
	attachments_assign_key(&locator->attachments, key, space->attachment);
}

struct site *locator_site(struct locator *locator, struct space *space, uint64_t time, uint64_t address,
			  bool returned_to)
{
	/* A call may be the last instruction of its mapping. */
	const struct mapping *mapping = space_find(space, address - returned_to, time);

	if (!mapping)
		return NULL;
	struct module *module = modules_for_mapping(&locator->modules, &locator->spaces, space, mapping);
	module->used_in = locator->modules.stacks;
	if (module->kind != MODULE_JIT)
		return module_site(module, address - mapping->start + mapping->offset, returned_to);

	struct jit *jit = name_source_jit(module->names);
	return module_site(module, jit ? jit_position(jit, address - returned_to, time) + returned_to : address,
			   returned_to);
}

static bool process_exists(uint32_t pid)
{
	return getpgid((pid_t)pid) >= 0 || errno != ESRCH;
}

void locator_settle(struct locator *locator, uint64_t time)
{
	uint64_t now = monotonic_ns();

	spaces_settle(&locator->spaces, time, now, process_exists);
	modules_sweep(&locator->modules, now);
}

void locator_clear(struct locator *locator)
{
	spaces_clear(&locator->spaces);
	attachments_clear(&locator->attachments);
	modules_clear(&locator->modules);
	mapping_events_free(locator->events);
}
