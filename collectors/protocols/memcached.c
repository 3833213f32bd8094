/* memcached's text and meta protocols. Its binary one is in memcached_binary.c. */
#include "collectors/protocols/memcached.h"

#include <ctype.h>

#define LONGEST_LINE 1024 /* that is looked at */
#define LONGEST_COMMAND 16
#define LONGEST_VALUE (1U << 30)
#define END_OF_LIST "\r\nEND\r\n"

static bool is(struct span word, const char *text)
{
	return word.length == strlen(text) && span_begins(word, text);
}

static struct span word_at(struct span words, unsigned index)
{
	while (index--)
		span_take(&words, ' ');
	return span_take(&words, ' ');
}

/* Counts the CRLF after the value. */
static bool read_length(struct span word, uint64_t *length)
{
	if (!span_number(word, length) || *length > LONGEST_VALUE)
		return false;
	*length += 2;
	return true;
}

/* Returns the command's name, or NULL if the line is no command. `data` gets the number of bytes that follow it. */
static const char *read_name(const struct words *words, struct span line, uint64_t *data)
{
	struct span word = word_at(line, 0);
	const char *storing = words_find(words, WORDS_MEMCACHED_STORAGE, word);
	const char *name = storing ?: words_find(words, WORDS_MEMCACHED, word);

	*data = 0;
	if (!name || !islower((unsigned char)*word.text))
		return NULL;
	return (!storing && !is(word, "ms")) || read_length(word_at(line, storing ? 4 : 2), data) ? name : NULL;
}

static bool has_word(struct span words, const char *text)
{
	while (words.length)
		if (is(span_take(&words, ' '), text))
			return true;
	return false;
}

static enum memcached_reply reply_to(struct span line)
{
	struct span command = span_take(&line, ' ');

	span_take(&line, ' '); /* a key may be any word */
	if (is(command, "mn"))
		return MEMCACHED_MARK;
	if (command.length == 2 && has_word(line, "q"))
		return is(command, "mg") ? MEMCACHED_ONLY_HIT : MEMCACHED_NO_REPLY;
	if (span_begins(command, "get") || span_begins(command, "gat"))
		return MEMCACHED_VALUES;
	return is(command, "quit") || has_word(line, "noreply") ? MEMCACHED_NO_REPLY : MEMCACHED_LINES;
}

static void begin_command(struct conversation *conversation)
{
	uint32_t tag;

	if (batch_oldest(conversation, &tag) && tag == MEMCACHED_ONLY_HIT)
		batch_end(conversation, EXCHANGE_ONE_WAY);
	batch_command(conversation);
}

void memcached_count(struct conversation *conversation, const char *name)
{
	struct exchange *exchange = batch_newest(conversation);

	if (exchange && !exchange->commands++)
		exchange->verb = conversation_text(conversation, name);
}

void memcached_end_command(struct conversation *conversation, uint32_t tag, const struct input *input)
{
	if (tag != MEMCACHED_NO_REPLY && tag != MEMCACHED_ONLY_HIT) {
		batch_tag(conversation, tag);
		return;
	}
	struct exchange *exchange = batch_newest(conversation);

	batch_no_reply(conversation);
	/* Clients follow quiet reads with a command that is answered. If none has come, a hit is still its reply. */
	if (tag == MEMCACHED_ONLY_HIT && exchange && !input_left(input) && !batch_oldest(conversation, NULL)) {
		batch_command(conversation)->open_ended = true;
		batch_tag(conversation, tag);
	}
}

void memcached_fail(struct conversation *conversation, const char *status)
{
	struct exchange *exchange = batch_oldest(conversation, NULL);

	if (exchange && !exchange->failed) {
		exchange->failed = true;
		exchange->status = conversation_text(conversation, status);
	}
}

/* Steps over what is left of a line and of the data after it. */
static enum gathered skip_rest(struct memcached_message *message, struct input *input)
{
	if (message->step == MEMCACHED_IN_LINE) {
		enum gathered gathered = input_skip_line(input);

		if (gathered != GATHERED_WHOLE)
			return gathered;
		message->step = MEMCACHED_IN_DATA;
	}
	if (!input_skip_owed(input, &message->owed))
		return GATHERED_PART;
	message->step = MEMCACHED_AT_START;
	return GATHERED_WHOLE;
}

static bool take_command(struct conversation *conversation, struct memcached_message *message, struct input *input)
{
	enum gathered gathered;
	struct span line;

	if (message->step == MEMCACHED_AT_HEAD) {
		gathered = input_line(input, LONGEST_LINE, &line);
		if (gathered == GATHERED_PART)
			return true;
		const char *name = read_name(conversation_words(conversation), line, &message->owed);

		if (!name)
			return false;
		memcached_count(conversation, name);
		message->tag = reply_to(line);
		message->step = gathered == GATHERED_CUT ? MEMCACHED_IN_LINE : MEMCACHED_IN_DATA;
		/* Only a read of many keys has a long line. */
		if (gathered == GATHERED_CUT && message->tag != MEMCACHED_VALUES)
			return false;
	}
	gathered = skip_rest(message, input);
	if (gathered == GATHERED_WHOLE)
		memcached_end_command(conversation, message->tag, input);
	return gathered != GATHERED_CUT;
}

static const char *error_of(struct span word)
{
	return is(word, "ERROR")	  ? "ERROR"
	       : is(word, "CLIENT_ERROR") ? "CLIENT_ERROR"
	       : is(word, "SERVER_ERROR") ? "SERVER_ERROR"
					  : NULL;
}

/* Whether the line is the last of the reply to a command with that tag. A quiet command's reply may come first. */
static bool ends_reply(uint32_t tag, struct span word)
{
	if (tag == MEMCACHED_MARK)
		return is(word, "MN");
	if (tag == MEMCACHED_VALUES)
		return is(word, "END") || error_of(word);
	return !is(word, "STAT") && !is(word, "ITEM") && !is(word, "PREFIX") && !span_begins(word, "key=");
}

static bool read_reply_line(struct conversation *conversation, struct memcached_message *message, struct span line)
{
	struct span word = word_at(line, 0);
	uint32_t tag;

	if (!message->counts || !batch_oldest(conversation, &tag))
		tag = MEMCACHED_NO_REPLY;
	else if (error_of(word))
		memcached_fail(conversation, error_of(word));
	message->ends = tag != MEMCACHED_NO_REPLY && ends_reply(tag, word);
	if (is(word, "VALUE") || is(word, "VA"))
		return read_length(word_at(line, word.length == 2 ? 1 : 3), &message->owed);
	return word.length && isalnum((unsigned char)*word.text);
}

/* The values of one read of many keys can do without their lengths if they went in one write. */
static bool take_unseen_values(struct conversation *conversation, struct memcached_message *message,
			       struct input *input)
{
	uint32_t tag;
	const struct exchange *exchange = batch_oldest(conversation, &tag);
	struct span tail = input->tail;

	if (!exchange || tag != MEMCACHED_VALUES || exchange->commands > 1 || tail.length < strlen(END_OF_LIST) ||
	    !span_begins(span_after(tail, tail.length - strlen(END_OF_LIST)), END_OF_LIST))
		return false;
	input_skip(input, input_left(input));
	*message = (struct memcached_message){0};
	batch_answered(conversation);
	return true;
}

static bool take_reply(struct conversation *conversation, struct memcached_message *message, struct input *input)
{
	enum gathered gathered;
	struct span line;

	if (message->step == MEMCACHED_AT_HEAD) {
		gathered = input_line(input, LONGEST_LINE, &line);
		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART || take_unseen_values(conversation, message, input);
		if (!read_reply_line(conversation, message, line))
			return false;
		message->step = MEMCACHED_IN_DATA;
	}
	if (skip_rest(message, input) == GATHERED_WHOLE && message->ends)
		batch_answered(conversation);
	return true;
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	struct memcached *memcached = state;
	struct memcached_message *message = input->sent ? &memcached->reply : &memcached->command;
	bool begins = message->step == MEMCACHED_AT_START;

	if (begins && !input->sent && input_is_blind(input))
		return false;
	if (begins)
		*message = (struct memcached_message){.step = MEMCACHED_AT_HEAD, .counts = true};
	if (input->sent) {
		message->counts = message->counts && batch_reply(conversation);
	} else if (begins) {
		begin_command(conversation);
		memcached->binary = (uint8_t)*input->seen.text == MEMCACHED_REQUEST_MAGIC;
	} else {
		batch_more(conversation);
	}
	if (memcached->binary)
		return memcached_take_binary(conversation, message, input);
	return input->sent ? take_reply(conversation, message, input) : take_command(conversation, message, input);
}

static enum recognition recognise(const struct opening *opening)
{
	struct span rest = opening->bytes, line = span_take(&rest, '\n');
	bool whole = line.length < opening->bytes.length, crlf = line.length && line.text[line.length - 1] == '\r';
	uint64_t data;

	if ((uint8_t)*opening->bytes.text == MEMCACHED_REQUEST_MAGIC)
		return memcached_recognise_binary(opening->bytes);
	if (!islower((unsigned char)*opening->bytes.text))
		return RECOGNISED_NOT;
	if (!whole && (opening->size > line.length || line.length >= LONGEST_OPENING))
		return span_begins(line, "get ") || span_begins(line, "gets ") ? RECOGNISED_PERHAPS : RECOGNISED_NOT;
	line.length -= crlf;
	struct span word = word_at(line, 0);

	if (!whole && (word.length == line.length ? word.length < LONGEST_COMMAND
						  : words_find(opening->words, WORDS_MEMCACHED, word) ||
							    words_find(opening->words, WORDS_MEMCACHED_STORAGE, word)))
		return RECOGNISED_NOT_YET;
	if (!whole || !(crlf || opening->expected) || !read_name(opening->words, line, &data))
		return RECOGNISED_NOT;
	/* RESP's inline commands look the same, but for those with data and the meta commands. */
	return data || word.length == 2 || opening->expected ? RECOGNISED_SURELY : RECOGNISED_PERHAPS;
}

static void forget_place(struct conversation *conversation, void *state)
{
	(void)conversation;
	*(struct memcached *)state = (struct memcached){0};
}

const struct protocol protocol_memcached = {
	.state_size = sizeof(struct memcached),
	.recognise = recognise,
	.take = take,
	.forget_place = forget_place,
};
