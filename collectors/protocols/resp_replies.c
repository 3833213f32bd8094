/* Finds where each of RESP's replies ends, and tells replies from what is pushed. */
#include "collectors/protocols/resp.h"

#include <ctype.h>

#define LONGEST_LINE 48	     /* that is looked at */
#define LONGEST_PUSH_KIND 12 /* "punsubscribe" */

enum step {
	AT_START,
	AT_LINE,
	IN_LINE,
	AT_PUSH_KIND,
	IN_STRING
};

enum role {
	ROLE_UNREAD,	/* its first line will tell */
	ROLE_UNDECIDED, /* its first string will tell */
	ROLE_REPLY,
	ROLE_CONFIRMATION, /* of one channel of the oldest command */
	ROLE_PUSH,
};

static uint32_t oldest_tag(const struct conversation *conversation)
{
	uint32_t tag;

	batch_oldest(conversation, &tag);
	return tag;
}

static enum resp_kind oldest_kind(const struct conversation *conversation)
{
	return oldest_tag(conversation) & ((1U << RESP_KIND_BITS) - 1);
}

static void decide(struct conversation *conversation, struct resp_replies *replies, enum role role)
{
	replies->role = role != ROLE_PUSH && batch_reply(conversation) ? role : ROLE_PUSH;
}

/* A script chooses the text of its errors, so only redis's own codes are kept. */
static void fail(struct conversation *conversation, struct span message)
{
	struct exchange *exchange = batch_oldest(conversation, NULL);
	const char *code = words_find(conversation_words(conversation), WORDS_RESP_ERRORS, span_take(&message, ' '));

	if (!exchange->failed)
		exchange->status = conversation_text(conversation, code ?: "ERR");
	exchange->failed = true;
}

/* MONITOR's lines are like "+1700000000.000001 [0 127.0.0.1:5000] ...". */
static bool is_monitor_line(struct span line)
{
	return line.length > 20 && *line.text == '+' && isdigit((unsigned char)line.text[1]) && line.text[11] == '.' &&
	       line.text[19] == '[';
}

static void read_first_line(struct conversation *conversation, struct resp *resp, struct span line)
{
	struct resp_replies *replies = &resp->replies;
	char type = *line.text;

	/* RESP2 pushes arrays, but only to a subscriber, whose few commands are answered with no other array. */
	replies->push_type = type == '>';
	if (replies->push_type || (type == '*' && (resp->subscriber || oldest_kind(conversation)))) {
		replies->role = ROLE_UNDECIDED;
		return;
	}
	decide(conversation, replies, is_monitor_line(line) ? ROLE_PUSH : ROLE_REPLY);
	if (replies->role != ROLE_REPLY)
		return;
	if (type == '-' || type == '!')
		fail(conversation, span_after(line, 1));
	else if (oldest_kind(conversation) == RESP_SYNC)
		resp->replica = true;
	else if (oldest_kind(conversation) == RESP_RESET)
		resp->subscriber = false;
}

static bool ends_with(struct span word, const char *end)
{
	size_t length = strlen(end);

	return word.length >= length && word.length <= length + 1 &&
	       !memcmp(word.text + word.length - length, end, length);
}

static void read_push_kind(struct conversation *conversation, struct resp *resp, struct span word)
{
	struct resp_replies *replies = &resp->replies;
	enum resp_kind confirms = ends_with(word, "subscribe")	   ? RESP_SUBSCRIBE
				  : ends_with(word, "unsubscribe") ? RESP_UNSUBSCRIBE
								   : RESP_ORDINARY;

	if (confirms && confirms == oldest_kind(conversation))
		decide(conversation, replies, ROLE_CONFIRMATION);
	else if (confirms || replies->push_type || ends_with(word, "message"))
		decide(conversation, replies, ROLE_PUSH);
	else
		decide(conversation, replies, ROLE_REPLY);
	resp->subscriber |= !replies->push_type && replies->role != ROLE_REPLY;
}

static void end_message(struct conversation *conversation, struct resp_replies *replies)
{
	if (replies->role == ROLE_REPLY || (replies->role == ROLE_CONFIRMATION &&
					    ++replies->confirmed >= oldest_tag(conversation) >> RESP_KIND_BITS)) {
		replies->confirmed = 0;
		batch_answered(conversation);
	}
	replies->step = AT_START;
}

/* Reads the line that begins a value, and sets the step that follows it. */
static bool read_value(struct conversation *conversation, struct resp *resp, struct span line)
{
	struct resp_replies *replies = &resp->replies;
	bool first_within = replies->role == ROLE_UNDECIDED;
	char type = *line.text;
	uint64_t count = 0;

	replies->values--;
	if (replies->role == ROLE_UNREAD)
		read_first_line(conversation, resp, line);
	if (resp->replica) {
		replies->step = AT_LINE;
		return true;
	}
	switch (type) {
	case '$':
	case '=':
	case '!':
		if (span_begins(line, "$-1"))
			break;
		if (!resp_count(line, &count))
			return false;
		replies->owed = count + 2;
		replies->step = first_within && count <= LONGEST_PUSH_KIND ? AT_PUSH_KIND : IN_STRING;
		break;
	case '*':
	case '~':
	case '>':
	case '%':
	case '|': /* attributes, which come before a value */
		if (!span_begins(line, "*-1") && !resp_count(line, &count))
			return false;
		replies->values += type == '%' ? 2 * count : type == '|' ? 2 * count + 1 : count;
		break;
	case '+':
	case '-':
	case ':':
	case '_':
	case ',':
	case '#':
	case '(':
		break;
	default:
		return false;
	}
	if (replies->role == ROLE_UNDECIDED && (first_within ? replies->step != AT_PUSH_KIND : !count))
		read_push_kind(conversation, resp, (struct span){"", 0});
	/* With no channel left it is no subscriber, and its arrays are replies whatever is in them. */
	if (resp->subscriber && !replies->values && span_begins(line, ":0"))
		resp->subscriber = false;
	return true;
}

static enum gathered take_line(struct conversation *conversation, struct resp *resp, struct input *input)
{
	struct resp_replies *replies = &resp->replies;
	struct span line;
	enum gathered gathered = input_line(input, LONGEST_LINE, &line);

	if (gathered == GATHERED_PART)
		return gathered;
	if (!line.length || (gathered == GATHERED_CUT && !strchr("+-,(", *line.text)))
		return GATHERED_CUT;
	if (gathered == GATHERED_CUT)
		replies->step = IN_LINE;
	return read_value(conversation, resp, line) ? GATHERED_WHOLE : GATHERED_CUT;
}

static enum gathered take_step(struct conversation *conversation, struct resp *resp, struct input *input)
{
	struct resp_replies *replies = &resp->replies;
	enum gathered gathered;
	struct span word;

	switch (replies->step) {
	case AT_LINE:
		return take_line(conversation, resp, input);
	case AT_PUSH_KIND:
		gathered = input_bytes(input, replies->owed - 2, &word);
		if (gathered == GATHERED_WHOLE) {
			read_push_kind(conversation, resp, word);
			replies->owed = 2;
			replies->step = IN_STRING;
		}
		return gathered;
	case IN_LINE:
		gathered = input_skip_line(input);
		break;
	default:
		gathered = input_skip_owed(input, &replies->owed) ? GATHERED_WHOLE : GATHERED_PART;
	}
	if (gathered == GATHERED_WHOLE)
		replies->step = AT_LINE;
	return gathered;
}

/* A subscriber's commands are answered at once, so by turns they would only gain the pushes that follow. */
static bool lose_place(struct conversation *conversation, const struct resp *resp)
{
	if ((resp->subscriber || oldest_kind(conversation) == RESP_SUBSCRIBE) && batch_reply(conversation))
		batch_end(conversation, EXCHANGE_ANSWERED);
	return false;
}

/* The size of the string, number or status that the payload begins with, if it has all of that; else 0. */
static uint64_t size_of_plain_value(const struct input *input)
{
	const char *const start = input->seen.text, *const end = start + input->seen.length, *at;
	uint64_t count;

	if (span_begins(input->seen, "$-1\r\n") || span_begins(input->seen, "+OK\r\n"))
		return 5;
	if ((at = resp_take_count(start, end, '$', &count))) {
		count += at - start + 2;
		return count <= input_left(input) ? count : 0;
	}
	return (at = resp_take_count(start, end, ':', &count)) ? at - start : 0;
}

APART static bool take_in_steps(struct conversation *conversation, struct resp *resp, struct input *input)
{
	struct resp_replies *replies = &resp->replies;

	if (replies->step == AT_START) {
		/* It keeps a replica's connection alive until the reply to its SYNC is ready. */
		if (input->seen.length && *input->seen.text == '\n')
			return input_skip(input, 1);
		replies->step = AT_LINE;
		replies->role = ROLE_UNREAD;
		replies->values = 1;
	} else if (replies->role == ROLE_REPLY || replies->role == ROLE_CONFIRMATION) {
		decide(conversation, replies, replies->role);
	}
	while (replies->values || replies->step != AT_LINE) {
		enum gathered gathered = take_step(conversation, resp, input);

		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART || lose_place(conversation, resp);
	}
	end_message(conversation, replies);
	return true;
}

bool resp_take_reply(struct conversation *conversation, struct resp *resp, struct input *input)
{
	if (RARELY(resp->replica))
		return input_skip(input, input_left(input));
	const uint64_t size = resp->replies.step == AT_START && !resp->subscriber ? size_of_plain_value(input) : 0;

	if (RARELY(!size || !batch_answer_untagged(conversation)))
		return take_in_steps(conversation, resp, input);
	resp->replies.confirmed = 0;
	return input_skip(input, size);
}
