/* RESP, which redis and its kin speak: its commands, as arrays of strings or inline. */
#include "collectors/protocols/resp.h"

#include "formats/base/memory.h"

#include <ctype.h>
#include <endian.h>
#include <strings.h>
#include <sys/param.h>

#define UNKNOWN_COMMAND "unknown command"
#define LONGEST_COUNT_LINE 16
#define LONGEST_COMMAND 32
#define LONGEST_INLINE 1024 /* that is looked at */
#define RECENT_BITS 8

enum step {
	AT_START,
	AT_COUNT,
	AT_LENGTH,
	AT_WORD,
	IN_STRING,
	AT_INLINE,
	IN_INLINE
};

struct command {
	const char *verb;
	enum resp_kind kind;
};

/* Short commands as they were spelt, which spares most requests a look-up. */
struct recent {
	uint64_t spelling;
	struct command command;
};

static bool is_word(struct span word, const char *text)
{
	return word.length == strlen(text) && !strncasecmp(word.text, text, word.length);
}

static enum resp_kind kind_of(const char *verb)
{
	static const struct command special[] = {
		{"SUBSCRIBE", RESP_SUBSCRIBE},
		{"PSUBSCRIBE", RESP_SUBSCRIBE},
		{"SSUBSCRIBE", RESP_SUBSCRIBE},
		{"UNSUBSCRIBE", RESP_UNSUBSCRIBE},
		{"PUNSUBSCRIBE", RESP_UNSUBSCRIBE},
		{"SUNSUBSCRIBE", RESP_UNSUBSCRIBE},
		{"PING", RESP_PING},
		{"QUIT", RESP_QUIT},
		{"RESET", RESP_RESET},
		{"SYNC", RESP_SYNC},
		{"PSYNC", RESP_SYNC},
		{"REPLCONF", RESP_REPLCONF},
		{"CLIENT", RESP_CLIENT},
	};

	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		if (!strcmp(verb, special[i].verb))
			return special[i].kind;
	return RESP_ORDINARY;
}

static const char *module_command(struct conversation *conversation, struct span word)
{
	char name[LONGEST_COMMAND];
	struct span rest = word;

	if (word.length > sizeof name ||
	    !words_find(conversation_words(conversation), WORDS_RESP_MODULES, span_take(&rest, '.')) || !rest.length)
		return NULL;
	for (size_t i = 0; i < word.length; i++) {
		name[i] = (char)toupper((unsigned char)word.text[i]);
		if (!isupper((unsigned char)name[i]) && name[i] != '.' && name[i] != '_')
			return NULL;
	}
	return conversation_intern(conversation, TEXT_VERB, (struct span){name, word.length});
}

APART static struct command look_up(struct conversation *conversation, struct span word)
{
	const char *verb = words_find(conversation_words(conversation), WORDS_RESP, word);

	if (verb)
		return (struct command){conversation_text(conversation, verb), kind_of(verb)};
	return (struct command){.verb = module_command(conversation, word)
						?: conversation_text(conversation, UNKNOWN_COMMAND)};
}

/* The word follows at least 8 bytes, as the first in an array does. */
static inline struct command command_of(struct conversation *conversation, struct span word)
{
	uint64_t spelling;

	if (RARELY(word.length - 1 >= sizeof spelling - 1))
		return look_up(conversation, word);
	memcpy(&spelling, word.text + word.length - sizeof spelling, sizeof spelling);
	/* The bit above its letters marks its length. */
	spelling = (le64toh(spelling) >> 1 | UINT64_C(1) << 63) >> (63 - 8 * word.length);

	struct recent *recent = conversation_shared(conversation);

	recent += spelling * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS);
	if (RARELY(recent->spelling != spelling))
		*recent = (struct recent){spelling, look_up(conversation, word)};
	return recent->command;
}

static bool wants_word(const struct resp_commands *commands)
{
	return !commands->string || commands->kind >= RESP_REPLCONF;
}

static void count_command(struct exchange *exchange, struct command command)
{
	if (exchange && !exchange->commands++)
		exchange->verb = command.verb;
}

static void read_word(struct conversation *conversation, struct resp *resp, struct span word)
{
	struct resp_commands *commands = &resp->commands;
	enum resp_kind kind = commands->kind;

	commands->kind = RESP_ORDINARY;
	if (!commands->string) {
		const struct command command = look_up(conversation, word);

		commands->kind = command.kind;
		count_command(batch_newest(conversation), command);
	} else if (kind == RESP_REPLCONF) {
		resp->replica |= is_word(word, "ack");
	} else if (kind == RESP_CLIENT) {
		commands->kind = is_word(word, "reply") ? RESP_CLIENT_REPLY : RESP_ORDINARY;
	} else if (is_word(word, "skip")) {
		resp->replies_skipped = 2;
	} else if (is_word(word, "off")) {
		resp->replies_off = true;
	} else if (is_word(word, "on")) {
		resp->replies_off = false;
		resp->replies_skipped = 0;
	}
}

static bool is_unanswered(const struct resp *resp)
{
	return resp->replica || resp->replies_off || resp->replies_skipped;
}

static bool end_command(struct conversation *conversation, struct resp *resp)
{
	struct resp_commands *commands = &resp->commands;
	enum resp_kind kind = commands->kind;
	uint32_t channels = kind == RESP_SUBSCRIBE || kind == RESP_UNSUBSCRIBE ? commands->string - 1 : 0;

	if (kind == RESP_RESET)
		resp->replies_off = false;
	if (is_unanswered(resp))
		batch_no_reply(conversation);
	else if (kind && kind < RESP_REPLCONF)
		batch_tag(conversation, kind | channels << RESP_KIND_BITS);
	resp->replies_skipped -= resp->replies_skipped > 0;
	*commands = (struct resp_commands){.placed = true};
	return true;
}

/* Nearly every command lies whole in its payload, and needs only its name read. Returns false if this one does not. */
static bool take_whole_command(struct conversation *conversation, struct resp *resp, struct input *input)
{
	const char *const end = input->seen.text + input->seen.length;
	uint64_t strings = 0, name_length = 0, length;
	const char *at = resp_take_count(input->seen.text, end, '*', &strings);
	const char *name = strings ? resp_take_count(at, end, '$', &name_length) : NULL;

	for (at = name, length = name_length; at && length + 2 <= (size_t)(end - at);) {
		at += length + 2;
		if (!--strings)
			break;
		at = resp_take_count(at, end, '$', &length);
	}
	if (RARELY(!name || strings))
		return false;
	const struct command command = command_of(conversation, (struct span){name, name_length});

	if (RARELY(command.kind != RESP_ORDINARY))
		return false;
	input_skip(input, at - input->seen.text);
	count_command(batch_command(conversation), command);
	resp->commands.placed = true;
	return true;
}

static bool take_array(struct conversation *conversation, struct resp *resp, struct input *input)
{
	struct resp_commands *commands = &resp->commands;
	struct span text;
	uint64_t count;

	while (input_left(input)) {
		if (commands->step == AT_WORD) {
			if (input_bytes(input, MIN(commands->owed - 2, LONGEST_COMMAND + 1), &text) == GATHERED_PART)
				return true;
			if (input_is_blind(input) && text.length < commands->owed - 2)
				return false;
			read_word(conversation, resp, text);
			commands->owed -= text.length;
			commands->step = IN_STRING;
		}
		if (commands->step == IN_STRING) {
			if (!input_skip_owed(input, &commands->owed))
				return true;
			if (++commands->string == commands->strings)
				return end_command(conversation, resp);
			commands->step = AT_LENGTH;
		}
		const enum gathered gathered = input_line(input, LONGEST_COUNT_LINE, &text);

		if (gathered == GATHERED_PART)
			return true;
		if (gathered == GATHERED_CUT || !resp_count(text, &count))
			return false;
		if (commands->step == AT_COUNT ? !count : *text.text != '$')
			return false;
		if (commands->step == AT_COUNT) {
			commands->strings = count;
			commands->step = AT_LENGTH;
		} else {
			commands->owed = count + 2;
			commands->step = wants_word(commands) ? AT_WORD : IN_STRING;
		}
	}
	return true;
}

static bool take_inline(struct conversation *conversation, struct resp *resp, struct input *input)
{
	struct resp_commands *commands = &resp->commands;
	enum gathered gathered = GATHERED_CUT;
	struct span line;

	if (commands->step == AT_INLINE) {
		gathered = input_line(input, LONGEST_INLINE, &line);
		if (gathered == GATHERED_PART)
			return true;
		for (commands->step = IN_INLINE; line.length;) {
			struct span word = span_take(&line, ' ');

			if (!commands->string && !words_find(conversation_words(conversation), WORDS_RESP, word))
				return false;
			if (word.length && wants_word(commands))
				read_word(conversation, resp, word);
			commands->string += word.length > 0;
		}
	}
	if (gathered == GATHERED_CUT)
		gathered = input_skip_line(input);
	return gathered == GATHERED_WHOLE ? end_command(conversation, resp) : gathered == GATHERED_PART;
}

/* Takes a line such as "$3\r\n" off `bytes`. */
static enum recognition recognise_count(struct span *bytes, char sign, uint64_t *count)
{
	size_t at = 1;

	if (bytes->length && *bytes->text != sign)
		return RECOGNISED_NOT;
	while (at < bytes->length && at < LONGEST_COUNT_LINE && isdigit((unsigned char)bytes->text[at]))
		at++;
	struct span end = span_after(*bytes, at);
	if (!end.length || (end.length == 1 && *end.text == '\r'))
		return RECOGNISED_NOT_YET;
	if (!span_begins(end, "\r\n") || !resp_count((struct span){bytes->text, at}, count) || !*count)
		return RECOGNISED_NOT;
	*bytes = span_after(end, 2);
	return RECOGNISED_SURELY;
}

/* `word` gets what can be seen of the command. */
static enum recognition recognise_array(struct span bytes, struct span *word)
{
	uint64_t count = 0;
	enum recognition recognition = recognise_count(&bytes, '*', &count);

	if (recognition == RECOGNISED_SURELY)
		recognition = recognise_count(&bytes, '$', &count);
	*word = (struct span){bytes.text, count <= bytes.length ? count : 0};
	return recognition;
}

static enum recognition recognise_inline(const struct words *words, struct span bytes, bool expected)
{
	struct span rest = bytes, line = span_take(&rest, '\n');
	bool whole = line.length < bytes.length, crlf = line.length && line.text[line.length - 1] == '\r';

	line.length -= crlf;
	struct span word = span_take(&line, ' ');
	if (!whole && word.length == bytes.length)
		return word.length < LONGEST_COMMAND && isalpha((unsigned char)*word.text) ? RECOGNISED_NOT_YET
											   : RECOGNISED_NOT;
	if (!words_find(words, WORDS_RESP, word))
		return RECOGNISED_NOT;
	if (!whole)
		return RECOGNISED_NOT_YET;
	/* Other protocols of lines have these words too, above all a greeting. */
	if (!expected && (is_word(word, "hello") || (!crlf && !isupper((unsigned char)*word.text))))
		return RECOGNISED_NOT;
	return RECOGNISED_PERHAPS;
}

/* A server that reads a long pipeline piece by piece begins turns within a command. This finds the next one. */
static const char *find_command(const struct words *words, struct span bytes)
{
	for (span_take(&bytes, '\n'); bytes.length; span_take(&bytes, '\n')) {
		struct span word;
		const char *verb =
			recognise_array(bytes, &word) == RECOGNISED_SURELY ? words_find(words, WORDS_RESP, word) : NULL;

		if (verb)
			return verb;
	}
	return NULL;
}

static enum recognition recognise(const struct opening *opening)
{
	struct span word;
	enum recognition recognition = *opening->bytes.text == '*'
					       ? recognise_array(opening->bytes, &word)
					       : recognise_inline(opening->words, opening->bytes, opening->expected);

	if (recognition == RECOGNISED_NOT && opening->expected && find_command(opening->words, opening->bytes))
		return RECOGNISED_PERHAPS;
	return recognition;
}

/* Names a turn that begins within a command. How many replies it is owed cannot be known. */
static bool name_cut_pipeline(struct conversation *conversation, struct span bytes)
{
	const struct words *words = conversation_words(conversation);
	struct span word;

	if (recognise_array(bytes, &word) != RECOGNISED_NOT || recognise_inline(words, bytes, true) != RECOGNISED_NOT)
		return false;
	const char *verb = find_command(words, bytes);
	if (!verb)
		return false;
	struct exchange *exchange = batch_command(conversation);

	exchange->verb = conversation_text(conversation, verb);
	exchange->commands = 1;
	return true;
}

APART static bool take_in_steps(struct conversation *conversation, struct resp *resp, struct input *input)
{
	struct resp_commands *commands = &resp->commands;

	if (commands->step != AT_START) {
		batch_more(conversation);
	} else {
		if (input_is_blind(input) || (!commands->placed && name_cut_pipeline(conversation, input->seen)))
			return false;
		/* An empty line is no command. A replica sends them while it loads its data. */
		if (*input->seen.text == '\r' || *input->seen.text == '\n')
			return input_skip(input, 1);
		batch_command(conversation);
		commands->step = *input->seen.text == '*' ? AT_COUNT : AT_INLINE;
	}
	return commands->step < AT_INLINE ? take_array(conversation, resp, input)
					  : take_inline(conversation, resp, input);
}

APART static bool take_command(struct conversation *conversation, struct resp *resp, struct input *input)
{
	if (RARELY(resp->commands.step != AT_START || is_unanswered(resp) ||
		   !take_whole_command(conversation, resp, input)))
		return take_in_steps(conversation, resp, input);
	return true;
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	struct resp *resp = state;

	return input->sent ? resp_take_reply(conversation, resp, input) : take_command(conversation, resp, input);
}

static void forget_place(struct conversation *conversation, void *state)
{
	struct resp *resp = state;

	(void)conversation;
	resp->commands = (struct resp_commands){0};
	resp->replies = (struct resp_replies){0};
	resp->replies_skipped = 0;
}

const struct protocol protocol_resp = {
	.state_size = sizeof(struct resp),
	.shared_size = sizeof(struct recent) << RECENT_BITS,
	.recognise = recognise,
	.take = take,
	.forget_place = forget_place,
};
