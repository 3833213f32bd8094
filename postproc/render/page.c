/* Prints the lines of a text report, and breaks them into pages. */
#include "postproc/render/page.h"

#include "postproc/render/spelling.h"
#include "postproc/render/width.h"

#include <string.h>

#define HOST_WIDTH 26
#define LINES_WORTH_A_BANNER 9 /* a section does not begin on the last lines of a page */

static void put_line(struct page *page, const char *text)
{
	size_t length = strlen(text);

	while (length && text[length - 1] == ' ')
		length--;
	fprintf(page->document->out, "%.*s\n", (int)length, text);
	page->lines++;
}

/* The date, the title in spaced capitals where they fit, and the host. */
static void put_title(struct page *page)
{
	const struct document *document = page->document;
	AUTO_FREE char *date = document->date == TAPE_UNKNOWN ? xstrdup("") : spell_cell(cell_date(document->date));
	AUTO_FREE char *escaped = text_escaped(document->hosts);
	AUTO_FREE char *host = text_clipped(escaped, HOST_WIDTH, false);
	AUTO_FREE char *right =
		document->page_length ? xasprintf("%s  PAGE %u", host, page->number + 1) : xstrdup(host);
	size_t length = strlen(page->title), right_width = text_width(right);
	size_t step = 2 * length + strlen(date) + right_width + 4 <= PAGE_WIDTH ? 2 : 1;
	AUTO_FREE char *title = memset(xcalloc(step * length + 1, 1), ' ', step * length);

	for (size_t i = 0; i < length; i++)
		title[step * i] = page->title[i];

	int free_columns = PAGE_WIDTH - (int)(strlen(title) + right_width);
	int start = (PAGE_WIDTH - (int)strlen(title)) / 2;
	start = start < free_columns - 2 ? start : free_columns - 2;
	AUTO_FREE char *line = xasprintf("%-*s%s%*s%s", start, date, title, free_columns - start, "", right);
	put_line(page, line);
}

static void put_banner(struct page *page)
{
	char stars[PAGE_WIDTH + 1] = "";

	/* A form feed takes no room on paper, but counts as a character. */
	memset(stars, '*', PAGE_WIDTH - (page->document->page_length ? 1 : 0));
	put_line(page, stars);
	put_title(page);
	put_line(page, stars);
}

static bool lacks_room(const struct page *page, unsigned lines)
{
	return page->document->page_length && page->lines + lines > page->document->page_length;
}

static void turn_page(struct page *page)
{
	fputc('\f', page->document->out);
	page->number++;
	page->lines = 0;
	put_banner(page);
	if (page->headings) {
		put_line(page, page->headings);
		put_line(page, page->rule);
	}
}

void page_banner(struct page *page, const char *title)
{
	page_clear(page);
	page->title = title;
	if (lacks_room(page, LINES_WORTH_A_BANNER)) {
		turn_page(page);
		return;
	}
	if (page->lines)
		put_line(page, "");
	put_banner(page);
}

void page_headings(struct page *page, const char *headings, const char *rule)
{
	if (page->headings && !strcmp(page->headings, headings) && !strcmp(page->rule, rule))
		return;
	page_clear(page);
	page->headings = xstrdup(headings);
	page->rule = xstrdup(rule);
	if (lacks_room(page, 3)) {
		turn_page(page);
		return;
	}
	put_line(page, headings);
	put_line(page, rule);
}

void page_line(struct page *page, const char *text)
{
	if (lacks_room(page, 1))
		turn_page(page);
	put_line(page, text);
}

void page_wrap(struct page *page, const char *lead, const char *text)
{
	int indent = (int)text_width(lead);

	do {
		AUTO_FREE char *words = text_take_line(&text, PAGE_WIDTH - indent);
		AUTO_FREE char *line = xasprintf("%s%*s%s", lead, *lead ? 0 : indent, "", words);

		page_line(page, line);
		lead = "";
	} while (*text);
}

void page_clear(struct page *page)
{
	free(TAKE(page->headings));
	free(TAKE(page->rule));
}
