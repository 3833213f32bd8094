/* Judges each distinct origin once, and remembers the verdict with its context. */
#include "collectors/origins/origins.h"

#include "collectors/actions/names.h"
#include "formats/base/map.h"

#include <arpa/inet.h>
#include <string.h>

#define MOST_REMEMBERED 32768
#define MOST_OWNERS 4096
#define RECENT_BITS 8

struct key {
	uint64_t serial, cgroup, action;
	const char *owner; /* each text has one address */
	uint64_t peer[2];
	uint64_t traits; /* one word is quicker to fill and compare than its parts */
};

/* A key's traits have the uid in their low half, and then its kind. */
#define TRAIT_KIND_AT 32
#define TRAIT_UNIX_SOCKET (UINT64_C(1) << 40)
#define TRAIT_FOLLOWED (UINT64_C(1) << 41)

struct verdict {
	bool entry, event;
	uint32_t context;
};

struct origins {
	struct selection unjudged; /* a view of the selection, less what the kernel has already decided */
	struct processes *processes;
	struct tape_writer *tape;
	struct action_names *names;
	struct map owners;   /* the names that markers have set */
	struct map verdicts; /* by struct key */
	struct map statuses; /* their strings' ids, by their addresses */
	const uint64_t *tape_era;
	uint64_t era;
	uint64_t processes_seen; /* a late announcement changes a context */
	bool has_unannounced;
	struct recent {
		struct key key;
		struct verdict verdict;
	} recent[1 << RECENT_BITS]; /* these spare most events the map */
};

struct origins *origins_new(const struct run_options *options, struct processes *processes, struct tape_writer *tape)
{
	struct origins *origins = xcalloc(1, sizeof *origins);

	origins->unjudged = options->selection;
	origins->processes = processes;
	origins->tape = tape;
	origins->tape_era = tape_writer_era_at(tape);
	origins->names = action_names_new(options, tape);
	origins->unjudged.programs.count = origins->unjudged.pids.count = origins->unjudged.cgroups.count = 0;
	origins->unjudged.any_function = true;
	return origins;
}

static enum entry_kind kind_in(const struct key *key)
{
	return (uint8_t)(key->traits >> TRAIT_KIND_AT);
}

static const char *peer_text(const struct key *key, char text[INET6_ADDRSTRLEN])
{
	struct in6_addr address;

	if (kind_in(key) != ENTRY_REQUEST)
		return NULL;
	if (key->traits & TRAIT_UNIX_SOCKET)
		return "unix";
	memcpy(&address, key->peer, sizeof address);
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return inet_ntop(AF_INET, address.s6_addr + 12, text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &address, text, INET6_ADDRSTRLEN);
}

static uint32_t define_context(struct origins *origins, const struct who *who, const struct subject *subject,
			       uint32_t action)
{
	const struct process *process = processes_find(origins->processes, who->process);
	struct tape_writer *tape = origins->tape;
	struct record_process image = {.serial = who->process, .pid = who->pid};

	origins->has_unannounced |= !process;
	if (process) {
		image.program = tape_string(tape, process->program);
		image.executable = tape_string(tape, process->executable);
		image.ancestors = process->ancestors;
	}
	struct record_context context = {.process = tape_define(tape, RECORD_PROCESS, &image, NULL),
					 .kind = subject->kind};

	context.owner = tape_string(tape, subject->owner);
	context.cgroup = tape_string(tape, processes_cgroup(origins->processes, who->cgroup));
	context.action = action;
	context.peer = tape_string(tape, subject->peer);
	return tape_define(tape, RECORD_CONTEXT, &context, NULL);
}

static inline bool is_stale(const struct origins *origins)
{
	return origins->era != *origins->tape_era ||
	       (RARELY(origins->has_unannounced) && origins->processes_seen != processes_seen(origins->processes));
}

static void forget(struct origins *origins)
{
	origins->era = *origins->tape_era;
	origins->processes_seen = processes_seen(origins->processes);
	origins->has_unannounced = false;
	map_clear(&origins->verdicts);
	map_clear(&origins->statuses);
	memset(origins->recent, 0, sizeof origins->recent);
}

static struct verdict find_verdict(struct origins *origins, const struct who *who, const struct key *key,
				   struct action_name action)
{
	bool added;

	if (is_stale(origins) || map_count(&origins->verdicts) > MOST_REMEMBERED)
		forget(origins);
	struct verdict *verdict = map_get(&origins->verdicts, key, sizeof *key, sizeof *verdict, &added);

	if (added) {
		char peer[INET6_ADDRSTRLEN];
		const struct subject subject = {
			.owner = key->owner ?: processes_user(origins->processes, (uint32_t)key->traits),
			.kind = kind_in(key),
			.action = action.text,
			.peer = peer_text(key, peer),
		};

		verdict->entry = key->traits & TRAIT_FOLLOWED || selection_matches_entry(&origins->unjudged, &subject);
		verdict->event = key->traits & TRAIT_FOLLOWED || selection_matches_event(&origins->unjudged, &subject);
		if (verdict->entry || verdict->event)
			verdict->context = define_context(origins, who, &subject,
							  action.key ? action_names_define(origins->names, action) : 0);
	}
	return *verdict;
}

static struct recent *recent_for(struct origins *origins, const struct key *key)
{
	return &origins->recent[(key->action + key->serial) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
}

APART static struct verdict judge_anew(struct origins *origins, const struct who *who, struct key key,
				       struct action_name action)
{
	const struct verdict verdict = find_verdict(origins, who, &key, action);

	*recent_for(origins, &key) = (struct recent){key, verdict};
	return verdict;
}

/* No key is all zeros, since every process has a serial number. */
static inline struct verdict judge(struct origins *origins, const struct who *who, struct key key,
				   struct action_name action)
{
	const struct recent *recent = recent_for(origins, &key);
	const struct key *known = &recent->key;

	if (RARELY(known->serial != key.serial || known->cgroup != key.cgroup || known->action != key.action ||
		   known->owner != key.owner || known->peer[0] != key.peer[0] || known->peer[1] != key.peer[1] ||
		   known->traits != key.traits || is_stale(origins)))
		return judge_anew(origins, who, key, action);
	return recent->verdict;
}

APART static const char *admit_owner(struct origins *origins, const char *name)
{
	size_t length = strnlen(name, LABEL_OWNER_SIZE);

	if (length == 0)
		return NULL;
	if (map_count(&origins->owners) >= MOST_OWNERS && !map_find(&origins->owners, name, length))
		return "other";
	return map_key(map_get(&origins->owners, name, length, 0, NULL));
}

/* All zeros if it has none. */
APART static struct action_name action_of(struct origins *origins, const struct who *who, const struct label *label,
					  bool ended)
{
	const struct exchange *exchange = &label->exchange;
	char port[sizeof "port 65535"];

	if (label->action)
		return action_names_of_text(origins->names, label->action);
	if (label->kind != ENTRY_REQUEST)
		return (struct action_name){0};
	if (exchange->verb && exchange->path)
		return action_names_of_path(origins->names, exchange->verb, exchange->path,
					    who->cgroup << 16 | label->port, ended);
	if (exchange->verb || !label->port)
		return action_name_of_verb(exchange->verb ?: "unix socket");
	snprintf(port, sizeof port, "port %u", label->port);
	return action_names_of_text(origins->names, port);
}

struct origin origins_of_event(struct origins *origins, const struct event *event, const struct claim *claim)
{
	static const struct label of_process = {.kind = ENTRY_PROCESS};
	const struct label *label = claim->label ?: &of_process;
	const struct exchange *exchange = &label->exchange;
	const struct who *who = &event->who;
	const bool is_entry = event->type == EVENT_ENTRY;

	if (RARELY(origins->unjudged.contents.count) && !who->followed && !label->has_contents)
		return (struct origin){.claim = claim};
	const struct action_name action = exchange->verb && !exchange->path && !label->action
						  ? action_name_of_verb(exchange->verb)
						  : action_of(origins, who, label, is_entry);
	const char *owner = RARELY(label->owner) ? admit_owner(origins, label->owner) : NULL;
	const uint64_t kind = is_entry ? ((const struct entry_event *)event)->kind : label->kind;
	struct key key = {who->process, who->cgroup, action.key, owner,
			  .traits = who->uid | kind << TRAIT_KIND_AT | (label->port ? 0 : TRAIT_UNIX_SOCKET) |
				    (who->followed ? TRAIT_FOLLOWED : 0)};

	memcpy(&key.peer[0], label->peer, sizeof *key.peer);
	memcpy(&key.peer[1], label->peer + sizeof *key.peer, sizeof *key.peer);

	const struct verdict verdict = judge(origins, who, key, action);

	return (struct origin){is_entry ? verdict.entry : verdict.event, verdict.context, claim};
}

uint32_t origins_status(struct origins *origins, const struct exchange *exchange)
{
	if (!exchange->status)
		return 0;
	uint32_t *id = map_get(&origins->statuses, &exchange->status, sizeof exchange->status, sizeof *id, NULL);

	return *id ?: (*id = tape_string(origins->tape, exchange->status));
}

uint32_t origins_statement(struct origins *origins, const struct exchange *exchange)
{
	return exchange->statement ? action_names_statement(origins->names, exchange->statement) : 0;
}

void origins_flush(struct origins *origins, bool last, void (*note)(void *context, const char *text, uint64_t count),
		   void *context)
{
	action_names_flush(origins->names, last, note, context);
}

bool origins_selects_process(struct origins *origins, const struct process *process)
{
	const struct selection by_owner = {.owners = origins->unjudged.owners};
	const struct subject subject = {.owner = processes_user(origins->processes, process->who.uid)};

	return process->who.followed || selection_matches_event(&by_owner, &subject);
}

uint32_t origins_of_process(struct origins *origins, const struct process *process)
{
	const struct subject subject = {.owner = processes_user(origins->processes, process->who.uid),
					.kind = ENTRY_PROCESS};

	return origins_selects_process(origins, process) ? define_context(origins, &process->who, &subject, 0) : 0;
}

void origins_free(struct origins *origins)
{
	if (!origins)
		return;
	action_names_free(origins->names);
	map_clear(&origins->statuses);
	map_clear(&origins->owners);
	map_clear(&origins->verdicts);
	free(origins);
}
