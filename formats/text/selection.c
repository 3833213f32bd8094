/* Parses the selection options, matches by them, and writes them out again. */
#include "formats/text/selection.h"

#include "formats/base/shell.h"
#include "formats/text/quantity.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <string.h>

#define HIGHEST_PID (4 * 1024 * 1024)
#define MAPPED_BITS 96 /* before the IPv4 address in an IPv4-mapped one */
#define FUNCTION_PREFIX "function:"

const char selection_help[] =
	"  --program GLOB       processes whose program or executable has this name\n"
	"  --pid N[,N...]       these processes and their descendants\n"
	"  --cgroup PATH        this cgroup and those below it, such as /system.slice/nginx.service\n"
	"  --owner GLOB         the owner's name: the one set through txprof.h, else the Unix user's\n"
	"  --entry KIND         process, thread, request, marker or function:GLOB\n"
	"  --action GLOB        entries with this action, such as 'GET /orders/*' or SELECT\n"
	"  --peer ADDR[/BITS]   requests from this IPv4 or IPv6 address or network\n"
	"  --contains TEXT      requests with TEXT in their first bytes (when collecting only)\n"
	"  --all                everything\n"
	"Different options must all hold; a repeated one is a choice.\n";

static const char *const kind_names[ENTRY_KINDS] = {
	[ENTRY_PROCESS] = "process",   [ENTRY_THREAD] = "thread", [ENTRY_REQUEST] = "request",
	[ENTRY_FUNCTION] = "function", [ENTRY_MARKER] = "marker",
};

const char *entry_kind_name(enum entry_kind kind)
{
	return (unsigned)kind < ENTRY_KINDS ? kind_names[kind] : "unknown";
}

static int refuse_empty(const char *option, struct error *err)
{
	return error_remedy(err, error_usage(err, "%s is empty", option),
			    "give it a value; if that comes from a variable or a command, check what it expands to");
}

static int add_text(text_list *list, const char *option, const char *text, struct error *err)
{
	if (!*text)
		return refuse_empty(option, err);
	*vec_add(list) = xstrdup(text);
	return 0;
}

static int add_program(struct selection *selection, const char *glob, struct error *err)
{
	const char *slash = strrchr(glob, '/');

	if (slash)
		return error_remedy(err, error_usage(err, "--program takes a name, and '%s' is a path", glob),
				    "leave the folders out: --program '%s'", slash[1] ? slash + 1 : "NAME");
	return add_text(&selection->programs, "--program", glob, err);
}

/* Takes a list as pidof and pgrep print it, too. */
static int add_pids(struct selection *selection, const char *list, struct error *err)
{
	static const char separators[] = ", \n";
	AUTO_FREE char *copy = xstrdup(list);
	char *rest;
	char *word = strtok_r(copy, separators, &rest);

	if (!word)
		return refuse_empty("--pid", err);
	for (; word; word = strtok_r(NULL, separators, &rest)) {
		uint64_t pid;
		int result = parse_count("--pid", word, 1, HIGHEST_PID, &pid, err);

		if (result < 0)
			return result;
		*vec_add(&selection->pids) = pid;
	}
	return 0;
}

/* What follows `folder` in `path`, if the path is that folder or lies below it; else NULL. */
static const char *below(const char *path, const char *folder)
{
	size_t length = strcmp(folder, "/") ? strlen(folder) : 0;

	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/') ? path + length : NULL;
}

static int add_cgroup(struct selection *selection, const char *argument, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(argument);
	AUTO_FREE char *path = xcalloc(strlen(argument) + 2, 1);
	char *end = path, *rest;

	if (!*argument)
		return refuse_empty("--cgroup", err);
	for (char *part = strtok_r(copy, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		if (!strcmp(part, ".."))
			return error_remedy(err, error_usage(err, "--cgroup: '%s' has '..' in it", argument),
					    "give the path as /proc/PID/cgroup shows it");
		if (strcmp(part, ".") != 0)
			end = stpcpy(stpcpy(end, "/"), part);
	}
	const char *inside = below(path, "/sys/fs/cgroup/unified") ?: below(path, "/sys/fs/cgroup") ?: path;
	return add_text(&selection->cgroups, "--cgroup", *inside ? inside : "/", err);
}

static int add_kind(struct selection *selection, const char *argument, struct error *err)
{
	if (!strncasecmp(argument, FUNCTION_PREFIX, strlen(FUNCTION_PREFIX))) {
		selection->kinds |= 1U << ENTRY_FUNCTION;
		return add_text(&selection->entry_functions, "the name in --entry function:NAME",
				argument + strlen(FUNCTION_PREFIX), err);
	}
	for (unsigned kind = 0; kind < ENTRY_KINDS; kind++) {
		if (!strcasecmp(argument, kind_names[kind])) {
			selection->kinds |= 1U << kind;
			selection->any_function |= kind == ENTRY_FUNCTION;
			return 0;
		}
	}
	return error_remedy(err, error_usage(err, "--entry: '%s' is not a kind of entry", argument),
			    "use process, thread, request, marker or function:NAME");
}

/* Returns how many bits the address has as it is written, or 0 if it is none. */
static unsigned parse_address(const char *text, uint8_t address[static 16])
{
	if (inet_pton(AF_INET6, text, address) == 1)
		return 128;
	memset(address, 0, 10);
	memset(address + 10, 0xff, 2);
	return inet_pton(AF_INET, text, address + MAPPED_BITS / 8) == 1 ? 32 : 0;
}

static void clear_host_bits(struct network *network)
{
	for (unsigned bit = network->bits; bit < 128; bit++)
		network->address[bit / 8] &= ~(0x80 >> bit % 8);
}

static int add_peer(struct selection *selection, const char *argument, struct error *err)
{
	const char *slash = strchrnul(argument, '/');
	size_t length = slash - argument;
	size_t bracket = length > 2 && argument[0] == '[' && argument[length - 1] == ']';
	AUTO_FREE char *address = xstrndup(argument + bracket, length - 2 * bracket);
	struct network network;
	unsigned width = parse_address(address, network.address);
	uint64_t bits = width;

	if (!width)
		return error_remedy(err, error_usage(err, "--peer: '%s' is not an IP address", address),
				    "give it in numbers and with no port: 192.0.2.7, 10.0.0.0/8, 2001:db8::/32");
	int result = *slash ? parse_count("BITS in --peer ADDR/BITS", slash + 1, 0, width, &bits, err) : 0;
	if (result < 0)
		return result;
	network.bits = 128 - width + bits;
	clear_host_bits(&network);
	*vec_add(&selection->peers) = network;
	return 0;
}

int selection_add(struct selection *selection, enum selection_option option, const char *argument, struct error *err)
{
	switch (option) {
	case SELECT_PROGRAM:
		return add_program(selection, argument, err);
	case SELECT_OWNER:
		return add_text(&selection->owners, "--owner", argument, err);
	case SELECT_PID:
		return add_pids(selection, argument, err);
	case SELECT_CGROUP:
		return add_cgroup(selection, argument, err);
	case SELECT_ENTRY:
		return add_kind(selection, argument, err);
	case SELECT_ACTION:
		return add_text(&selection->actions, "--action", argument, err);
	case SELECT_PEER:
		return add_peer(selection, argument, err);
	case SELECT_CONTAINS:
		return add_text(&selection->contents, "--contains", argument, err);
	case SELECT_ALL:
		selection->all = true;
		break;
	}
	return 0;
}

static bool glob_holds(const text_list *globs, const char *text)
{
	vec_for_each (glob, globs)
		if (text && !fnmatch(*glob, text, 0))
			return true;
	return !globs->count;
}

static bool pid_holds(const struct selection *selection, const struct subject *subject)
{
	vec_for_each (pid, &selection->pids) {
		if (*pid == subject->pid)
			return true;
		for (size_t i = 0; i < subject->ancestors.count; i++)
			if (*pid == subject->ancestors.items[i])
				return true;
	}
	return !selection->pids.count;
}

static bool cgroup_holds(const text_list *cgroups, const char *path)
{
	vec_for_each (cgroup, cgroups)
		if (path && below(path, *cgroup))
			return true;
	return !cgroups->count;
}

static bool peer_holds(const struct selection *selection, const char *peer)
{
	vec_for_each (network, &selection->peers) {
		struct network own = {.bits = network->bits};

		if (!peer || !parse_address(peer, own.address))
			return false;
		clear_host_bits(&own);
		if (!memcmp(own.address, network->address, sizeof own.address))
			return true;
	}
	return !selection->peers.count;
}

static bool kind_holds(const struct selection *selection, const struct subject *subject)
{
	if (!selection->kinds)
		return true;
	if ((unsigned)subject->kind >= ENTRY_KINDS || !(selection->kinds & 1U << subject->kind))
		return false;
	return subject->kind != ENTRY_FUNCTION || selection->any_function ||
	       glob_holds(&selection->entry_functions, subject->action);
}

static bool all_but_kind_hold(const struct selection *selection, const struct subject *subject)
{
	return (glob_holds(&selection->programs, subject->program) ||
		glob_holds(&selection->programs, subject->executable)) &&
	       glob_holds(&selection->owners, subject->owner) && glob_holds(&selection->actions, subject->action) &&
	       pid_holds(selection, subject) && cgroup_holds(&selection->cgroups, subject->cgroup) &&
	       peer_holds(selection, subject->peer);
}

bool selection_matches_entry(const struct selection *selection, const struct subject *subject)
{
	return kind_holds(selection, subject) && all_but_kind_hold(selection, subject);
}

bool selection_matches_event(const struct selection *selection, const struct subject *subject)
{
	return ((selection->kinds & (1U << ENTRY_PROCESS | 1U << ENTRY_THREAD)) || kind_holds(selection, subject)) &&
	       all_but_kind_hold(selection, subject);
}

bool selection_needs_entries(const struct selection *selection)
{
	return selection->actions.count || selection->peers.count || selection->contents.count;
}

static void describe_texts(FILE *out, const char *before, const text_list *texts)
{
	vec_for_each (text, texts) {
		fputs(before, out);
		shell_write_word(out, *text);
	}
}

static void describe_peer(FILE *out, const struct network *network)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	memcpy(&address, network->address, sizeof address);
	unsigned hidden = IN6_IS_ADDR_V4MAPPED(&address) ? MAPPED_BITS : 0;
	fprintf(out, " --peer %s",
		inet_ntop(hidden ? AF_INET : AF_INET6, network->address + hidden / 8, text, sizeof text));
	if (network->bits < 128)
		fprintf(out, "/%u", network->bits - hidden);
}

char *selection_describe(const struct selection *selection)
{
	char *text;
	size_t length;
	FILE *out = xopen_memstream(&text, &length);

	fputs(selection->all ? " --all" : "", out);
	describe_texts(out, " --program ", &selection->programs);
	vec_for_each (pid, &selection->pids)
		fprintf(out, " --pid %u", *pid);
	describe_texts(out, " --cgroup ", &selection->cgroups);
	describe_texts(out, " --owner ", &selection->owners);
	for (unsigned kind = 0; kind < ENTRY_KINDS; kind++)
		if (kind == ENTRY_FUNCTION ? selection->any_function : selection->kinds & 1U << kind)
			fprintf(out, " --entry %s", kind_names[kind]);
	describe_texts(out, " --entry " FUNCTION_PREFIX, &selection->entry_functions);
	describe_texts(out, " --action ", &selection->actions);
	vec_for_each (network, &selection->peers)
		describe_peer(out, network);
	fputs(selection->contents.count ? " --contains ..." : "", out);
	if (fclose(out))
		out_of_memory();
	return length ? memmove(text, text + 1, length) : text;
}

static void free_texts(text_list *texts)
{
	vec_for_each (text, texts)
		free(*text);
	free(texts->items);
}

void selection_clear(struct selection *selection)
{
	free_texts(&selection->programs);
	free_texts(&selection->owners);
	free_texts(&selection->actions);
	free_texts(&selection->cgroups);
	free_texts(&selection->contents);
	free_texts(&selection->entry_functions);
	free(selection->pids.items);
	free(selection->peers.items);
	*selection = (struct selection){0};
}
