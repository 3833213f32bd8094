/* Spells numbers, times and dates for people. */
#include "postproc/render/spelling.h"

#include "formats/base/clock.h"
#include "formats/text/quantity.h"
#include "postproc/render/width.h"

#include <inttypes.h>

static char *spell_date(uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	struct tm parts;
	char text[32] = "";

	if (gmtime_r(&seconds, &parts))
		strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S UTC", &parts);
	return xstrdup(text);
}

/* Three significant digits, since a table's times are compared with each other. */
static char *spell_ns(const char *mark, const char *sign, uint64_t ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	double value = (double)ns;
	size_t unit = 0;

	if (ns == 0)
		return xasprintf("%s0", mark);
	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	return xasprintf("%s%s%.*f %s", mark, sign, decimals, value, units[unit]);
}

char *spell_cell(struct cell cell)
{
	const char *mark = cell.estimate ? "~" : cell.lower_bound ? ">=" : "";
	const char *sign = cell.integer < 0 ? "-" : "";
	uint64_t magnitude = cell.integer < 0 ? -cell.number : cell.number;

	switch (cell.type) {
	case CELL_NULL:
		break;
	case CELL_TEXT:
		return text_escaped(cell.text);
	case CELL_FLAG:
		return xstrdup(cell.number ? "yes" : "no");
	case CELL_COUNT:
	case CELL_ID:
		return xasprintf("%s%" PRIu64, mark, cell.number);
	case CELL_ADDRESS:
		return xasprintf("%" PRIx64, cell.number);
	case CELL_POINTER:
		return xasprintf("0x%" PRIx64, cell.number);
	case CELL_NS:
		return spell_ns(mark, "", cell.number);
	case CELL_BYTES:
		return xasprintf("%s%s", mark, cell.number ? format_size(cell.number).text : "0");
	case CELL_DATE:
		return spell_date(cell.number);
	case CELL_SIGNED:
		return xasprintf("%s%" PRId64, mark, cell.integer);
	case CELL_SIGNED_NS:
		return spell_ns(mark, sign, magnitude);
	case CELL_SECONDS:
		return xasprintf("%s%.6f", mark, cell.real);
	case CELL_REAL:
	case CELL_PERCENT:
		if (cell.real > 0 && cell.real < 0.005)
			return xstrdup("<0.01");
		return xasprintf("%s%.2f", mark, fabs(cell.real) < 0.005 ? 0 : cell.real);
	}
	return xstrdup("-");
}

struct cell cell_like(struct cell like, double value)
{
	if (like.type > CELL_SIGNED_NS)
		like.real = value;
	else if (fabs(value) < 0x1p63)
		like.integer = llround(value);
	else
		like.type = CELL_NULL;
	return like;
}
