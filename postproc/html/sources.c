/* Finds source files by the ends of their paths, and copies out the wanted lines. */
#include "postproc/html/sources.h"

#include "postproc/html/data.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define NEIGHBOURS 3
#define LONGEST_LINE 240
#define TAB_WIDTH 4

struct wanted_lines {
	VEC(uint64_t) numbers;
};

void sources_want(struct sources *sources, const char *file, uint64_t line)
{
	struct wanted_lines *wanted = map_get(&sources->files, file, strlen(file), sizeof *wanted, NULL);

	*vec_add(&wanted->numbers) = line;
}

static FILE *open_under(const char *folder, const char *path)
{
	AUTO_FREE char *full = xasprintf("%s/%s", folder, path);
	int fd = open(full, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	FILE *file = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fdopen(fd, "r") : NULL;

	if (!file && fd >= 0)
		close(fd);
	return file;
}

/* What follows the path's last "../", and any "./" or "/" after that. */
static const char *descending_part(const char *path)
{
	for (const char *up; (up = strstr(path, "../"));)
		path = up + 3;
	while (*path == '/' || strncmp(path, "./", 2) == 0)
		path++;
	return path;
}

/*
 * Opens the longest end of `path` that is under `folder`, and sets `found` to it. The file's own folder must match too,
 * or the C library's read.c would be shown with the text of the project's.
 */
static FILE *find_source(const char *folder, const char *path, const char **found)
{
	const char *folder_name = strrchr(folder, '/') + 1, *parent = NULL;
	size_t length = strlen(folder_name);

	for (const char *end = descending_part(path);;) {
		const char *slash = strchr(end, '/');
		bool in_place =
			slash || !parent || (strncmp(parent, folder_name, length) == 0 && parent[length] == '/');
		FILE *file = in_place ? open_under(folder, end) : NULL;

		*found = end;
		if (file || !slash)
			return file;
		parent = end;
		end = slash + 1;
	}
}

static void write_line(FILE *out, uint64_t number, const char *line)
{
	char text[LONGEST_LINE + TAB_WIDTH + sizeof "..."];
	size_t length = 0, end = strcspn(line, "\r\n"), at = 0;

	for (; at < end && length < LONGEST_LINE; at++) {
		do
			text[length++] = line[at] == '\t' ? ' ' : line[at];
		while (line[at] == '\t' && length % TAB_WIDTH);
	}
	snprintf(text + length, sizeof text - length, "%s", at < end ? "..." : "");
	fprintf(out, "[%" PRIu64 ",", number);
	page_text(out, text);
	putc(']', out);
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void write_lines(FILE *out, FILE *file, struct wanted_lines *wanted)
{
	const uint64_t *next = wanted->numbers.items, *end = next + wanted->numbers.count;
	AUTO_FREE char *line = NULL;
	size_t room = 0, written = 0;

	sort_items(wanted->numbers.items, wanted->numbers.count, sizeof *next, ascending);
	for (uint64_t number = 1; next < end && getline(&line, &room, file) >= 0; number++) {
		if (number + NEIGHBOURS >= *next) {
			page_comma(out, &written);
			write_line(out, number, line);
		}
		while (next < end && number >= *next + NEIGHBOURS)
			next++;
	}
}

void sources_write(const struct sources *sources, const char *folder, FILE *out)
{
	AUTO_FREE char *absolute = realpath(folder, NULL);
	size_t written = 0;

	putc('[', out);
	map_for_each (struct wanted_lines, wanted, &sources->files) {
		const char *found;
		AUTO_FCLOSE FILE *file = absolute ? find_source(absolute, map_key(wanted), &found) : NULL;

		if (!file)
			continue;
		page_comma(out, &written);
		fputs("{\"file\":", out);
		page_text(out, map_key(wanted));
		fputs(",\"found\":", out);
		page_text(out, found);
		fputs(",\"lines\":[", out);
		write_lines(out, file, wanted);
		fputs("]}", out);
	}
	putc(']', out);
}

void sources_clear(struct sources *sources)
{
	map_for_each (struct wanted_lines, wanted, &sources->files)
		free(wanted->numbers.items);
	map_clear(&sources->files);
}
