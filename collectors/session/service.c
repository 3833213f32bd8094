/* Fills the run's state from the session, and dispatches requests. */
#include "collectors/session/service.h"

#include "collectors/collection/analysis.h"
#include "collectors/session/caller.h"
#include "collectors/session/opening.h"
#include "formats/base/clock.h"
#include "formats/tape/volume_names.h"

#include <errno.h>
#include <string.h>

/* The ring must be drained between requests, however many wait. */
#define MOST_REQUESTS_AT_ONCE 8

/* Copies text into an array. One that does not fit ends in dots. */
#define SET_TEXT(array, text)                                                                                          \
	do {                                                                                                           \
		if (snprintf(array, sizeof(array), "%s", text) >= (int)sizeof(array))                                  \
			memcpy((array) + sizeof(array) - sizeof "...", "...", sizeof "...");                           \
	} while (0)

static unsigned oldest_volume(const struct service *service)
{
	uint64_t keep = service->options->keep, newest = service->state.volume;

	return keep && newest > keep ? newest - keep + 1 : 1;
}

char *service_volumes(const struct service *service, const char *first_path)
{
	return volume_words(first_path, oldest_volume(service), service->state.volume);
}

static void name_volumes(struct service *service)
{
	struct run_state *state = &service->state;
	AUTO_FREE char *tape = volume_path(service->first_path, state->volume);
	AUTO_FREE char *closed = volume_path(service->first_path, state->volume - 1);
	AUTO_FREE char *volumes = service_volumes(service, service->first_path);

	SET_TEXT(state->tape, tape);
	SET_TEXT(state->closed, oldest_volume(service) < state->volume ? closed : "");
	SET_TEXT(state->volumes, volumes);
}

static void describe_thinning(struct run_state *state, const struct session_status *status)
{
	size_t length = 0;

	state->thinned[0] = 0;
	for (int id = 0; id < ANALYSES && length < sizeof state->thinned; id++)
		if (status->thinning[id] > 1)
			length += snprintf(state->thinned + length, sizeof state->thinned - length, "%s%s 1/%u",
					   length ? ", " : "", analysis_names[id], status->thinning[id]);
	if (status->shift_weight > 1 && length < sizeof state->thinned)
		snprintf(state->thinned + length, sizeof state->thinned - length, "%sshifts 1/%u", length ? ", " : "",
			 status->shift_weight);
}

void service_update(struct service *service, const struct session *session)
{
	const struct session_status status = session_status(session);
	struct run_state *state = &service->state;

	state->elapsed_ns = status.elapsed_ns;
	state->records = status.tape.events;
	state->lost = status.lost;
	state->processes = status.processes;
	state->volume_bytes = status.tape.volume_bytes;
	state->total_bytes = status.tape.total_bytes;
	state->ticked_bytes = status.ticked_bytes;
	state->collector_cpu_ns = status.collector_cpu_ns;
	state->beginning_cpu_ns = status.beginning_cpu_ns;
	state->ticked_ns = status.ticked_ns;
	state->collector_rss = status.collector_rss;
	state->probes_cpu_ns = status.probes_cpu_ns;
	describe_thinning(state, &status);
	if (state->volume != status.tape.volume) {
		state->volume = status.tape.volume;
		name_volumes(service);
		control_record(service->control, state);
	}
}

int service_open(struct service *service, const struct run_options *options, const struct session *session,
		 struct error *err)
{
	AUTO_FREE char *names = describe_analyses(options);
	AUTO_FREE char *selection = describe_selection(options);
	AUTO_FREE char *folder = options->tape[0] == '/' ? NULL : getcwd(NULL, 0);

	service->options = options;
	service->first_path = folder ? xasprintf("%s/%s", strcmp(folder, "/") != 0 ? folder : "", options->tape)
				     : xstrdup(options->tape);
	service->state = (struct run_state){.layout = RUN_STATE_LAYOUT,
					    .id = getpid(),
					    .starter = caller_find().uid,
					    .started_wall_ns = clock_ns(CLOCK_REALTIME),
					    .budget = options->budget};
	SET_TEXT(service->state.analyses, names);
	SET_TEXT(service->state.selection, selection);
	service_update(service, session);
	return control_open(&service->state, &service->control, err);
}

static int carry_out(enum request request, struct session *session, struct error *err)
{
	switch (request) {
	case REQUEST_STATUS:
		return 0;
	case REQUEST_SWITCH:
		return session_switch(session, err);
	case REQUEST_WATCH:
		return session_define_anew(session, err);
	default:
		return error_set(err, EINVAL, "the run does not know that request");
	}
}

bool service_attend(struct service *service, struct session *session)
{
	struct run_state *state = &service->state;
	enum request request;

	if (session_status(session).tape.volume != state->volume)
		service_update(service, session);
	for (int i = 0; i < MOST_REQUESTS_AT_ONCE && (request = control_next(service->control)); i++) {
		if (request == REQUEST_STOP)
			return true;

		bool refused = carry_out(request, session, &state->error) < 0;
		service_update(service, session);
		state->refused = refused;
		control_answer(service->control, state);
		state->refused = false;
	}
	return false;
}

void service_end(struct service *service, const struct error *failure, bool remember)
{
	service->state.condition = failure ? RUN_FAILED : RUN_ENDED;
	if (failure)
		service->state.error = *failure;
	control_end(service->control, &service->state, failure && remember);
}

void service_clear(struct service *service)
{
	control_free(service->control);
	free(service->first_path);
}
