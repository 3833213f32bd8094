/* Hands rows to their receiver. */
#include "postproc/table.h"

#include <assert.h>
#include <stdarg.h>

void rows_add(struct rows *out, const struct cell *cells, size_t count)
{
	assert(count == out->table->column_count);
	out->add(out->receiver, cells);
}

void rows_remark(struct rows *out, const char *format, ...)
{
	va_list arguments;

	if (!out->remark)
		return;
	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	out->remark(out->receiver, text);
}

double cell_value(struct cell cell)
{
	if (cell.type == CELL_NULL || cell.type == CELL_TEXT)
		return 0;
	if (cell.type <= CELL_DATE)
		return (double)cell.number;
	return cell.type <= CELL_SIGNED_NS ? (double)cell.integer : cell.real;
}
