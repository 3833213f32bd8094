/* Tells the words of a path from its ids. In doubt it is an id: that costs detail, but a token on a tape is a leak. */
#include "collectors/actions/segments.h"

#include <ctype.h>
#include <stddef.h>

#define LONGEST_SEGMENT 48
#define LONGEST_SERVICE 96
#define LONGEST_WORD 23
#define LONGEST_EXTENSION 5
#define LONGEST_LISTED 16
#define SEPARATORS "-_.:$*"

/* Each list has a space before and after each of its words. */
static const char words_with_digits[] =
	" 2fa base64 bz2 ec2 h2 i18n ipv4 ipv6 k8s md5 mp3 mp4 oauth2 p2p s3 saml2 sha1 sha256 utf8 woff2 x509 ";
static const char file_types[] =
	" asp aspx atom avif cgi css csv do eot gif gz htm html ico jpeg jpg js json jsp map md mjs mp3 mp4 otf pdf php"
	" png rss svg tar ts ttf txt wasm webm webp woff woff2 xml yaml yml zip ";
static const char verbs[] =
	" add batch cancel check create delete describe fetch find get is list load lookup put query read remove"
	" resolve run search send set start stop update watch write ";
static const char usual_pages[] =
	" about account add admin all api auth avatar batch bulk callback cart checkout confirm count create current"
	" dashboard delete edit export feed forgot health healthz home import index info latest list login logout me"
	" metrics new orders password popular preferences profile refresh register request resend reset revoke search"
	" self settings sign_in sign_out sign_up signin signup static stats status update upload validate verify ";
static const char before_routes[] = " admin ajax api internal rest rpc services ";
static const char before_private[] =
	" activate author authors by-name confirm customer customers invitation invitations invite invites key keys"
	" magic member members password-reset people person profile profiles reset reset-password reset_password secret"
	" secrets session sessions share token tokens u unsubscribe user username users verify ";

static bool is_listed(const char *list, struct span word)
{
	char wanted[LONGEST_LISTED + 3] = " ";

	if (word.length > LONGEST_LISTED)
		return false;
	for (size_t i = 0; i < word.length; i++)
		wanted[i + 1] = (char)tolower((unsigned char)word.text[i]);
	wanted[word.length + 1] = ' ';
	return strstr(list, wanted);
}

static bool is_capital(char character)
{
	return character >= 'A' && character <= 'Z';
}

static bool is_small(char character)
{
	return character >= 'a' && character <= 'z';
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

static bool is_vowel(char character)
{
	return is_one_of(character, "aeiouyAEIOUY");
}

/* The length of the start of `text` that has none of `stops`, which are neither small letters nor digits. */
static size_t length_before(struct span text, const char *stops)
{
	size_t length = 0;

	while (length < text.length &&
	       (is_small(text.text[length]) || is_digit(text.text[length]) || !is_one_of(text.text[length], stops)))
		length++;
	return length;
}

static struct span take_word(struct span *rest)
{
	struct span word = {rest->text, length_before(*rest, SEPARATORS)};

	*rest = span_after(*rest, word.length + 1);
	return word;
}

/* Takes "List", then "API", then "Keys" off "ListAPIKeys". */
static struct span take_hump(struct span *rest)
{
	struct span hump = {rest->text, 0};

	while (hump.length < rest->length && is_capital(rest->text[hump.length]))
		hump.length++;
	if (hump.length < 2)
		while (hump.length < rest->length && !is_capital(rest->text[hump.length]))
			hump.length++;
	else if (hump.length < rest->length && is_small(rest->text[hump.length]))
		hump.length--;
	*rest = span_after(*rest, hump.length);
	return hump;
}

/* Such as v2, v1.1 and v1beta1. */
static bool is_version(struct span text)
{
	if (text.length < 2 || text.length > 9 || !is_one_of(*text.text, "vV") || !is_digit(text.text[1]))
		return false;
	text = span_after(text, text.length > 2 && is_digit(text.text[2]) ? 3 : 2);
	if (!text.length)
		return true;
	size_t stage = span_begins(text, "alpha") ? 5 : span_begins(text, "beta") ? 4 : span_begins(text, ".");
	uint64_t number;
	return stage && (text.length == stage || span_number(span_after(text, stage), &number));
}

static bool begins_with_verb(struct span word)
{
	return is_listed(verbs, take_hump(&word));
}

/* Whether its humps are syllables and abbreviations, and the syllables make up half of it. */
static bool reads_as_words(struct span word)
{
	size_t spoken = 0;

	for (struct span rest = word; rest.length;) {
		struct span hump = take_hump(&rest);
		bool has_vowel = false;

		for (size_t i = 0; i < hump.length; i++)
			has_vowel |= is_vowel(hump.text[i]);
		if (hump.length < 2 || (is_small(hump.text[1]) && !has_vowel))
			return false;
		spoken += hump.length > 2 && is_small(hump.text[1]) ? hump.length : 0;
	}
	return spoken * 2 >= word.length;
}

/* Random letters have far more capitals than most identifiers have. */
static bool has_many_capitals(struct span word)
{
	size_t capitals = 0;

	for (size_t i = 0; i < word.length; i++)
		capitals += is_capital(word.text[i]);
	return word.length >= 8 && capitals < word.length && capitals * 3 > word.length && !begins_with_verb(word);
}

static bool is_word(struct span word)
{
	size_t digits = 0, hexadecimal = 0, longest_run = 0, run = 0;

	for (size_t i = 0; i < word.length; i++) {
		char character = word.text[i];

		if (!is_small(character) && !is_capital(character) && !is_digit(character))
			return false;
		digits += is_digit(character);
		hexadecimal += isxdigit((unsigned char)character) != 0;
		run = i && is_capital(character) && is_small(word.text[i - 1]) ? 1 : run + 1;
		longest_run = run > longest_run ? run : longest_run;
	}
	if (digits && digits == word.length)
		return false;
	/* GetUserV2 is a method's second version. */
	if (digits && !(digits == 1 && word.text[word.length - 2] == 'V' && is_digit(word.text[word.length - 1]) &&
			begins_with_verb(word)))
		return is_version(word) || is_listed(words_with_digits, word);
	return (!has_many_capitals(word) || reads_as_words(word)) && longest_run <= LONGEST_WORD &&
	       (word.length < 8 || hexadecimal < word.length);
}

static struct span ending_of(struct span segment)
{
	const char *dot = memrchr(segment.text, '.', segment.length);

	return span_after(segment, dot ? (size_t)(dot - segment.text) : segment.length);
}

/* gRPC's, such as shop.v1.Cart. */
static bool is_service(struct span segment)
{
	struct span ending = ending_of(segment);

	return ending.length > 1 && is_capital(ending.text[1]) && is_small(*segment.text);
}

static bool is_name(struct span segment)
{
	if (segment.length > LONGEST_SEGMENT && (segment.length > LONGEST_SERVICE || !is_service(segment)))
		return false;
	if (is_version(segment))
		return true;
	while (segment.length)
		if (!is_word(take_word(&segment)))
			return false;
	return true;
}

/* The ending, such as ".png", of a segment that is an id; an address's is no file type. */
static struct span extension_of(struct span segment)
{
	struct span extension = ending_of(segment);

	if (extension.length < 2 || extension.length > 1 + LONGEST_EXTENSION || !is_small(extension.text[1]) ||
	    !is_word(span_after(extension, 1)) || length_before(segment, "@%") < segment.length)
		extension.length = 0;
	return extension;
}

void path_fold_ids(const char *path, char out[static PATH_SIZE])
{
	static const char ellipsis[] = "/" SEGMENT_REST;
	struct span rest = {path + 1, strcspn(path + 1, "?#")};
	const char *end = out + PATH_SIZE - sizeof ellipsis;

	for (unsigned depth = 0;; depth++) {
		bool last = !memchr(rest.text, '/', rest.length);
		struct span segment = span_take(&rest, '/');

		segment = span_take(&segment, ';');
		const char *prefix = is_name(segment) ? "/" : "/" SEGMENT_ID;
		if (prefix[1])
			segment = extension_of(segment);
		if (depth == PATH_DEEPEST || strlen(prefix) + segment.length > (size_t)(end - out)) {
			memcpy(out, ellipsis, sizeof ellipsis);
			return;
		}
		out = mempcpy(stpcpy(out, prefix), segment.text, segment.length);
		*out = '\0';
		if (last)
			return;
	}
}

/* Returns the end of the number that a segment is, or NULL. A short one with letters may be a word, such as "2fa". */
static const char *skip_number(const char *segment)
{
	const char *end = segment;
	ptrdiff_t digits = 0;

	for (; is_digit(*end) || (*end >= 'a' && *end <= 'f') || *end == '-'; end++)
		digits += is_digit(*end);
	return (!*end || *end == '/') && digits && (digits == end - segment || digits >= 8) ? end : NULL;
}

size_t path_blank_numbers(const char *path, char *out)
{
	char *at = out;

	while (*path) {
		const char *end = (*at++ = *path++) == '/' ? skip_number(path) : NULL;

		if (end) {
			*at++ = '0';
			path = end;
		}
	}
	return at - out;
}

bool segment_is_fixed(struct span segment)
{
	size_t id = strlen(SEGMENT_ID);

	if (span_begins(segment, SEGMENT_ID))
		return segment.length == id ||
		       (segment.text[id] == '.' && segment.length <= id + 1 + LONGEST_EXTENSION);
	return !segment.length || (segment.length == strlen(SEGMENT_REST) && span_begins(segment, SEGMENT_REST));
}

struct span segment_file_type(struct span segment)
{
	struct span ending = ending_of(segment);

	if (ending.length < 2 || !is_small(ending.text[1]) || !is_listed(file_types, span_after(ending, 1)))
		ending.length = 0;
	return ending;
}

enum segment_shape segment_shape(struct span segment)
{
	size_t words = 0;

	if (segment_file_type(segment).length)
		return SHAPE_FILE;
	if (is_service(segment))
		return SHAPE_IDENTIFIER;
	for (struct span rest = segment; rest.length;)
		words += take_word(&rest).length > 0;
	if (words > 1)
		return words == 2 ? SHAPE_PAIR : SHAPE_PHRASE;
	return take_hump(&segment).length && segment.length ? SHAPE_IDENTIFIER : SHAPE_WORD;
}

/* Words seldom have five consonants in a row, or fewer vowels than one in four when they are long. */
static bool is_unpronounceable(struct span hump)
{
	size_t vowels = 0, run = 0;

	for (size_t i = 0; i < hump.length; i++) {
		bool vowel = is_vowel(hump.text[i]);

		vowels += vowel;
		/* The h of "th" or "ch" is no sound of its own. */
		run = vowel ? 0 : run + (hump.text[i] != 'h');
		if (run >= 5 && hump.length >= 7)
			return true;
	}
	return hump.length >= 20 || (hump.length >= 12 && vowels * 4 < hump.length);
}

bool segment_looks_private(struct span segment)
{
	if (segment_shape(segment) == SHAPE_PAIR && is_small(*segment.text) && ending_of(segment).length)
		return true;
	while (segment.length) {
		struct span word = take_word(&segment);

		if (has_many_capitals(word))
			return true;
		while (word.length)
			if (is_unpronounceable(take_hump(&word)))
				return true;
	}
	return false;
}

bool segment_is_usual_page(struct span segment)
{
	segment.length -= segment_file_type(segment).length;
	return is_listed(usual_pages, segment);
}

enum sequel_kind segment_sequel(struct span segment)
{
	if (is_version(segment) || is_service(segment) || is_listed(before_routes, segment))
		return FOLLOWED_BY_ROUTES;
	return is_listed(before_private, segment) ? FOLLOWED_BY_PRIVATE : FOLLOWED_BY_ANYTHING;
}
