/* Refuses options that are each valid, and make no sense together. */
#include "collectors/options/options_check.h"

/* Refuses an option that none of the run's analyses would heed. */
static int check_heeded(const struct run_options *options, bool rate_given, struct error *err)
{
	const bool ea = runs(options, ANALYSIS_EA), ma = runs(options, ANALYSIS_MA), pr = runs(options, ANALYSIS_PR);
	const struct {
		const char *option;
		bool given, heeded;
		const char *analyses;
	} uses[] = {
		{"--rate", rate_given, runs(options, ANALYSIS_EI), "ei"},
		{"--sample", options->sample, ma || runs(options, ANALYSIS_RC), "ma or rc"},
		{"--light", options->light, runs(options, ANALYSIS_EI) || runs(options, ANALYSIS_RC), "ei or rc"},
		{"--follow", options->follow, runs(options, ANALYSIS_RC), "rc"},
		{"--latency", options->latency, ma, "ma"},
		{"--functions", options->functions.count, ea || ma, "ea or ma"},
		{"--entries", options->entries, ea, "ea"},
		{"--slower-than", options->slower_than_ns, ea, "ea"},
		{"--data", options->data, ea, "ea"},
		{"--range", options->ranges.count, pr, "pr"},
		{"--symbol", options->symbols.count, pr, "pr"},
		{"--heat", options->heat, pr, "pr"},
		{"--who", options->who, pr, "pr"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		if (uses[i].given && !uses[i].heeded)
			return error_remedy(err,
					    error_usage(err, "%s is for %s, which this run does not have",
							uses[i].option, uses[i].analyses),
					    "add %s to the analyses, or leave %s out", uses[i].analyses,
					    uses[i].option);
	return 0;
}

static int check_selection(const struct run_options *options, struct error *err)
{
	const struct selection *selection = &options->selection;

	if (options->command && !options->command[0])
		return error_remedy(err, error_usage(err, "there is no command after --"),
				    "name one: txprof run ei -- COMMAND");
	if (!selects_processes(options) && !options->may_select_nothing)
		return error_remedy(err, error_usage(err, "no process is selected"),
				    "give --pid, --port, --program, --owner, --cgroup or --all, or a command after --");
	if (selection->any_function)
		return error_remedy(err, error_usage(err, "--entry function needs the function's name"),
				    "give it as --entry function:NAME");
	if (selection_needs_entries(selection) && selection->kinds && !(selection->kinds & ~KINDS_OF_LIFE))
		return error_remedy(err, error_usage(err, "processes and threads have no action, peer or contents"),
				    "leave --entry out, or give --entry request");
	if (options->analyses == 1U << ANALYSIS_PR &&
	    (selection_needs_entries(selection) || selection->kinds & ~KINDS_OF_LIFE))
		return error_remedy(
			err, error_usage(err, "pr watches whole processes, so it cannot select entries within them"),
			"select with --pid, --program, --owner or --cgroup");
	return 0;
}

static int check_light(const struct run_options *options, struct error *err)
{
	const char *needy = runs(options, ANALYSIS_MA) ? "ma" : runs(options, ANALYSIS_EA) ? "ea" : NULL;

	if (!options->light || !needy)
		return 0;
	return error_remedy(err, error_usage(err, "--light hooks no system call, and %s needs them", needy),
			    "leave out --light, or %s", needy);
}

int run_options_check(const struct run_options *options, bool rate_given, struct error *err)
{
	return check_light(options, err) ?: check_heeded(options, rate_given, err) ?: check_selection(options, err);
}
