/* Parses txreport's command line. */
#include "postproc/commands/command.h"

enum command_option {
	OPTION_HELP = 'h',
	OPTION_VERSION = 0x200,
	OPTION_LIST,
	OPTION_VERIFY,
	OPTION_DUMP,
	OPTION_CONTROL,
	OPTION_BASELINE,
	OPTION_DEBUG_DIRECTORY,
	OPTION_ROUTE,
};

static const struct option options[] = {
	REQUEST_OPTIONS,
	{"help", no_argument, NULL, OPTION_HELP},
	{"version", no_argument, NULL, OPTION_VERSION},
	{"list", no_argument, NULL, OPTION_LIST},
	{"verify", no_argument, NULL, OPTION_VERIFY},
	{"dump", no_argument, NULL, OPTION_DUMP},
	{"control", required_argument, NULL, OPTION_CONTROL},
	{"baseline", required_argument, NULL, OPTION_BASELINE},
	{"debug-dir", required_argument, NULL, OPTION_DEBUG_DIRECTORY},
	{"route", required_argument, NULL, OPTION_ROUTE},
	{0},
};

static const char *name_of(int option)
{
	const struct option *row = options;

	while (row->name && row->val != option)
		row++;
	return row->name;
}

/* --verify, --dump and --control each leave room for only some other options. */
static bool goes_with(int mode, int option)
{
	if (mode == OPTION_CONTROL)
		return option == OPTION_BASELINE || option == OPTION_DEBUG_DIRECTORY || option == OPTION_ROUTE;
	return option == REQUEST_OUTPUT || (mode == OPTION_VERIFY && option == REQUEST_FORMAT);
}

static int take_option(struct arguments *arguments, int option, struct error *err)
{
	switch (option) {
	case OPTION_HELP:
		arguments->command = command_help;
		return 0;
	case OPTION_VERSION:
		arguments->command = command_version;
		return 0;
	case OPTION_LIST:
		arguments->command = command_list;
		return 0;
	case OPTION_VERIFY:
		return request_add(&arguments->request, REQUEST_TABLE, "run.volumes", err);
	case OPTION_DUMP:
		return 0;
	case OPTION_CONTROL:
		if (arguments->control)
			return error_usage(err, "--control is given twice; put all the reports in one file");
		arguments->control = optarg;
		return 0;
	case OPTION_BASELINE:
		*vec_add(&arguments->baselines) = optarg;
		return 0;
	case OPTION_DEBUG_DIRECTORY:
		*vec_add(&arguments->debug_directories) = optarg;
		return 0;
	case OPTION_ROUTE:
		return routes_add(&arguments->routes, optarg, err);
	default:
		return request_add(&arguments->request, option, optarg, err);
	}
}

static int refuse_option(int option, const char *word, struct error *err)
{
	int result;

	if (option == ':')
		result = error_usage(err, "%s needs a value", word);
	else if (optopt && name_of(optopt))
		result = error_usage(err, "--%s takes no value", name_of(optopt));
	else if (optopt)
		result = error_usage(err, "there is no option -%c", optopt);
	else
		result = error_usage(err, "there is no option %s", word);
	return error_remedy(err, result, "'txreport --help' lists the options");
}

static int choose_command(struct arguments *arguments, const int *given, size_t count, struct error *err)
{
	int mode = 0;

	for (size_t i = 0; i < count; i++)
		if (given[i] == OPTION_VERIFY || given[i] == OPTION_DUMP || given[i] == OPTION_CONTROL)
			mode = given[i];
	for (size_t i = 0; mode && i < count; i++)
		if (given[i] != mode && !goes_with(mode, given[i]))
			return error_remedy(
				err, error_usage(err, "--%s does not go with --%s", name_of(given[i]), name_of(mode)),
				mode == OPTION_CONTROL ? "a report's options go on its line of the control file"
						       : "leave one of them out");
	if (!arguments->tapes.count && arguments->baselines.count)
		return error_remedy(err, error_usage(err, "there is no tape to compare with the baseline"),
				    "give both: txreport --baseline old.rta new.rta");
	if (!arguments->tapes.count)
		return error_remedy(
			err, error_usage(err, "no tape was given"),
			"name the file that txprof wrote, as in 'txreport txprof.rta'; see 'txreport --help'");
	arguments->command = mode == OPTION_DUMP ? command_dump : command_report;
	return 0;
}

static int arguments_parse(struct arguments *arguments, int argc, char **argv, struct error *err)
{
	enum {
		OPERAND = 1
	};
	AUTO_FREE int *given = xcalloc(argc, sizeof *given);
	size_t count = 0;
	int option, result = 0;

	optind = 0;
	while (result == 0 && !arguments->command && (option = getopt_long(argc, argv, "-:ho:", options, NULL)) != -1) {
		if (option == OPERAND)
			*vec_add(&arguments->tapes) = optarg;
		else if (option == '?' || option == ':')
			result = refuse_option(option, argv[optind - 1], err);
		else
			result = take_option(arguments, given[count++] = option, err);
	}
	if (result < 0 || arguments->command)
		return result;
	while (optind < argc)
		*vec_add(&arguments->tapes) = argv[optind++];
	return choose_command(arguments, given, count, err);
}

static void arguments_clear(struct arguments *arguments)
{
	free(arguments->tapes.items);
	free(arguments->baselines.items);
	free(arguments->debug_directories.items);
	routes_clear(&arguments->routes);
	request_clear(&arguments->request);
}

int run_command(int argc, char **argv)
{
	__attribute__((cleanup(arguments_clear))) struct arguments arguments = {0};
	struct error err = {0};

	if (arguments_parse(&arguments, argc, argv, &err) < 0 || !arguments.command)
		return error_print(&err, PROGRAM);
	return arguments.command(&arguments);
}
