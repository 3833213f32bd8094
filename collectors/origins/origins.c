/* Judges each distinct origin once, and remembers the verdict with its context. */
#include "collectors/origins/origins.h"

#include "formats/base/map.h"

#include <arpa/inet.h>
#include <string.h>

#define MOST_REMEMBERED 32768
#define MOST_OWNERS 4096
/* What a sample has for an action while the hooks that would know it are at rest. */
#define ACTION_IN_REST "[hooks at rest]"

struct origins {
	struct selection unjudged; /* a view of the selection, less what the kernel has already decided */
	struct processes *processes;
	struct tape_writer *tape;
	struct actions *actions;
	struct map owners;   /* the names that markers have set */
	struct map verdicts; /* by struct key */
	uint64_t era;
};

struct key {
	uint64_t serial, cgroup;
	const char *action, *owner; /* each text has one address */
	uint8_t peer[16];
	uint32_t uid;
	uint8_t kind, unix_socket;
	uint8_t known; /* a late announcement changes the context */
	uint8_t unused;
};

struct verdict {
	bool entry, event;
	uint32_t context;
};

struct origins *origins_new(const struct selection *selection, struct processes *processes, struct tape_writer *tape)
{
	struct origins *origins = xcalloc(1, sizeof *origins);

	*origins = (struct origins){
		.unjudged = *selection, .processes = processes, .tape = tape, .actions = actions_new()};
	origins->unjudged.programs.count = origins->unjudged.pids.count = origins->unjudged.cgroups.count = 0;
	origins->unjudged.any_function = true;
	return origins;
}

static const char *peer_text(const struct key *key, char text[INET6_ADDRSTRLEN])
{
	struct in6_addr address;

	if (key->kind != ENTRY_REQUEST)
		return NULL;
	if (key->unix_socket)
		return "unix";
	memcpy(&address, key->peer, sizeof address);
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return inet_ntop(AF_INET, key->peer + 12, text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &address, text, INET6_ADDRSTRLEN);
}

static uint32_t define_context(struct origins *origins, const struct who *who, const struct subject *subject)
{
	const struct process *process = processes_find(origins->processes, who->process);
	struct tape_writer *tape = origins->tape;
	struct record_process image = {.serial = who->process, .pid = who->pid};

	if (process) {
		image.program = tape_string(tape, process->program);
		image.executable = tape_string(tape, process->executable);
		image.ancestors = process->ancestors;
	}
	struct record_context context = {.process = tape_define(tape, RECORD_PROCESS, &image, NULL),
					 .kind = subject->kind};

	context.owner = tape_string(tape, subject->owner);
	context.cgroup = tape_string(tape, processes_cgroup(origins->processes, who->cgroup));
	context.action = tape_string(tape, subject->action);
	context.peer = tape_string(tape, subject->peer);
	return tape_define(tape, RECORD_CONTEXT, &context, NULL);
}

static struct verdict judge(struct origins *origins, const struct who *who, const struct key *key)
{
	if (origins->era != tape_writer_era(origins->tape) || map_count(&origins->verdicts) > MOST_REMEMBERED) {
		origins->era = tape_writer_era(origins->tape);
		map_clear(&origins->verdicts);
	}
	bool added;
	struct verdict *verdict = map_get(&origins->verdicts, key, sizeof *key, sizeof *verdict, &added);

	if (added) {
		char peer[INET6_ADDRSTRLEN];
		const struct subject subject = {
			.owner = key->owner ?: processes_user(origins->processes, key->uid),
			.kind = key->kind,
			.action = key->action,
			.peer = peer_text(key, peer),
		};

		verdict->entry = selection_matches_entry(&origins->unjudged, &subject);
		verdict->event = selection_matches_event(&origins->unjudged, &subject);
		if (verdict->entry || verdict->event)
			verdict->context = define_context(origins, who, &subject);
	}
	return *verdict;
}

static const char *admit_owner(struct origins *origins, const char *name)
{
	size_t length = strnlen(name, LABEL_OWNER_SIZE);

	if (length == 0)
		return NULL;
	if (map_count(&origins->owners) >= MOST_OWNERS && !map_find(&origins->owners, name, length))
		return "other";
	return map_key(map_get(&origins->owners, name, length, 0, NULL));
}

static bool holds_contents(const text_list *contents, const struct label *label)
{
	vec_for_each (text, contents)
		if (label && label->kind == ENTRY_REQUEST && memmem(label->bytes, label->length, *text, strlen(*text)))
			return true;
	return !contents->count;
}

static struct action label_action(struct origins *origins, const struct event *event, const struct label *label)
{
	struct action action = {0};

	if (label->kind == ENTRY_REQUEST) {
		const struct turn turn = {
			.connection = label->connection,
			.entry = event->entry,
			.number = label->number,
			.ended = event->type == EVENT_ENTRY,
			.port = label->port,
			.bytes = label->bytes,
			.length = label->length,
			.total = label->total,
		};

		action = actions_label(origins->actions, &turn);
	}
	if (label->named && label->names.action[0]) {
		char name[LABEL_ACTION_SIZE + 1] = "";

		action.name = actions_admit(origins->actions, memcpy(name, label->names.action, LABEL_ACTION_SIZE));
	}
	return action;
}

struct origin origins_of_event(struct origins *origins, const struct event *event)
{
	const struct label *label = event_label(event);
	const struct who *who = &event->who;
	struct origin origin = {0};
	struct key key = {.serial = who->process, .cgroup = who->cgroup, .uid = who->uid, .kind = ENTRY_PROCESS};

	key.known = processes_find(origins->processes, who->process) != NULL;
	if (event->type == EVENT_ENTRY)
		key.kind = ((const struct entry_event *)event)->kind;
	if (event->type == EVENT_SAMPLE && ((const struct sample_event *)event)->in_rest) {
		key.action = ACTION_IN_REST;
	} else if (label) {
		origin.action = label_action(origins, event, label);
		key.kind = label->kind;
		key.action = origin.action.name;
		key.owner = label->named ? admit_owner(origins, label->names.owner) : NULL;
		key.unix_socket = label->unix_socket;
		memcpy(key.peer, label->peer, sizeof key.peer);
	}
	if (!holds_contents(&origins->unjudged.contents, label)) {
		origin.contents_cut = label && label->total > label->length;
		return origin;
	}
	struct verdict verdict = judge(origins, who, &key);

	origin.selected = event->type == EVENT_ENTRY ? verdict.entry : verdict.event;
	origin.part_selected = verdict.event;
	origin.context = verdict.context;
	return origin;
}

bool origins_selects_process(struct origins *origins, const struct process *process)
{
	const struct selection by_owner = {.owners = origins->unjudged.owners};
	const struct subject subject = {.owner = processes_user(origins->processes, process->who.uid)};

	return selection_matches_event(&by_owner, &subject);
}

uint32_t origins_of_process(struct origins *origins, const struct process *process)
{
	const struct subject subject = {.owner = processes_user(origins->processes, process->who.uid),
					.kind = ENTRY_PROCESS};

	return origins_selects_process(origins, process) ? define_context(origins, &process->who, &subject) : 0;
}

void origins_free(struct origins *origins)
{
	if (!origins)
		return;
	actions_free(origins->actions);
	map_clear(&origins->owners);
	map_clear(&origins->verdicts);
	free(origins);
}
