/* Parses the operator's commands. */
#include "collectors/commands/arguments.h"

#include "collectors/commands/commands.h"
#include "collectors/options/options.h"
#include "formats/text/quantity.h"

static int take_word(const struct command_syntax *syntax, const char *command, const char *word, uint32_t *id,
		     struct error *err)
{
	uint64_t number;

	if (!syntax->takes_id || *id)
		return error_remedy(err, error_usage(err, "'%s' is one word too many", word),
				    "'txprof %s --help' explains the command", command);
	if (parse_count("ID", word, 1, UINT32_MAX, &number, err) < 0)
		return error_remedy(err, error_usage(err, "'%s' is not a run's id", word),
				    "give the number that 'txprof start' printed, which 'txprof status' shows too");
	*id = (uint32_t)number;
	return 0;
}

int parse_arguments(const struct command_syntax *syntax, int argc, char **argv, uint32_t *id, void *options,
		    struct error *err)
{
	static const struct option only_help[] = {HELP_OPTION, {0}};
	int result = 0;

	optind = 0;
	for (int at = 1, option;
	     !result && (option = getopt_long(argc, argv, "-:h", syntax->options ?: only_help, NULL)) != -1;
	     at = optind) {
		if (option == 'h') {
			fputs(syntax->help, stdout);
			return 0;
		}
		if (option == '?' || option == ':')
			result = refuse_option(argv[0], option, argv[at], err);
		else if (option == OPTION_WORD)
			result = take_word(syntax, argv[0], optarg, id, err);
		else if (syntax->take)
			result = syntax->take(options, option, optarg, err);
	}
	for (; !result && optind < argc; optind++)
		result = take_word(syntax, argv[0], argv[optind], id, err);
	return result ?: 1;
}

int request_command(const char *help, enum request request, void (*tell)(const struct run_state *state), int argc,
		    char **argv)
{
	struct run_place place = {.folder = -1};
	struct run_state state;
	struct error err;
	uint32_t id = 0;
	int result =
		parse_arguments(&(struct command_syntax){.help = help, .takes_id = true}, argc, argv, &id, NULL, &err);

	if (result > 0 && (result = run_find(id, &place, &err) ?: run_demand(place, request, &state, &err)) == 0)
		tell(&state);
	cleanup_close(&place.folder);
	return result < 0 ? error_print(&err, PROGRAM) : STATUS_DONE;
}
