/* The life of a run. */
#include "collectors/session/session.h"

#include "collectors/follow/follow.h"
#include "collectors/loader/choice.h"
#include "collectors/session/caller.h"
#include "collectors/session/opening.h"
#include "collectors/session/pump.h"
#include "collectors/session/shifts.h"
#include "formats/base/clock.h"

#include <sys/param.h>
#include <sys/resource.h>

#define TICK_NS NS_PER_SECOND
#define SWITCH_RETRY_NS (5 * NS_PER_SECOND)
/* About 100,000 definitions. Past that they are forgotten, and those still in use are written again. */
#define MOST_DEFINITION_MEMORY (UINT64_C(12) << 20)

struct session {
	struct collection collection;
	struct pump pump;
	struct cost cost;
	struct shifts shifts;
	uint64_t started;
	uint64_t deadline, wanted; /* of the next step; and the same, were it not for the ring */
	uint64_t ticked_bytes;
	uint64_t switch_due; /* no switch for size comes before this */
};

static void write_tick(struct session *session, uint64_t now)
{
	const struct record_tick tick = cost_tick(&session->cost, &session->collection, now);

	collection_write_remarks(&session->collection, now);
	tape_write(session->collection.tape, RECORD_TICK, &tick);
}

static void note_naming_limit(void *context, const char *text, uint64_t count)
{
	collection_note(context, "run", text, count);
}

static void flush_names(struct session *session)
{
	origins_flush(session->collection.origins, true, note_naming_limit, &session->collection);
	if (session->collection.stacks)
		stacks_flush(session->collection.stacks);
}

static void govern(struct session *session)
{
	const unsigned changed = cost_govern(&session->cost, &session->collection);

	for (int id = 0; id < ANALYSES; id++)
		for_each_member (member, &session->pump)
			if (changed & 1U << id && member->analysis == analyses[id])
				member->analysis->thin(member->state, cost_thinning(&session->cost, id));
}

int session_commit(struct session *session, struct error *err)
{
	int result = tape_writer_flush(session->collection.tape, err);

	session->ticked_bytes = tape_writer_status(session->collection.tape).volume_bytes;
	return result;
}

static void tick(struct session *session)
{
	const uint64_t now = monotonic_ns();

	pump_catch_up(&session->pump, now);
	origins_flush(session->collection.origins, false, note_naming_limit, &session->collection);
	write_tick(session, now);
	govern(session);
}

int session_define_anew(struct session *session, struct error *err)
{
	tick(session);
	flush_names(session);
	tape_writer_forget(session->collection.tape);
	return session_commit(session, err);
}

int session_switch(struct session *session, struct error *err)
{
	tick(session);
	flush_names(session);
	return tape_writer_switch(session->collection.tape, err) ?: session_commit(session, err);
}

static bool volume_is_full(const struct session *session)
{
	const struct tape_writer_status tape = tape_writer_status(session->collection.tape);
	const uint64_t limit = session->collection.options->volume_size;

	return limit && tape.volume_bytes + tape.closing_bytes >= limit;
}

/* If the next volume cannot be made, this one grows on: that loses nothing, and the obstacle may pass. */
static void switch_full_volume(struct session *session, uint64_t now)
{
	struct collection *collection = &session->collection;
	struct error err;

	if (session_switch(session, &err) == 0 || tape_writer_check(collection->tape, &err) < 0) {
		/* A volume whose opening alone fills it must still take some records. */
		session->switch_due = volume_is_full(session) ? now + TICK_NS : 0;
		return;
	}
	AUTO_FREE char *text = xasprintf("A volume grew past --volume-size, because %s.", err.cause);
	if (!session->switch_due)
		collection->say(text);
	collection_note(collection, "run", text, 0);
	session->switch_due = now + SWITCH_RETRY_NS;
}

static int tend_tape(struct session *session, uint64_t now, struct error *err)
{
	if (volume_is_full(session) && now >= session->switch_due) {
		switch_full_volume(session, now);
	} else if (tape_writer_status(session->collection.tape).definition_memory > MOST_DEFINITION_MEMORY) {
		return session_define_anew(session, err);
	} else if (now - session->cost.ticked.time >= TICK_NS) {
		tick(session);
		return session_commit(session, err);
	}
	return tape_writer_check(session->collection.tape, err);
}

static int enlist(struct session *session, const struct analysis *analysis, struct error *err)
{
	struct member *member = session->pump.members;
	void *state = NULL;
	int result = analysis->configure(&session->collection, &state, err);

	while (member->analysis)
		member++;
	if (state)
		*member = (struct member){analysis, state};
	return result;
}

/* Requests come from the sockets' hooks whenever those on system calls are absent, or may rest. */
static void choose_source(struct collection *collection)
{
	struct settings *settings = hooks_settings(collection->hooks);
	const bool follows_waits = settings->rc || settings->kinds & ~KINDS_OF_LIFE;
	const bool may_rest = shifts_are_possible(collection);

	settings->socket_source = follows_waits && (settings->light || may_rest) && kernel_has_socket_source();
	settings->may_rest = may_rest && (settings->socket_source || !follows_waits);
	if (!follows_waits || !settings->light || settings->socket_source)
		return;
	const char *text =
		"--light needs Linux 6.16 to do without hooks on system calls, and falls back to those on this kernel.";

	collection->say(text);
	collection_note(collection, "run", text, 0);
}

static int load(struct session *session, struct error *err)
{
	struct collection *collection = &session->collection;
	int result = hooks_open(collection->options, collection->command_pid, &collection->hooks, err);

	for (int id = 0; id < ANALYSES && !result; id++)
		if (runs(collection->options, id))
			result = enlist(session, analyses[id], err);
	if ((result = result ?: enlist(session, &probes_analysis, err) ?: enlist(session, &follow_analysis, err)) < 0)
		return result;
	choose_source(collection);
	return hooks_load(collection->hooks, err);
}

static int attach(struct session *session, struct error *err)
{
	struct collection *collection = &session->collection;
	const struct run_options *options = collection->options;
	const struct caller caller = caller_find();
	const struct tape_writer_options tape = {options->tape, options->force, options->keep, caller.uid, caller.gid};
	int result = tape_writer_open(&tape, &collection->tape, err);

	if (!result && collection->needs_stacks)
		result = stacks_open(collection->tape, hooks_map_fd(collection->hooks, "runtimes"), &collection->stacks,
				     err);
	calibration_begin(&session->cost.calibration);
	result = result ?: hooks_attach(collection->hooks, err);
	if (result)
		return result;
	calibration_end(&session->cost.calibration);
	collection->origins = origins_new(options, collection->processes, collection->tape);
	pump_open(&session->pump);
	pump_drain_all(&session->pump);
	for_each_member (member, &session->pump)
		if (!result && member->analysis->attach)
			result = member->analysis->attach(member->state, err);
	return result;
}

/* A timer and a mapping buffer for each CPU, and a descriptor for each uprobe, soon pass the usual limit. */
static void allow_all_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int session_open(const struct run_options *options, uint32_t command_pid, void (*say)(const char *message),
		 struct session **out, struct error *err)
{
	struct session *session = *out = xcalloc(1, sizeof *session);

	session->collection = (struct collection){
		.options = options, .command_pid = command_pid, .processes = processes_new(), .say = say};
	session->pump = (struct pump){&session->collection, &session->cost, .idle_priority = idle_priority_new()};
	allow_all_descriptors();

	int result = load(session, err) ?: attach(session, err);
	if (result)
		return result;
	session->started = monotonic_ns();
	begin_tape(session->collection.tape, options, session->started);
	hooks_enable(session->collection.hooks);
	for_each_member (member, &session->pump)
		if (!result && member->analysis->enable)
			result = member->analysis->enable(member->state, err);
	cost_begin(&session->cost, &session->collection, session->started);
	return result ?: tape_writer_check(session->collection.tape, err);
}

void session_announce(struct session *session, const char *text)
{
	session->collection.say(text);
	collection_note(&session->collection, "run", text, 0);
}

int session_fd(const struct session *session)
{
	return hooks_ring_fd(session->collection.hooks);
}

uint64_t session_deadline(const struct session *session)
{
	return session->deadline;
}

/* Brings the next step forward to `wanted`, unless that is 0. */
static void heed(struct session *session, uint64_t wanted)
{
	if (wanted && wanted < session->wanted)
		session->wanted = wanted;
}

static uint64_t next_step(const struct session *session, uint64_t now)
{
	return MIN(session->wanted, now + session->pump.pause_ns);
}

/* A step before its time was called for by a ring that is filling, or by news, and has no time to spare. */
static uint64_t spare_until(const struct session *session)
{
	const uint64_t now = monotonic_ns();

	return now < session->deadline ? 0 : next_step(session, now);
}

static void poll_meter(struct session *session, uint64_t now)
{
	if (probe_meter_poll(session->cost.meter, now, session->shifts.phase == SHIFTS_AT_REST))
		heed(session, now + SHORTEST_PAUSE_NS);
}

int session_step(struct session *session, struct error *err)
{
	const bool emptied = pump_drain(&session->pump, spare_until(session));
	const uint64_t now = monotonic_ns();

	session->wanted = emptied ? UINT64_MAX : now;
	for_each_member (member, &session->pump)
		if (member->analysis->poll)
			heed(session, member->analysis->poll(member->state, now));

	/* The meter's window can close only before the hooks rest, and open only once they are back. */
	poll_meter(session, now);
	int result = tend_tape(session, now, err)
			     ?: shifts_poll(&session->shifts, &session->collection, session->cost.governor.duty, err);

	heed(session, session->shifts.due);
	poll_meter(session, now);
	session->deadline = next_step(session, now);
	return result ?: session->collection.satisfied;
}

int session_close(struct session *session, struct error *err)
{
	struct controls *controls = hooks_controls(session->collection.hooks);
	const uint64_t now = monotonic_ns();
	struct error later;
	int result = 0;

	TELL_MEMBERS(&session->pump, disable);
	controls->closing = true;
	controls->collecting = false;
	pump_catch_up(&session->pump, now);
	for_each_member (member, &session->pump) {
		int finished =
			member->analysis->finish ? member->analysis->finish(member->state, result ? &later : err) : 0;

		result = result ?: finished;
	}
	if (hooks_settings(session->collection.hooks)->entries_only && !session->pump.matched_work &&
	    processes_seen(session->collection.processes))
		session->collection.say("the selection matched no request, function or marker");
	flush_names(session);
	write_tick(session, now);
	return tape_writer_close(session->collection.tape, err) ?: result;
}

struct session_status session_status(const struct session *session)
{
	struct session_status status = {
		.tape = tape_writer_status(session->collection.tape),
		.ticked_bytes = session->ticked_bytes,
		.elapsed_ns = (hooks_controls(session->collection.hooks)->closing ? session->cost.ticked.time
										  : monotonic_ns()) -
			      session->started,
		.lost = session->collection.lost,
		.settled_ns = session->collection.settled ? session->collection.settled - session->started : 0,
		.processes = processes_seen(session->collection.processes),
		.collector_cpu_ns = session->cost.ticked.collector_ns ?: session->cost.beginning_ns,
		.beginning_cpu_ns = session->cost.beginning_ns,
		.ticked_ns = session->cost.ticked.time - session->started,
		.collector_rss = session->cost.memory,
		.probes_cpu_ns = session->cost.meter ? session->cost.ticked.probes_ns : TAPE_UNKNOWN,
		.shift_weight = session->shifts.weight,
	};

	for (int id = 0; id < ANALYSES; id++)
		status.thinning[id] = cost_thinning(&session->cost, id);
	return status;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	struct collection *collection = &session->collection;

	assembly_free(session->pump.assembly);
	map_clear(&session->pump.limits_met);
	TELL_MEMBERS(&session->pump, free);
	idle_priority_free(session->pump.idle_priority);
	probe_meter_free(session->cost.meter);
	hooks_free(collection->hooks);
	stacks_free(collection->stacks);
	origins_free(collection->origins);
	processes_free(collection->processes);
	tape_writer_free(collection->tape);
	map_clear(&collection->remarks);
	free(session);
}
