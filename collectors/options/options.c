/* Parses the options of a run. */
#include "collectors/options/options.h"

#include "collectors/options/options_check.h"
#include "formats/text/quantity.h"

#include <string.h>
#include <strings.h>

#define MAX_RATE 20000
#define MAX_SAMPLE 1000000
#define SMALLEST_BUFFER (UINT64_C(64) << 10)
#define LARGEST_BUFFER (UINT64_C(1) << 30)
#define SMALLEST_VOLUME (UINT64_C(4) << 10)

const char *const analysis_names[ANALYSES] = {"ei", "ea", "ma", "rc", "pr"};

const char analyses_help[] =
	"  ei   where the CPU time goes: timed samples of whole stacks\n"
	"  ea   what one entry does: each system call in order, with its call site and parameters\n"
	"  ma   the mix of system calls: exact counts, and who makes them\n"
	"  rc   what each request or process costs: time by cause, calls, file I/O and memory\n"
	"  pr   which pages and globals are ever touched\n";

const char port_help[] = "  --port N             the processes that listen on this TCP port, and their descendants\n";
const char follow_help[] = "  --follow             rc: also each local server that the selected processes call\n";

const char options_help[] =
	"  -o, --output TAPE    the tape to write (txprof.rta)\n"
	"  --force              replace TAPE if it exists\n"
	"  -t, --time DURATION  stop after this long, such as 30, 3.5s or 2m\n"
	"  --volume-size SIZE   begin a new volume at this size, such as 64M\n"
	"  --keep N             keep only the newest N volumes\n"
	"  --buffer SIZE        the kernel's buffer for events (16M; more with ea or many CPUs)\n"
	"  --budget PERCENT     sample less whenever collecting costs more than this much of one CPU\n"
	"  --tls                find requests in OpenSSL's reads, not in the socket's\n"
	"  --route PATTERN      name all paths like this as one action, such as /p/:slug or '/static/*'\n"
	"  --light              ei, rc: hook no system call, which costs less and leaves their counts out\n"
	"  --rate HZ            ei: samples a second on each CPU (1000 for run, 20 for start)\n"
	"  --sample N           ma, rc: take one call site or entry in N (ma adapts; rc takes all)\n"
	"  --latency            ma: time each system call\n"
	"  --functions GLOB     ea, ma: also trace the calls and returns of these functions\n"
	"  --entries N          ea: stop after catching N entries (1000)\n"
	"  --slower-than TIME   ea: keep only entries that took longer, such as 10ms\n"
	"  --data               ea: also record the data read and written, and exec's arguments\n"
	"  --range ADDR+SIZE    pr: watch these addresses, such as 0x7f0000000000+64M\n"
	"  --symbol GLOB        pr: watch these data symbols (default: all writable data)\n"
	"  --heat               pr: rank pages by use, and give the working set over time\n"
	"  --who                pr: name the instructions that touch the symbols\n";

enum {
	OPTION_FORCE = 0x100,
	OPTION_VOLUME_SIZE,
	OPTION_KEEP,
	OPTION_BUFFER,
	OPTION_BUDGET,
	OPTION_TLS,
	OPTION_PORT,
	OPTION_FOLLOW,
	OPTION_ROUTE,
	OPTION_LIGHT,
	OPTION_RATE,
	OPTION_SAMPLE,
	OPTION_LATENCY,
	OPTION_FUNCTIONS,
	OPTION_ENTRIES,
	OPTION_SLOWER_THAN,
	OPTION_DATA,
	OPTION_RANGE,
	OPTION_SYMBOL,
	OPTION_HEAT,
	OPTION_WHO,
};

static const struct option long_options[] = {
	SELECTION_OPTIONS,
	{"help", no_argument, NULL, 'h'},
	{"output", required_argument, NULL, 'o'},
	{"time", required_argument, NULL, 't'},
	{"force", no_argument, NULL, OPTION_FORCE},
	{"volume-size", required_argument, NULL, OPTION_VOLUME_SIZE},
	{"keep", required_argument, NULL, OPTION_KEEP},
	{"buffer", required_argument, NULL, OPTION_BUFFER},
	{"budget", required_argument, NULL, OPTION_BUDGET},
	{"tls", no_argument, NULL, OPTION_TLS},
	{"port", required_argument, NULL, OPTION_PORT},
	{"follow", no_argument, NULL, OPTION_FOLLOW},
	{"route", required_argument, NULL, OPTION_ROUTE},
	{"light", no_argument, NULL, OPTION_LIGHT},
	{"rate", required_argument, NULL, OPTION_RATE},
	{"sample", required_argument, NULL, OPTION_SAMPLE},
	{"latency", no_argument, NULL, OPTION_LATENCY},
	{"functions", required_argument, NULL, OPTION_FUNCTIONS},
	{"entries", required_argument, NULL, OPTION_ENTRIES},
	{"slower-than", required_argument, NULL, OPTION_SLOWER_THAN},
	{"data", no_argument, NULL, OPTION_DATA},
	{"range", required_argument, NULL, OPTION_RANGE},
	{"symbol", required_argument, NULL, OPTION_SYMBOL},
	{"heat", no_argument, NULL, OPTION_HEAT},
	{"who", no_argument, NULL, OPTION_WHO},
	{0},
};

static int add_analyses(struct run_options *options, const char *list, struct error *err)
{
	for (const char *name = list;; name++) {
		name += strspn(name, " ");
		size_t length = strcspn(name, ", ");
		int id = 0;

		while (id < ANALYSES &&
		       (strlen(analysis_names[id]) != length || strncasecmp(analysis_names[id], name, length) != 0))
			id++;
		if (id == ANALYSES)
			return error_remedy(err, error_usage(err, "'%.*s' is not an analysis", (int)length, name),
					    "choose from ei, ea, ma, rc and pr, with commas between them: ei,rc");
		options->analyses |= 1U << id;
		name += length + strspn(name + length, " ");
		if (!*name)
			return 0;
		name -= *name != ',';
	}
}

static int add_word(struct run_options *options, const char *word, struct error *err)
{
	if (!options->analyses)
		return add_analyses(options, word, err);
	if (*word && !word[strspn(word, "0123456789")])
		return error_remedy(err, error_usage(err, "'%s' is not an option", word),
				    "to choose a server by a number, give --port %s or --pid %s", word, word);
	return error_remedy(err, error_usage(err, "'%s' is not an option", word),
			    "put commas between analyses, and -- before a command: txprof run ei,rc -- COMMAND");
}

static int add_glob(text_list *globs, const char *option, const char *glob, struct error *err)
{
	if (!*glob)
		return error_remedy(err, error_usage(err, "%s: the pattern is empty", option),
				    "give a name, or a glob such as 'parse_*'");
	*vec_add(globs) = xstrdup(glob);
	return 0;
}

static int add_range(struct run_options *options, const char *text, struct error *err)
{
	/* Addresses are hexadecimal with or without 0x, as /proc/PID/maps and nm print them. */
	const char *digits = text + (strncasecmp(text, "0x", 2) ? 0 : 2);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");
	struct address_range range = {.start = strtoull(digits, NULL, 16)};

	if (length == 0 || length > 16 || digits[length] != '+')
		return error_remedy(err, error_usage(err, "--range: '%s' is not ADDR+SIZE", text),
				    "give a hexadecimal address and a size, such as 0x7f0000000000+64M");
	int result = parse_size("--range", digits + length + 1, &range.size, err);
	if (result)
		return result;
	if (range.size == 0 || range.start + range.size < range.start)
		return error_remedy(err, error_usage(err, "--range: '%s' is empty, or passes the end of memory", text),
				    "give a size above 0 that fits");
	*vec_add(&options->ranges) = range;
	return 0;
}

static int parse_size_within(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *out,
			     struct error *err)
{
	int result = parse_size(option, text, out, err);

	if (result || (*out >= least && *out <= most))
		return result;
	return error_remedy(err, error_usage(err, "%s: %s is too %s", option, text, *out < least ? "small" : "large"),
			    "give at %s %s", *out < least ? "least" : "most",
			    format_size(*out < least ? least : most).text);
}

static int parse_time_limit(const char *text, uint64_t *out, struct error *err)
{
	int result = parse_duration("-t", text, out, err);

	if (result || *out)
		return result;
	return error_remedy(err, error_usage(err, "-t: a run of no time would collect nothing"),
			    "give a duration such as 30s, or leave -t out for no limit");
}

static int parse_rate(const char *text, uint64_t *out, struct error *err)
{
	size_t digits = strspn(text, "0123456789");
	bool has_unit = digits && !strcasecmp(text + digits + (text[digits] == ' '), "hz");
	AUTO_FREE char *number = xstrndup(text, has_unit ? digits : strlen(text));

	return parse_count("--rate", number, 1, MAX_RATE, out, err);
}

static int add_port(struct run_options *options, const char *text, struct error *err)
{
	uint64_t port;
	int result = parse_count("--port", text, 1, UINT16_MAX, &port, err);

	if (result == 0)
		*vec_add(&options->ports) = port;
	return result;
}

static int take_value(struct run_options *options, int option, const char *value, struct error *err)
{
	switch (option) {
	case OPTION_WORD:
		return add_word(options, value, err);
	case 'o':
		options->tape = value;
		return *value ? 0
			      : error_remedy(err, error_usage(err, "-o: the tape's name is empty"), "give a file name");
	case 't':
		return parse_time_limit(value, &options->duration_ns, err);
	case OPTION_VOLUME_SIZE:
		return parse_size_within("--volume-size", value, SMALLEST_VOLUME, UINT64_MAX, &options->volume_size,
					 err);
	case OPTION_KEEP:
		return parse_count("--keep", value, 1, UINT32_MAX, &options->keep, err);
	case OPTION_BUFFER:
		return parse_size_within("--buffer", value, SMALLEST_BUFFER, LARGEST_BUFFER, &options->buffer_size,
					 err);
	case OPTION_BUDGET:
		return parse_percent("--budget", value, &options->budget, err);
	case OPTION_RATE:
		return parse_rate(value, &options->rate, err);
	case OPTION_PORT:
		return add_port(options, value, err);
	case OPTION_ROUTE:
		return routes_add(&options->routes, value, err);
	case OPTION_SAMPLE:
		return parse_count("--sample", value, 1, MAX_SAMPLE, &options->sample, err);
	case OPTION_FUNCTIONS:
		return add_glob(&options->functions, "--functions", value, err);
	case OPTION_ENTRIES:
		return parse_count("--entries", value, 1, UINT32_MAX, &options->entries, err);
	case OPTION_SLOWER_THAN:
		return parse_duration("--slower-than", value, &options->slower_than_ns, err);
	case OPTION_RANGE:
		return add_range(options, value, err);
	case OPTION_SYMBOL:
		return add_glob(&options->symbols, "--symbol", value, err);
	default:
		return selection_add(&options->selection, option, value, err);
	}
}

/* Returns false if the option is not one of those with no value. */
static bool set_flag(struct run_options *options, int option)
{
	const struct {
		int option;
		bool *flag;
	} flags[] = {
		{'h', &options->help},
		{OPTION_FORCE, &options->force},
		{OPTION_TLS, &options->tls},
		{OPTION_LATENCY, &options->latency},
		{OPTION_DATA, &options->data},
		{OPTION_HEAT, &options->heat},
		{OPTION_WHO, &options->who},
		{OPTION_LIGHT, &options->light},
		{OPTION_FOLLOW, &options->follow},
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i].option == option)
			return *flags[i].flag = true;
	return false;
}

int refuse_option(const char *command, int problem, const char *word, struct error *err)
{
	const char *format = problem == ':' ? "%s needs a value" : "'%s' is not an option";

	return error_remedy(err, error_usage(err, format, word), "'txprof %s --help' lists the options", command);
}

int run_options_parse(struct run_options *options, int argc, char **argv, struct error *err)
{
	bool rate_given = false;

	optind = 0;
	for (int at = 1;; at = optind) {
		int option = getopt_long(argc, argv, "-:ho:t:", long_options, NULL);

		if (option == -1) {
			options->command = at < optind ? argv + optind : NULL;
			break;
		}
		if (option == '?' || option == ':')
			return refuse_option(argv[0], option, argv[at], err);
		rate_given |= option == OPTION_RATE;

		int result = set_flag(options, option) ? 0 : take_value(options, option, optarg, err);
		if (result || options->help)
			return result;
	}
	if (!options->analyses)
		return error_remedy(err, error_usage(err, "no analysis is named"),
				    "choose from ei, ea, ma, rc and pr: txprof %s ei,rc --pid PID", argv[0]);
	return run_options_check(options, rate_given, err);
}

void run_options_clear(struct run_options *options)
{
	vec_for_each (glob, &options->functions)
		free(*glob);
	vec_for_each (glob, &options->symbols)
		free(*glob);
	free(options->functions.items);
	free(options->symbols.items);
	free(options->ranges.items);
	free(options->ports.items);
	routes_clear(&options->routes);
	selection_clear(&options->selection);
}
