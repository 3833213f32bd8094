/* Begins and ends exchanges. Pairs commands with replies that come in order, and makes one of each pipelined batch. */
#include "collectors/protocols/state.h"
#include "formats/base/memory.h"

#define MOST_RUNS 4096

#define LIMIT_PIPELINE "a pipelined batch is one request, named after its first command; rc.entries counts its commands"

void conversation_part(struct conversation *conversation, struct exchange *exchange)
{
	if (conversation->told == exchange)
		return;
	conversation->told = exchange;
	conversation->protocols->listener->part(conversation->owner, exchange);
}

struct exchange *conversation_begin(struct conversation *conversation)
{
	struct exchange *exchange = TAKE(conversation->undecided);

	if (RARELY(exchange)) {
		exchange->by_turns = false;
		exchange->limit = NULL;
		conversation_part(conversation, exchange);
	} else {
		exchange = conversation->told = conversation->protocols->listener->begin(conversation->owner);
		conversation->open++;
	}
	exchange->lossy = conversation->lossy;
	if (conversation->following)
		conversation->lossy = false;
	return exchange;
}

void conversation_end(struct conversation *conversation, struct exchange *exchange, enum exchange_ending ending)
{
	if (RARELY(exchange->commands > 1) && !exchange->limit)
		exchange->limit = LIMIT_PIPELINE;
	if (conversation->told == exchange)
		conversation->told = NULL;
	conversation->open--;
	conversation->protocols->listener->end(conversation->owner, exchange, ending);
}

static struct run *newest_run(const struct batches *batches)
{
	return batches->count ? batches_run(batches, batches->count - 1) : NULL;
}

SELDOM static bool grow(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;
	unsigned room = batches->count * 4;
	size_t *left = &conversation->protocols->room;

	if (batches->count >= MOST_RUNS / 2)
		room = MOST_RUNS;
	if (room == batches->count || (room - batches->room) * sizeof(struct run) > *left)
		return false;
	struct run *runs = xcalloc(room, sizeof *runs);

	for (unsigned i = 0; i < batches->count; i++)
		runs[i] = *batches_run(batches, i);
	free(batches->spilled);
	*left -= (room - batches->room) * sizeof *runs;
	batches->spilled = runs;
	batches->room = room;
	batches->first = 0;
	return true;
}

/* Without room, the conversation goes on by turns once the protocol returns. */
static bool make_room(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;

	if (batches->count < (batches->spilled ? batches->room : ARRAY_SIZE(batches->few)) || grow(conversation))
		return true;
	batches->overflowed = true;
	return false;
}

static void push(struct batches *batches, struct run run)
{
	*batches_run(batches, batches->count++) = run;
}

void batches_clear(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;

	if (RARELY(batches->spilled)) {
		conversation->protocols->room += batches->room * sizeof(struct run);
		free(batches->spilled);
		batches->spilled = NULL;
	}
	batches->first = batches->count = batches->room = 0;
	batches->replying = false;
}

/* Returns whether that was the last run of its exchange. */
static bool drop_oldest(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;
	const struct exchange *exchange = batches_run(batches, 0)->exchange;

	batches->first++;
	if (--batches->count)
		return batches_run(batches, 0)->exchange != exchange;
	batches_clear(conversation);
	return true;
}

void batches_settle(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;
	const struct run *newest = newest_run(batches);

	if (!newest || newest->owed)
		return;
	struct exchange *exchange = newest->exchange;
	enum exchange_ending ending = batches->replying ? EXCHANGE_ANSWERED : EXCHANGE_ONE_WAY;

	/* A batch before it had begun its reply, or this one would have joined it. */
	batches->replying = true;
	if (!--batches->count)
		batches_clear(conversation);
	conversation_end(conversation, exchange, ending);
}

__attribute__((flatten)) static struct exchange *begin_batch(struct conversation *conversation)
{
	struct exchange *exchange = conversation_begin(conversation);

	push(&conversation->batches, (struct run){exchange, .owed = 1});
	conversation->batches.replying = false;
	return exchange;
}

APART static struct exchange *add_to_pipeline(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;

	if (batches->replying)
		batches_settle(conversation);
	struct run *newest = newest_run(batches);

	if (!newest || (batches->replying && make_room(conversation)))
		return begin_batch(conversation);
	struct exchange *exchange = newest->exchange;

	if (!newest->owed)
		*newest = (struct run){exchange, .owed = 1};
	else if (!newest->tag || !make_room(conversation))
		newest->owed++;
	else
		push(batches, (struct run){exchange, .owed = 1});
	conversation_part(conversation, exchange);
	return exchange;
}

struct exchange *batch_command(struct conversation *conversation)
{
	return RARELY(conversation->batches.count) ? add_to_pipeline(conversation) : begin_batch(conversation);
}

struct exchange *batch_newest(const struct conversation *conversation)
{
	const struct run *newest = newest_run(&conversation->batches);

	return newest ? newest->exchange : NULL;
}

struct exchange *batch_more(struct conversation *conversation)
{
	struct exchange *exchange = batch_newest(conversation);

	if (exchange)
		conversation_part(conversation, exchange);
	return exchange;
}

/* The run before the newest, if it is of the same exchange. */
static struct run *run_before(const struct batches *batches)
{
	struct run *before = batches->count > 1 ? batches_run(batches, batches->count - 2) : NULL;

	return before && before->exchange == newest_run(batches)->exchange ? before : NULL;
}

void batch_tag(struct conversation *conversation, uint32_t tag)
{
	struct batches *batches = &conversation->batches;
	struct run *newest = newest_run(batches);

	if (!newest || !newest->owed || newest->tag == tag)
		return;
	struct run *before = run_before(batches);

	if (newest->owed > 1) {
		if (!make_room(conversation))
			return;
		newest = newest_run(batches);
		newest->owed--;
		push(batches, (struct run){newest->exchange, .owed = 1, .tag = tag});
	} else if (before && before->tag == tag) {
		before->owed++;
		batches->count--;
	} else {
		newest->tag = tag;
	}
}

void batch_no_reply(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;
	struct run *newest = newest_run(batches);

	if (newest && newest->owed && !--newest->owed && run_before(batches))
		batches->count--;
}

struct exchange *batch_oldest(const struct conversation *conversation, uint32_t *tag)
{
	const struct run *oldest = batches_run(&conversation->batches, 0);
	bool owed = conversation->batches.count && oldest->owed;

	if (tag)
		*tag = owed ? oldest->tag : 0;
	return owed ? oldest->exchange : NULL;
}

struct exchange *batch_reply(struct conversation *conversation)
{
	struct exchange *exchange = batch_oldest(conversation, NULL);

	if (!exchange)
		return NULL;
	if (exchange == batch_newest(conversation))
		conversation->batches.replying = true;
	conversation_part(conversation, exchange);
	return exchange;
}

void batch_answered(struct conversation *conversation)
{
	struct exchange *exchange = batch_oldest(conversation, NULL);

	if (exchange && !--batches_run(&conversation->batches, 0)->owed && drop_oldest(conversation))
		conversation_end(conversation, exchange, EXCHANGE_ANSWERED);
}

APART static void answer_in_pipeline(struct conversation *conversation)
{
	batch_reply(conversation);
	batch_answered(conversation);
}

__attribute__((flatten)) bool batch_answer_untagged(struct conversation *conversation)
{
	const struct run *oldest = batches_run(&conversation->batches, 0);
	struct exchange *exchange = oldest->exchange;

	if (!conversation->batches.count || !oldest->owed || oldest->tag)
		return false;
	if (RARELY(conversation->batches.count > 1 || oldest->owed > 1)) {
		answer_in_pipeline(conversation);
		return true;
	}
	batches_clear(conversation);
	conversation_part(conversation, exchange);
	conversation_end(conversation, exchange, EXCHANGE_ANSWERED);
	return true;
}

struct exchange *batch_release(struct conversation *conversation)
{
	if (!conversation->batches.count)
		return NULL;
	struct exchange *exchange = batches_run(&conversation->batches, 0)->exchange;

	while (!drop_oldest(conversation))
		;
	return exchange;
}

void batch_end(struct conversation *conversation, enum exchange_ending ending)
{
	struct exchange *exchange = batch_release(conversation);

	if (exchange)
		conversation_end(conversation, exchange, ending);
}
