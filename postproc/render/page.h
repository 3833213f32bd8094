/* The lines of a text report: banners, wrapped prose, and line-printer pages. Text given here is already escaped. */
#pragma once

#include "postproc/render/format.h"

#define PAGE_WIDTH 132

/* Begins zeroed but for `document`. */
struct page {
	const struct document *document;
	unsigned number, lines;
	const char *title;
	char *headings, *rule; /* repeated on each new page; may be NULL */
};

/* Opens a section, and forgets the last one's headings. */
void page_banner(struct page *page, const char *title);

/* Prints a table's column headings and the rule under them, and keeps them for later pages. */
void page_headings(struct page *page, const char *headings, const char *rule);

/* Prints one line, without its trailing spaces. */
void page_line(struct page *page, const char *text);

/* Prints `lead` and then `text`, wrapped at spaces, with later lines indented as far as the first. */
void page_wrap(struct page *page, const char *lead, const char *text);

void page_clear(struct page *page);
