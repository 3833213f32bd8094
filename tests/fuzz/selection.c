/* Fuzzes the parsers of selections and quantities. Each line is an argument, behind a byte that picks its option. */
#include "formats/text/selection.h"
#include "formats/text/quantity.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void parse_quantities(const char *text)
{
	struct error err;
	uint64_t number;
	double fraction;

	if (parse_count("-n", text, 1, 1000, &number, &err) == 0)
		REQUIRE(number >= 1 && number <= 1000);
	if (parse_duration("-t", text, &number, &err) == 0)
		REQUIRE(format_duration(number).text[0]);
	if (parse_size("-s", text, &number, &err) == 0)
		REQUIRE(format_size(number).text[0]);
	if (parse_percent("-p", text, &fraction, &err) == 0)
		REQUIRE(fraction > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *input = xstrndup((const char *)data, size);
	struct selection selection = {0};
	struct error err;
	char *rest;

	for (const char *line = strtok_r(input, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		enum selection_option option = SELECT_PROGRAM + (uint8_t)line[0] % (SELECT_ALL - SELECT_PROGRAM + 1);
		const char *text = line + 1;

		if (selection_add(&selection, option, text, &err) < 0)
			REQUIRE(err.cause[0]);
		parse_quantities(text);

		struct subject subject = {.program = text, .owner = text, .cgroup = text, .action = text, .peer = text};
		subject.kind = strlen(text) % ENTRY_KINDS;
		if (selection_matches_entry(&selection, &subject))
			REQUIRE(selection_matches_event(&selection, &subject));
	}
	free(selection_describe(&selection));
	selection_clear(&selection);
	return 0;
}
