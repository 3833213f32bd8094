/*
 * No literal or comment gets through the normaliser. The input chooses the pieces of a statement and the bytes inside
 * them, and each of those bytes is followed by a mark that occurs nowhere else.
 */
#include "collectors/protocols/sql_text.h"

#include "tests/fuzz/fuzz.h"

#define MARK 'Z'
#define NUMBER_MARK '7'

struct statement {
	FILE *text;
	bool mysql, escapes, double_bytes;
};

static void write_quoted(const struct statement *statement, const char *prefix, char quote, bool escapes,
			 struct span inside)
{
	fprintf(statement->text, " %s%c", prefix, quote);
	for (size_t i = 0; i < inside.length; i++) {
		char c = inside.text[i];

		if (statement->double_bytes && c & 0x80) {
			fputs("\x95\\", statement->text); /* one character of Shift JIS */
			continue;
		}
		if (c == quote)
			fputc(escapes && i % 2 ? '\\' : quote, statement->text);
		else if (c == '\\' && escapes)
			fputc('\\', statement->text);
		fputc(c, statement->text);
		if (c & 1 && i + 1 < inside.length)
			fputc(MARK, statement->text);
	}
	fputc(quote, statement->text);
}

/* Writes the bytes between `open` and `close`, but for those that would end it early. */
static void write_enclosed(const struct statement *statement, const char *open, const char *barred, const char *close,
			   struct span inside)
{
	fputs(open, statement->text);
	for (size_t i = 0; i < inside.length; i++)
		if (!strchr(barred, inside.text[i]))
			fprintf(statement->text, "%c%c", inside.text[i], MARK);
	fputs(close, statement->text);
}

static void write_code(const struct statement *statement, struct span choices)
{
	static const char *const code[] = {" a", " b.c", " (", ")",  ",",    " [",    "]",   " =",
					   " -", " in",	 ";",  "\n", " set", " null", " $1", " ::int"};

	for (size_t i = 0; i < choices.length; i++)
		fputs(code[(uint8_t)choices.text[i] % ARRAY_SIZE(code)], statement->text);
}

static void write_piece(const struct statement *statement, unsigned kind, struct span inside)
{
	static const char *const numbers[] = {" 7", " 7.7e-7", " .7", " 0x7F7", " 7_7", " -7.", " 1E+7"};
	bool mysql = statement->mysql;

	switch (kind) {
	case 0:
		return write_quoted(statement, "", '\'', statement->escapes, inside);
	case 1:
		return write_quoted(statement, mysql ? "_utf8" : "E", '\'', statement->escapes || !mysql, inside);
	case 2:
		return mysql ? write_quoted(statement, "", '"', statement->escapes, inside)
			     : write_enclosed(statement, " $a$", "", "$a$", inside);
	case 3:
		return write_enclosed(statement, " /* ", "", "*/", inside);
	case 4:
		return write_enclosed(statement, " /* /* ", "", "*/ Z */", inside);
	case 5:
		return write_enclosed(statement, " -- ", mysql ? "\n" : "\r\n", "\n", inside);
	case 6:
		return mysql ? write_enclosed(statement, " #", "\n", "\n", inside)
			     : write_enclosed(statement, " $$", "", "$$", inside);
	case 7:
		return write_enclosed(statement, " /*!99999 ", "", "*/", inside);
	case 8:
		fputs(numbers[inside.length % ARRAY_SIZE(numbers)], statement->text);
		return;
	default:
		return write_code(statement, inside);
	}
}

static void check(struct sql_source source, bool marked)
{
	AUTO_FREE char *out = xcalloc(SQL_TEXT_LONGEST, 1);
	size_t length = sql_normalise(&source, out);

	REQUIRE(strlen(out) == length && sql_skip_to_verb(&source).length <= source.text.length);
	REQUIRE(!marked || (!strchr(out, MARK) && !strchr(out, NUMBER_MARK)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = NULL;
	size_t length;

	if (size < 2)
		return 0;
	struct statement statement = {xopen_memstream(&text, &length), data[0] & 1, data[0] & 2, data[0] & 4};
	struct sql_source source = {
		.text = {(const char *)data + 2, size - 2},
		.dialect = statement.mysql ? SQL_MYSQL : SQL_POSTGRESQL,
		.backslash = data[0] & 8	 ? SQL_BACKSLASH_UNKNOWN
			     : statement.escapes ? SQL_BACKSLASH_ESCAPES
						 : SQL_BACKSLASH_PLAIN,
	};

	check(source, false);
	fputs("select", statement.text);
	for (struct span rest = source.text; rest.length;) {
		unsigned choice = (uint8_t)*rest.text;

		rest = span_after(rest, 1);
		struct span inside = {rest.text, choice / 16 < rest.length ? choice / 16 : rest.length};
		write_piece(&statement, choice % 16, inside);
		rest = span_after(rest, inside.length);
	}
	fclose(statement.text);
	source.text = (struct span){text, length};
	check(source, true);
	source.text.length = length * data[1] / 256;
	check(source, true);
	source.cut = true;
	check(source, true);
	return 0;
}
