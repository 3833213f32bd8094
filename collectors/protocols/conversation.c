/* Finds which protocol a connection speaks, hands it the bytes, and follows turns while none has its place. */
#include "collectors/protocols/state.h"
#include "formats/base/memory.h"

#include <sys/param.h>

#define ROOM_FOR_ALL (24 << 20)

/* A protocol that was recognised in the middle of a message is a mistake, which must not last. */
#define MISSES_BEFORE_DOUBT 8

#define LIMIT_TURNS                                                                                                    \
	"bytes of no known protocol are split by turns and named after their port: a request is what the server "      \
	"read, "                                                                                                       \
	"and what it wrote until its next read"
#define LIMIT_MID_MESSAGE                                                                                              \
	"a turn that does not begin with a message of its connection's protocol is named after its port, and ends "    \
	"with what the server wrote before its next read"
#define LIMIT_LOST_PLACE                                                                                               \
	"where a message was malformed or could not be seen whole, its request ends with what the server wrote "       \
	"before its next read"

struct protocols *protocols_new(const struct conversation_listener *listener)
{
	struct protocols *protocols = xcalloc(1, sizeof *protocols);

	protocols->listener = listener;
	protocols->room = ROOM_FOR_ALL;
	words_load(&protocols->words);
	for (size_t row = 0; row < protocol_count; row++)
		if (protocol_table[row]->shared_size)
			protocols->shared[row] = xcalloc(1, protocol_table[row]->shared_size);
	return protocols;
}

void protocols_free(struct protocols *protocols)
{
	if (!protocols)
		return;
	for (size_t row = 0; row < protocol_count; row++) {
		if (protocol_table[row]->clear_shared)
			protocol_table[row]->clear_shared(protocols->shared[row]);
		free(protocols->shared[row]);
	}
	map_clear(&protocols->texts.all);
	words_clear(&protocols->words);
	free(protocols);
}

struct conversation *conversation_new(struct protocols *protocols, void *owner, bool from_start)
{
	struct conversation *conversation = xcalloc(1, sizeof *conversation);

	conversation->protocols = protocols;
	conversation->owner = owner;
	conversation->at_start = from_start;
	return conversation;
}

const struct words *conversation_words(const struct conversation *conversation)
{
	return &conversation->protocols->words;
}

void *conversation_shared(const struct conversation *conversation)
{
	return conversation->protocols->shared[conversation->row];
}

size_t *conversation_room(const struct conversation *conversation)
{
	return &conversation->protocols->room;
}

uint32_t conversation_payload(const struct conversation *conversation)
{
	return conversation->payloads;
}

bool conversation_recall(const struct conversation *conversation, const struct statement_visitor *visitor)
{
	const struct conversation_listener *listener = conversation->protocols->listener;

	return !listener->recall || listener->recall(conversation->owner, visitor);
}

void conversation_confirm(struct conversation *conversation)
{
	conversation->sure = true;
}

bool conversation_needs_all_bytes(const struct conversation *conversation)
{
	return conversation->protocol && conversation->protocol->needs_all_bytes;
}

static void drop_held(struct conversation *conversation)
{
	conversation->held[0].length = conversation->held[1].length = 0;
}

/* The rule of turns. Its open exchanges are in the queue of batches, where what they are owed means nothing. */

SELDOM static void fall_back_to_turns(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;

	if (conversation->protocol->forget_place)
		conversation->protocol->forget_place(conversation, conversation->state);
	batches_settle(conversation);
	conversation->following = batches->overflowed = false;
	drop_held(conversation);
	for (unsigned i = 0; i < batches->count; i++) {
		struct exchange *exchange = batches_run(batches, i)->exchange;

		exchange->by_turns = true;
		exchange->open_ended = batches->replying || exchange != batch_newest(conversation);
		if (!exchange->lossy)
			exchange->limit = exchange->limit ?: LIMIT_LOST_PLACE;
	}
}

static void end_batches(struct conversation *conversation)
{
	while (conversation->batches.count) {
		bool answered = batches_run(&conversation->batches, 0)->exchange->open_ended;

		batch_end(conversation, answered ? EXCHANGE_ANSWERED : EXCHANGE_UNANSWERED);
	}
}

static void reply_by_turns(struct conversation *conversation)
{
	struct batches *batches = &conversation->batches;
	unsigned first = 0;

	/* The listener has heard of those up to the one that the protocol was reading when it lost its place. */
	for (unsigned i = 0; conversation->told && i < batches->count; i++)
		if (batches_run(batches, i)->exchange == conversation->told)
			first = i;
	for (unsigned i = first; i < batches->count; i++) {
		batches_run(batches, i)->exchange->open_ended = true;
		conversation_part(conversation, batches_run(batches, i)->exchange);
	}
	batches->replying = batches->count;
	conversation->held[0].length = 0;
}

static void request_by_turns(struct conversation *conversation)
{
	struct exchange *exchange = batch_more(conversation);

	if (exchange) {
		exchange->more_commands = exchange->commands;
		return;
	}
	exchange = batch_command(conversation);
	exchange->by_turns = true;
	exchange->limit = conversation->sure && !conversation->protocol->gives_way ? LIMIT_MID_MESSAGE : LIMIT_TURNS;
	conversation->misses += conversation->misses < MISSES_BEFORE_DOUBT;
}

/* Finding the protocol. */

static void drop_protocol(struct conversation *conversation)
{
	if (conversation->protocol && conversation->protocol->clear)
		conversation->protocol->clear(conversation, conversation->state);
	free(conversation->state);
}

static void follow(struct conversation *conversation, size_t row, bool sure)
{
	const struct protocol *protocol = protocol_table[row];

	if (protocol != conversation->protocol) {
		drop_protocol(conversation);
		conversation->protocol = protocol;
		conversation->row = row;
		conversation->state = xcalloc(1, protocol->state_size ?: 1);
		conversation->sure = false;
	}
	conversation->sure |= sure;
	conversation->following = true;
	conversation->misses = 0;
}

void *conversation_switch(struct conversation *conversation, const struct protocol *protocol)
{
	size_t row = 0;

	while (protocol_table[row] != protocol)
		row++;
	end_batches(conversation);
	drop_held(conversation);
	follow(conversation, row, true);
	return conversation->state;
}

/* Returns the best that any protocol makes of the opening, and that protocol's row. */
static enum recognition offer(const struct conversation *conversation, struct span bytes, uint64_t size, size_t *found)
{
	const struct protocol *known = conversation->protocol;
	struct opening opening = {bytes, size, .first = conversation->at_start,
				  .words = conversation_words(conversation)};
	bool open = !conversation->sure || known->gives_way || conversation->misses >= MISSES_BEFORE_DOUBT;
	enum recognition best = RECOGNISED_NOT;

	if (known) {
		opening.expected = conversation->sure;
		best = known->recognise(&opening);
		opening.expected = false;
		*found = conversation->row;
	}
	for (size_t row = 0; row < protocol_count && best != RECOGNISED_SURELY; row++) {
		const struct protocol *protocol = protocol_table[row];
		bool asked = protocol != known && (open || protocol->takes_over);
		enum recognition recognition = asked ? protocol->recognise(&opening) : RECOGNISED_NOT;

		/* Sooner or later, the bytes of an unknown protocol look a little like any. */
		if (recognition == RECOGNISED_PERHAPS && !known && conversation->misses >= MISSES_BEFORE_DOUBT)
			continue;
		if (recognition > best) {
			best = recognition;
			*found = row;
		}
	}
	return best;
}

/* The input is not empty. Returns whether the protocol still has its place. */
static inline bool hand_over(struct conversation *conversation, struct input *input)
{
	do {
		if (!conversation->protocol->take(conversation, conversation->state, input) ||
		    conversation->batches.overflowed) {
			fall_back_to_turns(conversation);
			return false;
		}
	} while (RARELY(input_left(input)));
	return true;
}

/* Gives the protocol the bytes of earlier payloads, which were held until they could be recognised. */
static void hand_over_held(struct conversation *conversation, struct input *input, size_t count)
{
	struct held opening = *input->held;
	struct input earlier = {.seen = {opening.bytes, count}, .held = input->held, .room = input->room};

	*input->held = (struct held){0};
	conversation->undecided = batch_newest(conversation);
	batches_clear(conversation);
	hand_over(conversation, &earlier);
	held_clear(&opening, input->room);
}

/* Offers the opening of a turn to the protocols. Returns whether one of them follows it now. */
static bool recognise(struct conversation *conversation, struct input *input)
{
	struct held *held = input->held;
	size_t earlier = held->length, row = 0;
	struct span bytes = input->seen, more = {bytes.text, MIN(bytes.length, LONGEST_OPENING - earlier)};
	uint64_t size = earlier + input_left(input);

	if (earlier) {
		held_add(held, input->room, more);
		bytes = (struct span){held->bytes, held->length};
	}
	enum recognition recognition = bytes.length ? offer(conversation, bytes, size, &row) : RECOGNISED_NOT;

	if (recognition < RECOGNISED_PERHAPS) {
		bool waits = recognition == RECOGNISED_NOT_YET && size == bytes.length && size < LONGEST_OPENING;

		/* After a loss the open turn may be an earlier request's, which these bytes must not take over. */
		if (waits && !earlier) {
			end_batches(conversation);
			held_add(held, input->room, bytes);
		} else if (!waits) {
			held->length = 0;
			conversation->at_start = false;
		}
		return false;
	}
	if (!earlier)
		end_batches(conversation);
	follow(conversation, row, recognition == RECOGNISED_SURELY);
	conversation->at_start &= conversation->protocol->gives_way;
	if (earlier)
		hand_over_held(conversation, input, earlier);
	return conversation->following;
}

APART static void take_by_turns(struct conversation *conversation, struct input *input)
{
	struct batches *batches = &conversation->batches;

	while (input_left(input) && !input->sent) {
		uint64_t left = input_left(input);

		if (batches->replying)
			end_batches(conversation);
		bool opens = !batches->count || input->held->length || conversation->just_lost;

		conversation->just_lost = false;
		if (opens && recognise(conversation, input))
			hand_over(conversation, input);
		if (input_left(input) == left) {
			request_by_turns(conversation);
			return;
		}
	}
	if (input_left(input))
		reply_by_turns(conversation);
}

/* Between requests, the others are asked again about a protocol that is in doubt. */
APART static void reconsider(struct conversation *conversation, const struct input *input)
{
	size_t row = conversation->row;

	if (input->sent || conversation->open || input->held->length || !input->seen.length)
		return;
	enum recognition recognition = offer(conversation, input->seen, input_left(input), &row);

	if (row == conversation->row)
		conversation->sure = recognition == RECOGNISED_SURELY;
	else if (recognition >= RECOGNISED_PERHAPS)
		fall_back_to_turns(conversation);
}

/* Gives back what a payload has left unused. */
APART static void tidy(struct conversation *conversation)
{
	if (conversation->undecided)
		conversation_end(conversation, TAKE(conversation->undecided), EXCHANGE_WITHDRAWN);
	for (size_t i = 0; i < ARRAY_SIZE(conversation->held); i++)
		if (conversation->held[i].room && !conversation->held[i].length)
			held_clear(&conversation->held[i], &conversation->protocols->room);
}

bool conversation_take(struct conversation *conversation, const struct payload *payload)
{
	struct input input = {
		.sent = payload->sent,
		.seen = {(const char *)payload->head, payload->head_length},
		.unseen = payload->size - payload->head_length - payload->tail_length,
		.tail = {(const char *)payload->tail, payload->tail_length},
		.held = &conversation->held[payload->sent],
		.room = &conversation->protocols->room,
	};

	if (RARELY(!input.seen.length)) {
		if (!payload->size)
			return conversation_needs_all_bytes(conversation);
		input.seen.text = "";
		input_skip(&input, 0);
	}
	conversation->told = NULL;
	conversation->payloads++;
	if (RARELY(!conversation->sure) && conversation->following)
		reconsider(conversation, &input);
	if (RARELY(!conversation->following || !hand_over(conversation, &input)))
		take_by_turns(conversation, &input);
	if (RARELY(conversation->undecided || conversation->held[0].room || conversation->held[1].room))
		tidy(conversation);
	if (conversation->batches.count &&
	    RARELY(!batches_run(&conversation->batches, conversation->batches.count - 1)->owed))
		batches_settle(conversation);
	return conversation_needs_all_bytes(conversation);
}

void conversation_lose(struct conversation *conversation)
{
	const struct protocol *protocol = conversation->protocol;

	for (unsigned i = 0; i < conversation->batches.count; i++)
		batches_run(&conversation->batches, i)->exchange->lossy = true;
	conversation->lossy = true;
	conversation->at_start = false;
	drop_held(conversation);
	if (conversation->following &&
	    !(protocol->survive_loss && protocol->survive_loss(conversation, conversation->state)))
		fall_back_to_turns(conversation);
	conversation->just_lost = !conversation->following;
}

void conversation_expire(struct conversation *conversation)
{
	if (conversation->following && conversation->protocol->expire)
		conversation->protocol->expire(conversation, conversation->state);
	while (conversation->batches.count && batches_run(&conversation->batches, 0)->exchange->open_ended)
		batch_end(conversation, EXCHANGE_ANSWERED);
}

void conversation_free(struct conversation *conversation)
{
	if (!conversation)
		return;
	drop_protocol(conversation);
	end_batches(conversation);
	for (size_t i = 0; i < ARRAY_SIZE(conversation->held); i++)
		held_clear(&conversation->held[i], &conversation->protocols->room);
	free(conversation);
}
