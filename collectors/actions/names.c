/* Hands each kind of name to its keeper. A verb needs none, as a protocol has only so many. */
#include "collectors/actions/names.h"

#include "collectors/actions/paths.h"

#include <string.h>

#define TEXT_KEY_BIT (UINT64_C(1) << 62)
#define LONGEST_TEXT 256

#define OTHER "other"
#define OTHER_STATEMENT "[other statements]"
#define LIMIT_ACTIONS "there were too many distinct actions, so the rarer ones are counted as \"" OTHER "\""
#define LIMIT_STATEMENTS                                                                                               \
	"there were too many distinct statements, so the rarer ones are counted as \"" OTHER_STATEMENT "\""
#define LIMIT_PATHS                                                                                                    \
	"new paths came too fast to follow each one, so a new route's first requests may be counted under \":id\" or " \
	"\"...\"; --route names them at once"

struct action_names {
	struct name_table actions, statements;
	struct paths *paths;
	struct table_name *last_text;
};

struct action_names *action_names_new(const struct run_options *options, struct tape_writer *tape)
{
	struct action_names *names = xcalloc(1, sizeof *names);

	names->actions = (struct name_table){.tape = tape, .other = OTHER, .room = 1000, .room_for_recurring = 4000};
	names->statements =
		(struct name_table){.tape = tape, .other = OTHER_STATEMENT, .room = 2000, .room_for_recurring = 5000};
	names->paths = paths_new(options, &names->actions);
	return names;
}

struct action_name action_names_of_text(struct action_names *names, const char *text)
{
	names->last_text = name_table_use(&names->actions, text, strnlen(text, LONGEST_TEXT), false);
	return (struct action_name){TEXT_KEY_BIT | names->last_text->serial, map_key(names->last_text)};
}

struct action_name action_names_of_path(struct action_names *names, const char *method, const char *path,
					uint64_t server, bool ended)
{
	/* The targets of "CONNECT host:port" and "OPTIONS *" are no paths. */
	return *path == '/' ? paths_name(names->paths, method, path, server, ended)
			    : action_names_of_text(names, method);
}

uint32_t action_names_define(struct action_names *names, struct action_name name)
{
	if (name.key & PATH_KEY_BIT)
		return paths_define(names->paths);
	if (name.key & TEXT_KEY_BIT)
		return name_table_define(&names->actions, names->last_text);
	return tape_string(names->actions.tape, name.text);
}

uint32_t action_names_statement(struct action_names *names, const char *statement)
{
	if (!statement)
		return 0;
	return name_table_define(&names->statements,
				 name_table_use(&names->statements, statement, strlen(statement), false));
}

void action_names_flush(struct action_names *names, bool last,
			void (*note)(void *context, const char *text, uint64_t count), void *context)
{
	uint64_t rationed = paths_flush(names->paths, last);

	if (rationed)
		note(context, LIMIT_PATHS, rationed);
	if (names->actions.refused)
		note(context, LIMIT_ACTIONS, names->actions.refused);
	if (names->statements.refused)
		note(context, LIMIT_STATEMENTS, names->statements.refused);
	names->actions.refused = names->statements.refused = 0;
	name_table_age(&names->actions, last);
	name_table_age(&names->statements, last);
}

void action_names_free(struct action_names *names)
{
	if (!names)
		return;
	paths_free(names->paths);
	name_table_clear(&names->actions);
	name_table_clear(&names->statements);
	free(names);
}
