/* Spells text and cells for the page's scripts. */
#include "postproc/html/data.h"

#include "postproc/render/data.h"
#include "postproc/render/width.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define EXACT_IN_JAVASCRIPT (UINT64_C(1) << 53)

void page_text(FILE *out, const char *text)
{
	if (!text) {
		fputs_unlocked("null", out);
		return;
	}

	AUTO_FREE char *escaped = text_escaped(text);
	putc_unlocked('"', out);
	for (const char *at = escaped; *at; at++) {
		if (*at == '"' || *at == '\\')
			putc_unlocked('\\', out);
		if (*at == '<')
			fputs_unlocked("\\u003c", out);
		else
			putc_unlocked(*at, out);
	}
	putc_unlocked('"', out);
}

/* page/spell.js reads these. */
static char type_letter(enum cell_type type)
{
	switch (type) {
	case CELL_NULL:
	case CELL_TEXT:
		break;
	case CELL_FLAG:
		return 'f';
	case CELL_COUNT:
		return 'c';
	case CELL_ID:
	case CELL_SIGNED:
		return 'i';
	case CELL_ADDRESS:
	case CELL_POINTER:
		return 'a';
	case CELL_NS:
	case CELL_SIGNED_NS:
		return 'n';
	case CELL_BYTES:
		return 'b';
	case CELL_DATE:
		return 'd';
	case CELL_REAL:
		return 'r';
	case CELL_SECONDS:
		return 's';
	case CELL_PERCENT:
		return 'p';
	}
	return 't';
}

/* Only counts, times, sizes and rates add up, and so can be short. */
static char lower_bound_letter(char letter)
{
	static const char plain[] = "cnbr", bounded[] = "1234";
	const char *found = strchr(plain, letter);

	return (char)(found ? bounded[found - plain] : letter);
}

static void write_cell(FILE *out, struct cell cell)
{
	char letter = type_letter(cell.type);
	uint64_t magnitude = cell.type == CELL_SIGNED && cell.integer < 0 ? -cell.number : cell.number;

	if (letter == 't') {
		page_text(out, cell.type == CELL_TEXT ? cell.text : NULL);
	} else if (letter == 'a') {
		fprintf(out, "\"0x%" PRIx64 "\"", cell.number);
	} else {
		const char *quote = letter == 'i' && magnitude > EXACT_IN_JAVASCRIPT ? "\"" : "";

		fputs_unlocked(quote, out);
		write_number(out, cell);
		fputs_unlocked(quote, out);
	}
}

void page_row(FILE *out, const struct cell *cells, size_t count)
{
	fputs_unlocked("[\"", out);
	for (size_t i = 0; i < count; i++) {
		const int letter = cells[i].lower_bound ? lower_bound_letter(type_letter(cells[i].type))
							: type_letter(cells[i].type);

		putc_unlocked(cells[i].estimate ? toupper(letter) : letter, out);
	}
	putc_unlocked('"', out);
	for (size_t i = 0; i < count; i++) {
		putc_unlocked(',', out);
		write_cell(out, cells[i]);
	}
	putc_unlocked(']', out);
}
