/* Spells numbers and JSON strings. */
#include "postproc/render/data.h"

#include "formats/base/escape.h"

void write_unsigned(FILE *out, uint64_t number)
{
	char digits[20];
	size_t count = 0;

	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	while (count)
		putc_unlocked(digits[--count], out);
}

void write_number(FILE *out, struct cell cell)
{
	if (cell.type == CELL_FLAG) {
		fputs_unlocked(cell.number ? "true" : "false", out);
	} else if (cell.type <= CELL_DATE) {
		write_unsigned(out, cell.number);
	} else if (cell.type <= CELL_SIGNED_NS) {
		if (cell.integer < 0)
			putc_unlocked('-', out);
		write_unsigned(out, cell.integer < 0 ? -cell.number : cell.number);
	} else {
		fprintf(out, "%.12g", cell.real + 0.0); /* the sum turns -0 into 0 */
	}
}

void write_json_text(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	while (*text) {
		unsigned point = (unsigned char)*text;
		size_t length = point < 0x80 ? 1 : utf8_decode(text, &point);

		if (point == '"' || point == '\\')
			putc_unlocked('\\', out);
		if (point >= ' ' && point <= '~' && length == 1)
			putc_unlocked(*text, out);
		else if (length == 0)
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
		else if (drives_terminal(point))
			fprintf(out, "\\u%04x", point);
		else
			fwrite_unlocked(text, 1, length, out);
		text += length ? length : 1;
	}
	putc_unlocked('"', out);
}

void write_json_cell(FILE *out, struct cell cell)
{
	if (cell.type == CELL_NULL)
		fputs_unlocked("null", out);
	else if (cell.type == CELL_TEXT)
		write_json_text(out, cell.text);
	else
		write_number(out, cell);
}
