/* Keeps the markers and function entries that are open. */
#include "collectors/requests/named.h"

#include "collectors/requests/threads.h"

static struct work **place_of(const struct assembly *assembly, uint64_t id)
{
	return id ? map_find(&assembly->named, &id, sizeof id) : NULL;
}

static void set_text(char **place, const struct named_event *named)
{
	free(*place);
	*place = named->text[0] ? xstrndup(named->text, sizeof named->text) : NULL;
}

static void end(struct assembly *assembly, struct work **place, uint64_t time)
{
	struct work *work = *place;

	map_remove(&assembly->named, place);
	work_end(assembly, work, EXCHANGE_ANSWERED, time);
	work_release(assembly, work);
}

static void begin(struct assembly *assembly, const struct thread *thread, const struct named_event *named)
{
	const uint64_t id = named->slice.event.entry;
	struct work **place = map_get(&assembly->named, &id, sizeof id, sizeof(struct work *), NULL);

	if (!*place)
		*place = work_begin(assembly, named->kind, id, &thread->who, thread->time);
	set_text(&(*place)->label.action, named);
}

void named_take(struct assembly *assembly, const struct named_event *named)
{
	struct thread *thread = thread_of(assembly, &named->slice.event.who);
	struct work **place = place_of(assembly, named->slice.event.entry);
	struct work *subject =
		named->slice.event.entry ? (place ? *place : NULL) : work_resolve(thread->context->current.work);
	struct slice_parts parts;

	/* What is still held of the entry then has the new name too. */
	if (subject && (named->change == NAMED_ACTION || named->change == NAMED_OWNER))
		set_text(named->change == NAMED_ACTION ? &subject->label.action : &subject->label.owner, named);
	thread_end_slice(thread, &named->slice, &parts);
	thread_charge_all(assembly, thread, parts);
	if (named->change == NAMED_BEGIN && named->slice.event.entry)
		begin(assembly, thread, named);
	else if (named->change == NAMED_END && place)
		end(assembly, place, thread->time);
	place = place_of(assembly, named->current);
	work_replace(assembly, &thread->named, place ? *place : NULL);
}

void named_abandon(struct assembly *assembly, uint64_t process, uint64_t time)
{
	map_for_each (void, value, &assembly->named) {
		struct work **place = value;

		if (process && (*place)->entry.event.who.process != process)
			continue;
		(*place)->entry.flags |= ENTRY_UNFINISHED;
		end(assembly, place, time);
	}
}
