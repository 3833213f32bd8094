/* Answers requests in batches, keeps those that a perf map may answer later, and bounds the tables in memory. */
#include "collectors/stacks/naming.h"

#include "formats/base/clock.h"
#include "formats/base/map.h"
#include "formats/base/thread.h"

#define MAX_LOADED_SOURCES 48
#define IDLE_SOURCE_NS (60 * NS_PER_SECOND)
#define REFRESH_NS (100 * NS_PER_MS)
#define PERF_MAP_REFRESH_NS (5 * NS_PER_MS) /* a line is known to have been written between two refreshes */

/* One with no frame retires its source. */
struct requests {
	struct name_request *items;
	size_t count, room;
};

struct source_state {
	struct name_source *source;
	uint64_t used_at, refreshed_in;
	struct requests waiting;
};

struct naming {
	struct requests queued; /* the caller's alone */

	pthread_t thread;
	pthread_mutex_t lock; /* of this group */
	pthread_cond_t wake, finished;
	struct requests handed;
	struct name_answers ready;
	bool finishing, stopping;

	struct map sources; /* the thread's alone: struct source_state, by source */
	struct name_answers made;
	uint64_t round, refresh_due;
};

static void answer(struct naming *naming, struct source_state *state, const struct name_request *request, bool final)
{
	struct name_answer made = {.era = request->era, .frame = request->frame};

	if (name_source_find(state->source, request->displacement, request->returned_to, &made.name) || final)
		*vec_add(&naming->made) = made;
	else
		*vec_add(&state->waiting) = *request;
}

static void refresh(struct naming *naming, struct source_state *state, bool final)
{
	state->refreshed_in = naming->round;
	if (!name_source_refresh(state->source) && !final)
		return;

	struct requests waiting = state->waiting;
	state->waiting = (struct requests){0};
	vec_for_each (request, &waiting)
		answer(naming, state, request, final);
	free(waiting.items);
}

static void unload_oldest(struct naming *naming)
{
	struct source_state *oldest = NULL;
	size_t loaded = 0;

	map_for_each (struct source_state, state, &naming->sources) {
		if (!name_source_is_loaded(state->source))
			continue;
		loaded++;
		if (!oldest || state->used_at < oldest->used_at)
			oldest = state;
	}
	if (oldest && loaded > MAX_LOADED_SOURCES)
		name_source_unload(oldest->source);
}

static void publish(struct naming *naming)
{
	pthread_mutex_lock(&naming->lock);
	vec_for_each (made, &naming->made)
		*vec_add(&naming->ready) = *made;
	pthread_mutex_unlock(&naming->lock);
	naming->made.count = 0;
}

static void serve(struct naming *naming, const struct name_request *request)
{
	struct source_state *state =
		map_get(&naming->sources, &request->source, sizeof request->source, sizeof *state, NULL);
	bool was_loaded = name_source_is_loaded(request->source);

	state->source = request->source;
	state->used_at = monotonic_ns();
	if (state->refreshed_in != naming->round || !request->frame)
		refresh(naming, state, !request->frame);
	if (!request->frame) {
		name_source_free(state->source);
		map_remove(&naming->sources, state);
		return;
	}
	answer(naming, state, request, false);
	if (!was_loaded && name_source_is_loaded(request->source))
		unload_oldest(naming);
}

static void tend_sources(struct naming *naming, bool finishing)
{
	uint64_t now = monotonic_ns();

	if (!finishing && now < naming->refresh_due)
		return;
	naming->refresh_due = now + REFRESH_NS;
	map_for_each (struct source_state, state, &naming->sources) {
		struct jit *jit = name_source_jit(state->source);

		refresh(naming, state, finishing);
		if (jit && jit_has_file(jit))
			naming->refresh_due = now + PERF_MAP_REFRESH_NS;
		if (now > state->used_at + IDLE_SOURCE_NS)
			name_source_unload(state->source);
	}
}

static void *run(void *argument)
{
	struct naming *naming = argument;

	pthread_mutex_lock(&naming->lock);
	while (!naming->stopping) {
		uint64_t due = naming->refresh_due;
		struct timespec deadline = {(time_t)(due / NS_PER_SECOND), (long)(due % NS_PER_SECOND)};
		if (!naming->handed.count && !naming->finishing)
			pthread_cond_clockwait(&naming->wake, &naming->lock, CLOCK_MONOTONIC, &deadline);
		struct requests batch = naming->handed;
		bool finishing = naming->finishing;
		naming->handed = (struct requests){0};
		pthread_mutex_unlock(&naming->lock);

		naming->round++;
		vec_for_each (request, &batch) {
			serve(naming, request);
			publish(naming);
		}
		free(batch.items);
		tend_sources(naming, finishing);
		publish(naming);

		pthread_mutex_lock(&naming->lock);
		if (finishing) {
			naming->finishing = false;
			pthread_cond_signal(&naming->finished);
		}
	}
	pthread_mutex_unlock(&naming->lock);
	return NULL;
}

int naming_start(struct naming **out, struct error *err)
{
	AUTO_FREE struct naming *naming = xcalloc(1, sizeof *naming);

	pthread_mutex_init(&naming->lock, NULL);
	pthread_cond_init(&naming->wake, NULL);
	pthread_cond_init(&naming->finished, NULL);
	int code = thread_start(&naming->thread, run, naming);
	if (code)
		return error_system(err, code, "cannot start the thread that names frames");
	*out = TAKE(naming);
	return 0;
}

void naming_ask(struct naming *naming, const struct name_request *request)
{
	*vec_add(&naming->queued) = *request;
}

void naming_retire(struct naming *naming, struct name_source *source)
{
	if (source)
		naming_ask(naming, &(struct name_request){.source = source});
}

struct name_answers naming_exchange(struct naming *naming, bool wait)
{
	pthread_mutex_lock(&naming->lock);
	vec_for_each (request, &naming->queued)
		*vec_add(&naming->handed) = *request;
	naming->finishing = wait;
	if (naming->queued.count || wait)
		pthread_cond_signal(&naming->wake);
	naming->queued.count = 0;
	while (naming->finishing)
		pthread_cond_wait(&naming->finished, &naming->lock);
	struct name_answers ready = naming->ready;
	naming->ready = (struct name_answers){0};
	pthread_mutex_unlock(&naming->lock);
	return ready;
}

void name_answers_clear(struct name_answers *answers)
{
	vec_for_each (made, answers)
		code_name_clear(&made->name);
	free(answers->items);
	*answers = (struct name_answers){0};
}

static void drop_requests(struct requests *requests)
{
	vec_for_each (request, requests)
		if (!request->frame)
			name_source_free(request->source);
	free(requests->items);
}

void naming_free(struct naming *naming)
{
	if (!naming)
		return;
	pthread_mutex_lock(&naming->lock);
	naming->stopping = true;
	pthread_cond_signal(&naming->wake);
	pthread_mutex_unlock(&naming->lock);
	pthread_join(naming->thread, NULL);

	drop_requests(&naming->handed);
	drop_requests(&naming->queued);
	map_for_each (struct source_state, state, &naming->sources)
		free(state->waiting.items);
	map_clear(&naming->sources);
	name_answers_clear(&naming->ready);
	free(naming->made.items);
	free(naming);
}
