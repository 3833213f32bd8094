/* Reads control files as people and their editors write them. */
#include "postproc/report/control.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#define LARGEST_FILE (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct scanner {
	const char *at;
	unsigned line;
};

/* Word processors curl quotes. */
static const struct quote {
	const char *open, *close;
} quotes[] = {{"'", "'"}, {"\"", "\""}, {"\xe2\x80\x98", "\xe2\x80\x99"}, {"\xe2\x80\x9c", "\xe2\x80\x9d"}};

static const struct option options[] = {REQUEST_OPTIONS, {"o", required_argument, NULL, REQUEST_OUTPUT}};

static char *from_utf16(char *bytes, size_t *size)
{
	size_t room = 2 * *size, left = room;
	char *text = xcalloc(room + 1, 1), *end = text;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	bool converted = converter != (iconv_t)-1 && iconv(converter, &bytes, size, &end, &left) != (size_t)-1;

	if (converter != (iconv_t)-1)
		iconv_close(converter);
	*size = converted ? room - left : SIZE_MAX;
	return text;
}

static int load(const char *path, char **out, struct error *err)
{
	AUTO_FCLOSE FILE *file = fopen(strcmp(path, "-") != 0 ? path : "/dev/stdin", "re");
	AUTO_FREE char *text = xcalloc(LARGEST_FILE + 2, 1);
	size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;

	if (!file || ferror(file))
		return error_system(err, errno, "cannot read the control file %s", path);
	if (size > LARGEST_FILE)
		return error_usage(err, "%s is over 1 MiB, which is too long for a control file", path);
	if (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)) {
		AUTO_FREE char *wide = text;

		text = from_utf16(wide, &size);
	}
	if (strlen(text) != size)
		return error_remedy(err, error_usage(err, "%s is not a text file", path),
				    "a control file holds the options of one report on each line");
	*out = TAKE(text);
	return 0;
}

static bool skip(struct scanner *scanner, const char *text)
{
	bool found = !strncmp(scanner->at, text, strlen(text));

	scanner->at += found ? strlen(text) : 0;
	return found;
}

static bool skip_line_end(struct scanner *scanner)
{
	bool found = skip(scanner, "\r\n") || skip(scanner, "\n") || skip(scanner, "\r");

	scanner->line += found;
	return found;
}

static bool at_line_end(const struct scanner *scanner)
{
	return strchr("\r\n\x1a", *scanner->at); /* the text's own end too, and DOS's mark for it */
}

/* A backslash at the end of a line is a blank that joins the next line on. */
static bool skip_blank(struct scanner *scanner)
{
	if (*scanner->at == '\\') {
		struct scanner beyond = {scanner->at + 1 + strspn(scanner->at + 1, " \t"), scanner->line};

		if (!skip_line_end(&beyond))
			return false;
		*scanner = beyond;
		return true;
	}
	return skip(scanner, " ") || skip(scanner, "\t") || skip(scanner, "\f") || skip(scanner, NO_BREAK_SPACE) ||
	       skip(scanner, BYTE_ORDER_MARK);
}

static const struct quote *skip_opening_quote(struct scanner *scanner)
{
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++)
		if (skip(scanner, quotes[i].open))
			return &quotes[i];
	return NULL;
}

/* Returns 1 and the line's next word, which the caller frees, or 0 at the line's end. */
static int next_word(struct scanner *scanner, char **out, struct error *err)
{
	VEC(char) word = {0};
	const struct quote *quote = NULL;

	while (skip_blank(scanner))
		continue;
	if (*scanner->at == '#')
		scanner->at += strcspn(scanner->at, "\r\n");
	if (at_line_end(scanner))
		return 0;
	while (!at_line_end(scanner) && (quote || !skip_blank(scanner))) {
		if (quote && skip(scanner, quote->close))
			quote = NULL;
		else if (quote || !(quote = skip_opening_quote(scanner)))
			*vec_add(&word) = *scanner->at++;
	}
	vec_add(&word);
	*out = word.items;
	return quote ? error_usage(err, "a quote is not closed") : 1;
}

/* Options may have two dashes, one, none, or the long ones that editors put for two. */
static const struct option *find_option(const char *word, size_t length)
{
	struct scanner name = {word, 0};

	while (skip(&name, "-") || skip(&name, "\xe2\x80\x93") || skip(&name, "\xe2\x80\x94"))
		continue;
	length -= name.at - word;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (strlen(options[i].name) == length && !strncasecmp(options[i].name, name.at, length))
			return &options[i];
	return NULL;
}

static int take_option(struct scanner *scanner, const char *word, struct request *request, struct error *err)
{
	size_t length = strcspn(word, "=");
	const struct option *option = find_option(word, length);
	AUTO_FREE char *argument = NULL;

	if (!option)
		return error_remedy(err, error_usage(err, "'%s' is no option of a report", word),
				    "write lines such as: --action 'GET /book' --table tail -o book.txt");
	if (option->has_arg == no_argument)
		return word[length] ? error_usage(err, "--%s takes no value", option->name)
				    : request_add(request, option->val, NULL, err);
	if (word[length])
		return request_add(request, option->val, word + length + 1, err);

	int result = next_word(scanner, &argument, err);
	if (result == 0)
		return error_usage(err, "%s needs a value", word);
	return result < 0 ? result : request_add(request, option->val, argument, err);
}

static int read_line(struct scanner *scanner, const char *path, request_list *requests, struct error *err)
{
	struct request *request = NULL;
	unsigned line = scanner->line;

	for (;;) {
		AUTO_FREE char *word = NULL;
		int result = next_word(scanner, &word, err);

		if (result == 0)
			return 0;
		if (!request) {
			request = vec_add(requests);
			request->source = xasprintf("%s:%u", path, line);
		}
		if (result > 0)
			result = take_option(scanner, word, request, err);
		if (result < 0)
			return request_blame(request, result, err);
	}
}

int control_read(const char *path, request_list *requests, struct error *err)
{
	AUTO_FREE char *text = NULL;
	int result = load(path, &text, err);

	if (!text)
		return result;
	struct scanner scanner = {text, 1};
	do
		result = read_line(&scanner, path, requests, err);
	while (result == 0 && (skip_line_end(&scanner) || skip(&scanner, "\x1a")));
	if (result == 0 && !requests->count)
		return error_remedy(err, error_usage(err, "%s asks for no report", path),
				    "put the options of one report on each line");
	return result;
}
