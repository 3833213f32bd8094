/* The words for each kind of cause. */
#include "postproc/analyses/tail/words.h"

#include "postproc/analyses/tail/site.h"
#include "postproc/replay/replay.h"

#include <string.h>

#define STATEMENT_BYTES 80
#define STATEMENT_HEAD_BYTES 24

char *on_one_line(char *text)
{
	for (char *at = text; (at = strchr(at, '\n')); at++)
		*at = ' ';
	return text;
}

/* As much of `text` as fits in `most` bytes, in whole words where it has any. */
static int fitting_length(const char *text, size_t most)
{
	const char *space = strlen(text) > most ? memrchr(text, ' ', most + 1) : NULL;
	size_t length = space ? (size_t)(space - text) : strnlen(text, most);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return (int)length;
}

/* An ORM writes "table"."column" for every column. */
static char *without_qualifiers(const char *statement)
{
	char *text = xstrdup(statement), *end = text;

	for (const char *at = statement; *at;) {
		const char *closing = *at == '"' || *at == '`' ? strchr(at + 1, *at) : NULL;
		size_t length = closing ? (size_t)(closing + 1 - at) : 1;

		if (!closing || closing[1] != '.')
			end = mempcpy(end, at, length);
		at += length + (closing && closing[1] == '.');
	}
	*end = '\0';
	return text;
}

char *describe_statement(const char *statement)
{
	if (strlen(statement) <= STATEMENT_BYTES)
		return xstrdup(statement);

	AUTO_FREE char *text = without_qualifiers(statement);
	const char *from =
		strlen(text) > STATEMENT_BYTES && !strncasecmp(text, "SELECT ", 7) ? strcasestr(text, " FROM ") : NULL;
	/* A long list of columns says less than the table and the condition that follow it. */
	const char *rest = from && from - text > STATEMENT_HEAD_BYTES ? from : text;
	int length = fitting_length(rest, STATEMENT_BYTES);

	return xasprintf("%.*s%s%.*s%s", rest == text ? 0 : 7, text, rest == text ? "" : "...", length, rest,
			 rest[length] ? " ..." : "");
}

char *describe_party(const struct deed *deed)
{
	AUTO_FREE char *statement = deed->statement ? describe_statement(deed->statement) : NULL;
	AUTO_FREE char *host = deed->host ? xasprintf(" on %s", deed->host) : xstrdup("");
	const char *program = deed->program ?: "an unknown program", *what = statement ?: deed->action;

	if (deed->flags & DEED_NO_ENTRY)
		return xasprintf("a thread of %s outside any request", program);
	if ((deed->flags & DEED_OUTSIDER) && deed->kind == STEP_CALL)
		return xstrdup(deed->program ?: deed->address ?: "an unknown address");
	if ((deed->flags & DEED_OUTSIDER) && !strcmp(program, "txprof"))
		return xstrdup("txprof itself");
	if ((deed->flags & DEED_OUTSIDER) && deed->cgroup && strcmp(deed->cgroup, "/") != 0)
		return xasprintf("%s (cgroup %s)", program, deed->cgroup);
	if (deed->flags & DEED_OUTSIDER)
		return xstrdup(program);
	if (statement && deed->action && !strcmp(deed->action, "PREPARE") && strncasecmp(statement, "PREPARE", 7) != 0)
		return xasprintf("%s's PREPARE of %s%s", program, statement, host);
	if (what)
		return xasprintf("%s's %s%s", program, what, host);
	if (deed->address)
		return xasprintf("%s's session for %s", program, deed->address);
	return xasprintf("a request of %s%s", program, host);
}

/* " from commit (log.c:88)", or nothing. */
static char *place_of(const struct cause *cause, const char *preposition)
{
	if (!cause->stack || cause->stack->call_site->module->kind == MODULE_ACTIVITY)
		return xstrdup("");

	AUTO_FREE char *site = site_describe(site_of(cause->stack), cause->usual);
	return xasprintf(" %s %s", preposition, site);
}

static bool has_own_site(const struct cause *cause)
{
	return cause->stack && !cause->stack->call_site->runtime;
}

/* Where a thread can be stopped at any line, or has only the runtime's frames, its place would mislead. */
static char *telling_place_of(const struct cause *cause, const char *preposition)
{
	return has_own_site(cause) && cause->usual ? place_of(cause, preposition) : xstrdup("");
}

static const char *library_of(const struct cause *cause)
{
	const char *name = has_own_site(cause) && cause->usual ? site_of(cause->stack).library : NULL;

	for (const char *inner; name && (inner = strstr(name, "<locals>."));)
		name = inner + strlen("<locals>.");
	return name;
}

/* What the application called, in its own language: a C program's author knows the system call best. */
static const char *name_of_wait(const struct cause *cause)
{
	const char *library = library_of(cause);

	if (cause->deed.activity)
		return cause->deed.activity;
	/* A database can wait for a lock in the call that it waits for its clients in. */
	if (cause->deed.class == WAIT_LOCK && cause->deed.macro && strstr(cause->deed.macro, "poll"))
		return NULL;
	if (library && (cause->deed.reason || cause->stack->call_site->module->kind == MODULE_SCRIPT))
		return library;
	return cause->deed.reason ?: cause->deed.macro ?: library;
}

static char *describe_plain_wait(const struct cause *cause)
{
	const struct deed *deed = &cause->deed;
	const char *name = name_of_wait(cause);
	const char *verb = deed->class == WAIT_SLEEP	       ? "asleep"
			   : deed->class == WAIT_DISK && !name ? "blocked on disk"
							       : "blocked";
	AUTO_FREE char *place = place_of(cause, name ? "from" : "in");
	AUTO_FREE char *file =
		cause->file ? xasprintf(", on %s%s", cause->file, cause->usual ? "" : " and other files") : NULL;

	if (name && !strcmp(name, "monitor"))
		return xasprintf("blocked entering a monitor%s", place);
	return xasprintf("%s%s%s%s%s%s", verb, name ? " in " : "", name ?: "", place, file ?: "",
			 deed->flags & DEED_TIMED_OUT ? " until its timer ran out" : "");
}

static char *describe_wait(const struct cause *cause)
{
	AUTO_FREE char *place = telling_place_of(cause, "in");

	if (cause->deed.reason && !strcmp(cause->deed.reason, "run queue"))
		return xasprintf("waiting for its runtime's scheduler to give it a thread%s", place);
	if (cause->deed.reason && !strcmp(cause->deed.reason, "network"))
		return xasprintf("waiting for the network%s", place);
	switch (cause->deed.class) {
	case WAIT_TIMER:
		return xasprintf("waiting for a timer%s", place);
	case WAIT_GIL:
		return xstrdup("waiting for the GIL");
	case WAIT_GARBAGE:
		return xasprintf("stopped by garbage collection%s", place);
	case WAIT_SAFEPOINT:
		return xasprintf("stopped at a safepoint%s", place);
	case WAIT_HELPER:
		return xasprintf("waiting for work that it handed to another thread%s", place);
	case WAIT_AWAIT:
		return xasprintf("awaiting %s%s", library_of(cause) ?: "a future", place);
	case WAIT_MEMORY:
		if (cause->deed.reason && !strcmp(cause->deed.reason, "reclaim"))
			return xasprintf("waiting for the kernel to reclaim memory%s", place);
		return xasprintf("waiting for the disk in a major fault%s%s%s", place, cause->file ? ", on " : "",
				 cause->file ?: "");
	default:
		return describe_plain_wait(cause);
	}
}

static char *describe_cpu(const struct scope *scope, const struct cause *cause)
{
	const char *library = library_of(cause);

	if (!cause->stack)
		return xstrdup(replay_collected(scope->replay, "ei") ? "on CPU, in functions that too few samples show"
								     : "on CPU (run ei,rc to see where)");
	if (cause->deed.activity) {
		AUTO_FREE char *place = has_own_site(cause) ? place_of(cause, "from") : xstrdup("");

		return xasprintf("on CPU in %s%s", cause->deed.activity, place);
	}

	AUTO_FREE char *site = site_describe(site_of(cause->stack), cause->usual);
	return xasprintf("on CPU in %s%s%s", site, library ? ", calling " : "", library ?: "");
}

/* An event loop or a proxy waits for every answer in one place. */
char *describe_call_site(const struct cause *cause)
{
	bool telling = has_own_site(cause) && cause->usual && cause->stack->call_site->real.function->named;
	AUTO_FREE char *site = telling ? site_describe(site_of(cause->stack), true) : NULL;

	return site ? xasprintf(", called from %s", site) : xstrdup("");
}

static char *describe_call(const struct cause *cause)
{
	AUTO_FREE char *party = describe_party(&cause->deed);
	AUTO_FREE char *site = describe_call_site(cause);
	const char *unseen = cause->deed.program ? " (in a request that is not on the tape)"
						 : " (its requests are not on the tape; --follow adds a local server)";

	return xasprintf("waiting for %s%s%s", party, site, cause->deed.flags & DEED_OUTSIDER ? unseen : "");
}

static char *describe_neighbour(const struct cause *cause)
{
	const struct deed *deed = &cause->deed;
	AUTO_FREE char *statement = deed->statement ? describe_statement(deed->statement) : NULL;

	return xasprintf("%s %s", deed->state == STATE_QUEUED ? "queued behind" : deed->state == STATE_ASIDE ? "set aside behind" : "serving",
			 statement ?: deed->action ?: "an entry with no action");
}

static const char *describe_unexplained(const struct deed *deed)
{
	if (deed->flags & DEED_LOSSY)
		return "waiting for something unknown, as records were lost";
	if (deed->flags & DEED_GOROUTINE)
		return "parked, or in something that no sample shows";
	if (deed->flags & DEED_NO_ENTRY)
		return "idle, or doing something that was not recorded";
	if (deed->state == STATE_QUEUED)
		return "queued before its read, behind nothing that was recorded";
	if (deed->state == STATE_ASIDE)
		return "set aside for something unknown, such as a timer or a pool";
	return "blocked, in no wait that was recorded";
}

static char *describe_holder(const struct cause *cause)
{
	const struct deed *deed = &cause->deed;
	AUTO_FREE char *place = place_of(cause, "in");
	AUTO_FREE char *party = describe_party(deed);
	bool for_entry = !(deed->flags & (DEED_OUTSIDER | DEED_NO_ENTRY));
	const char *outside = deed->flags & DEED_OUTSIDER ? ", which was not profiled" : "";

	if (deed->flags & DEED_GOROUTINE)
		return xasprintf("on a lock held by another goroutine%s", place);
	if (deed->class == WAIT_OTHER)
		return xasprintf("until woken by %s%s", party, outside);
	return xasprintf("%sheld %s %s%s", deed->class == WAIT_LOCK ? "on a lock " : "", for_entry ? "for" : "by",
			 party, outside);
}

static char *describe_deed(const struct scope *scope, const struct cause *cause)
{
	const struct deed *deed = &cause->deed;
	AUTO_FREE char *party = deed->kind == STEP_RIVAL ? describe_party(deed) : NULL;
	AUTO_FREE char *place = deed->kind == STEP_PAUSE ? telling_place_of(cause, "in") : NULL;

	switch (deed->kind) {
	case STEP_CPU:
		return describe_cpu(scope, cause);
	case STEP_READY:
		return xstrdup("waiting for a CPU");
	case STEP_WAIT:
		return describe_wait(cause);
	case STEP_CALL:
		return describe_call(cause);
	case STEP_BEHIND:
		return describe_neighbour(cause);
	case STEP_PAUSE:
		return xasprintf("stopped by garbage collection%s", place);
	case STEP_UNEXPLAINED:
		return xstrdup(describe_unexplained(deed));
	case STEP_TRANSIT:
		return xstrdup("not begun or already answered: in the network, a backlog or a buffer");
	case STEP_IDLE:
		return xstrdup("idle in a transaction, waiting for its client");
	case STEP_LOST:
		return xstrdup("doing something unknown, as its record is not on the tape");
	case STEP_TOO_DEEP:
		return xstrdup("not followed, as the chain is too long");
	case STEP_CYCLE:
		return xstrdup("not followed, as it is already in this chain");
	case STEP_HOLDER:
		return describe_holder(cause);
	case STEP_RIVAL:
		return xasprintf(
			"taken by %s%s",
			deed->flags & DEED_OUTSIDER && strcmp(party, "txprof itself") != 0 ? "another process, " : "",
			party);
	case STEP_THROTTLED:
		return xasprintf("throttled by the CPU quota of its cgroup%s%s", deed->cgroup ? " " : "",
				 deed->cgroup ?: "");
	case STEP_NOBODY_KNOWN:
		return xstrdup(deed->class == WAIT_LOCK	 ? "on a lock whose holder is unknown"
			       : deed->class == WAIT_GIL ? "whose holder is unknown"
							 : "for something unknown");
	default:
		return describe_party(deed);
	}
}

char *describe_cause(const struct scope *scope, const struct cause *cause)
{
	AUTO_FREE char *words = describe_deed(scope, cause);
	const char *waiting =
		cause->deed.state == STATE_QUEUED ? "queued while its thread was " : "set aside while its thread was ";

	return on_one_line(xasprintf("%s%s%s", cause->deed.flags & DEED_OF_THREAD ? waiting : "", words,
				     cause_is_inferred(cause) ? " (inferred)" : ""));
}
