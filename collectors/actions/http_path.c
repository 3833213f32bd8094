/* Tells the words of a path from its ids. In doubt it is an id: that costs detail, but a token on a tape is a leak. */
#include "collectors/actions/http_path.h"

#include "formats/base/memory.h"

#include <ctype.h>

#define DEEPEST 10
#define LONGEST_SEGMENT 48
#define LONGEST_WORD 23
#define LONGEST_EXTENSION 5
#define ELLIPSIS "/..."

static bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

/* The length of the start of `text` that has none of `stops`. */
static size_t length_before(struct span text, const char *stops)
{
	size_t length = 0;

	while (length < text.length &&
	       (isalnum((unsigned char)text.text[length]) || !is_one_of(text.text[length], stops)))
		length++;
	return length;
}

/* Such as v2, v1.1 and v1beta1. */
static bool is_version(struct span text)
{
	if (text.length < 2 || text.length > 9 || tolower((unsigned char)*text.text) != 'v' ||
	    !isdigit((unsigned char)text.text[1]))
		return false;
	text = span_after(text, text.length > 2 && isdigit((unsigned char)text.text[2]) ? 3 : 2);
	if (!text.length)
		return true;
	size_t stage = span_begins(text, "alpha") ? 5 : span_begins(text, "beta") ? 4 : span_begins(text, ".");
	uint64_t number;
	return stage && (text.length == stage || span_number(span_after(text, stage), &number));
}

static bool is_word_with_digits(struct span word)
{
	static const char *const words[] = {"2fa",   "base64", "ec2",	 "h2",	 "i18n",   "ipv4", "ipv6",
					    "k8s",   "md5",    "mp3",	 "mp4",	 "oauth2", "p2p",  "s3",
					    "saml2", "sha1",   "sha256", "utf8", "woff2",  "bz2",  "x509"};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strlen(words[i]) == word.length && !strncasecmp(words[i], word.text, word.length))
			return true;
	return is_version(word);
}

static bool is_word(struct span word)
{
	size_t digits = 0, capitals = 0, hexadecimal = 0, longest_run = 0, run = 0;

	for (size_t i = 0; i < word.length; i++) {
		unsigned char character = word.text[i];

		if (!isalnum(character))
			return false;
		digits += isdigit(character) != 0;
		capitals += isupper(character) != 0;
		hexadecimal += isxdigit(character) != 0;
		run = i && isupper(character) && islower((unsigned char)word.text[i - 1]) ? 1 : run + 1;
		longest_run = run > longest_run ? run : longest_run;
	}
	if (digits)
		return is_word_with_digits(word);
	/* Random letters have far more capitals than camelCase has. */
	bool jumbled = word.length >= 8 && capitals < word.length && capitals * 3 > word.length;
	return !jumbled && longest_run <= LONGEST_WORD && (word.length < 8 || hexadecimal < word.length);
}

static bool is_name(struct span segment)
{
	if (segment.length > LONGEST_SEGMENT)
		return false;
	if (is_version(segment))
		return true;
	while (segment.length) {
		size_t length = length_before(segment, "-_.:$*");

		if (!is_word((struct span){segment.text, length}))
			return false;
		segment = span_after(segment, length + 1);
	}
	return true;
}

/* The ending, such as ".png", of a segment that is an id; an address's is no file type. */
static struct span extension_of(struct span segment)
{
	const char *dot = memrchr(segment.text, '.', segment.length);
	struct span extension = span_after(segment, dot ? (size_t)(dot - segment.text) : segment.length);

	if (extension.length < 2 || extension.length > 1 + LONGEST_EXTENSION ||
	    !islower((unsigned char)extension.text[1]) || !is_word(span_after(extension, 1)) ||
	    length_before(segment, "@%") < segment.length)
		extension.length = 0;
	return extension;
}

void http_fold_path(struct span target, bool whole, char out[static HTTP_PATH_SIZE])
{
	struct span path = {target.text, length_before(target, "?#")};
	const char *end = out + HTTP_PATH_SIZE - sizeof ELLIPSIS;

	whole |= path.length < target.length;
	if (!span_begins(path, "/")) {
		/* What a proxy is sent: a scheme and a host, perhaps with a password, come first. */
		span_take(&path, '/');
		span_take(&path, '/');
	}
	span_take(&path, '/');
	for (unsigned depth = 0;; depth++) {
		bool last = !memchr(path.text, '/', path.length);
		struct span segment = span_take(&path, '/');

		segment = span_take(&segment, ';');
		const char *prefix = is_name(segment) ? "/" : "/:id";
		if (prefix[1])
			segment = extension_of(segment);
		if ((last && !whole) || depth == DEEPEST || strlen(prefix) + segment.length > (size_t)(end - out)) {
			memcpy(out, ELLIPSIS, sizeof ELLIPSIS);
			return;
		}
		out = mempcpy(stpcpy(out, prefix), segment.text, segment.length);
		*out = '\0';
		if (last)
			return;
	}
}
