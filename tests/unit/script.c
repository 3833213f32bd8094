/* Replays scripted conversations, whole and in pieces. */
#include "tests/unit/script.h"

#include "collectors/protocols/conversation.h"
#include "formats/base/memory.h"

#include <string.h>

#define NO_STEP SIZE_MAX
#define EVERY_BYTE SIZE_MAX

struct heard {
	struct exchange exchange; /* first, so that each is the other */
	size_t first, last, payload;
	bool ended, late;
	enum exchange_ending ending;
};

struct replay {
	VEC(struct heard *) heard;
	size_t step, payload;
	bool taking;
	const char *broken;
};

static struct exchange *on_begin(void *owner)
{
	struct replay *replay = owner;
	struct heard *heard = *vec_add(&replay->heard) = xcalloc(1, sizeof *heard);

	heard->first = heard->last = replay->step;
	heard->payload = replay->payload;
	return &heard->exchange;
}

static void on_part(void *owner, struct exchange *exchange)
{
	struct replay *replay = owner;
	struct heard *heard = (struct heard *)exchange;

	if (heard->ended || heard->payload == replay->payload)
		replay->broken = "an exchange had a part after its end, or two in one payload";
	heard->last = replay->step;
	heard->payload = replay->payload;
}

static void on_end(void *owner, struct exchange *exchange, enum exchange_ending ending)
{
	struct replay *replay = owner;
	struct heard *heard = (struct heard *)exchange;

	if (heard->ended)
		replay->broken = "an exchange ended twice";
	heard->ended = true;
	heard->ending = ending;
	heard->late = !replay->taking && ending == EXCHANGE_ANSWERED;
}

static void describe(FILE *out, const struct heard *heard, unsigned options)
{
	static const uint8_t no_trace[TRACE_ID_BYTES];
	const struct exchange *exchange = &heard->exchange;

	fprintf(out, "%zu-%zu %s", heard->first, heard->last, exchange->verb ?: "?");
	if (exchange->path)
		fprintf(out, " %s", exchange->path);
	if (exchange->statement)
		fprintf(out, " `%s`", exchange->statement);
	if (exchange->status)
		fprintf(out, " =%s", exchange->status);
	if (exchange->commands > 1 || exchange->more_commands)
		fprintf(out, " x%u%s", exchange->commands, exchange->more_commands ? "+" : "");
	fprintf(out, "%s%s%s%s", exchange->handshake ? " handshake" : "", exchange->failed ? " failed" : "",
		exchange->lossy ? " lossy" : "", exchange->by_turns ? " turns" : "");
	if (memcmp(exchange->trace_id, no_trace, sizeof no_trace) != 0)
		for (size_t i = 0; i < TRACE_ID_BYTES; i++)
			fprintf(out, "%s%02x", i ? "" : " trace=", exchange->trace_id[i]);
	fprintf(out, "%s%s%s", heard->ending == EXCHANGE_ONE_WAY ? " one-way" : "",
		heard->ending == EXCHANGE_UNANSWERED ? " unanswered" : "", heard->late ? " late" : "");
	if (options & SCRIPT_LIMITS && exchange->limit)
		fprintf(out, " [%s]", exchange->limit);
	fprintf(out, "%s\n", heard->ended ? "" : " NEVER ENDED");
}

static uint8_t *copy_of(const char *bytes, size_t length)
{
	return length ? memcpy(xcalloc(length, 1), bytes, length) : NULL;
}

/* The payload has copies of its own, so that a sanitizer sees any read past them or after the call. */
static void take(struct replay *replay, struct conversation *conversation, struct step step)
{
	AUTO_FREE uint8_t *head = copy_of(step.head, step.head_length);
	AUTO_FREE uint8_t *tail = copy_of(step.tail, step.tail_length);
	struct payload payload = {
		.sent = step.kind == STEP_SEND,
		.size = step.head_length + step.unseen + step.tail_length,
		.head = head,
		.head_length = step.head_length,
		.tail = tail,
		.tail_length = step.tail_length,
	};

	replay->payload++;
	replay->taking = true;
	conversation_take(conversation, &payload);
	replay->taking = false;
}

/* Takes the first `count` bytes of the step as a payload of their own. */
static void take_start(struct replay *replay, struct conversation *conversation, struct step *step, size_t count)
{
	take(replay, conversation, (struct step){.kind = step->kind, .head = step->head, .head_length = count});
	step->head += count;
	step->head_length -= count;
}

struct split {
	size_t step, at;
};

static char *replay_once(struct protocols *protocols, unsigned options, const struct step *steps, size_t count,
			 struct split split)
{
	struct replay replay = {0};
	struct conversation *conversation = conversation_new(protocols, &replay, !(options & SCRIPT_OLD));
	char *text;
	size_t length;

	for (size_t i = 0; i < count; i++) {
		struct step step = steps[i];

		replay.step = i + 1;
		if (step.kind == STEP_LOSE) {
			conversation_lose(conversation);
		} else if (step.kind == STEP_EXPIRE) {
			conversation_expire(conversation);
		} else {
			if (split.step == i)
				take_start(&replay, conversation, &step, split.at);
			while (split.at == EVERY_BYTE && step.head_length > 1)
				take_start(&replay, conversation, &step, 1);
			take(&replay, conversation, step);
		}
	}
	conversation_free(conversation);

	FILE *out = xopen_memstream(&text, &length);
	vec_for_each (heard, &replay.heard) {
		if (!(*heard)->ended || (*heard)->ending != EXCHANGE_WITHDRAWN)
			describe(out, *heard, options);
		free((*heard)->exchange.path);
		free((*heard)->exchange.statement);
		free(*heard);
	}
	if (replay.broken)
		fprintf(out, "%s\n", replay.broken);
	fclose(out);
	free(replay.heard.items);
	return text;
}

static const struct conversation_listener listener = {on_begin, on_part, on_end, NULL};

char *script_describe(unsigned options, const struct step *steps, size_t count)
{
	struct protocols *protocols = protocols_new(&listener);
	char *text = replay_once(protocols, options, steps, count, (struct split){NO_STEP, 0});

	protocols_free(protocols);
	return text;
}

bool script_gives(unsigned options, const char *expected, const struct step *steps, size_t count)
{
	struct protocols *protocols = protocols_new(&listener);
	VEC(struct split) splits = {0};
	bool same = true;

	*vec_add(&splits) = (struct split){NO_STEP, 0};
	if (!(options & SCRIPT_WHOLE)) {
		for (size_t step = 0; step < count; step++)
			for (size_t at = 1; at < steps[step].head_length; at++)
				*vec_add(&splits) = (struct split){step, at};
		*vec_add(&splits) = (struct split){NO_STEP, EVERY_BYTE};
	}
	for (size_t i = 0; same && i < splits.count; i++) {
		struct split split = splits.items[i];
		AUTO_FREE char *found = replay_once(protocols, options, steps, count, split);

		same = !strcmp(found, expected) && !strcasestr(found, "secret");
		if (same)
			continue;
		if (split.step != NO_STEP)
			printf("\nwith step %zu split after %zu bytes,", split.step + 1, split.at);
		printf("\n%sexpected:\n%sfound:\n%s", split.at == EVERY_BYTE ? "a byte at a time, " : "", expected,
		       found);
	}
	free(splits.items);
	protocols_free(protocols);
	return same;
}
