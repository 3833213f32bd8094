/* What a run is asked to do: the command line of `txprof run` and `txprof start`. */
#pragma once

#include "formats/text/routes.h"
#include "formats/text/selection.h"

enum analysis_id {
	ANALYSIS_EI,
	ANALYSIS_EA,
	ANALYSIS_MA,
	ANALYSIS_RC,
	ANALYSIS_PR,
	ANALYSES,
};

extern const char *const analysis_names[ANALYSES];

struct address_range {
	uint64_t start, size;
};

/* A number left 0 was not given. */
struct run_options {
	bool help;
	unsigned analyses; /* bits by enum analysis_id */
	struct selection selection;
	char **command; /* points into argv; NULL if there is none */
	VEC(uint16_t) ports;
	bool follow;
	bool may_select_nothing; /* the command has a use for that */
	uint64_t duration_ns;

	const char *tape;
	bool force;
	uint64_t volume_size, keep;
	uint64_t buffer_size;
	double budget; /* a fraction */

	uint64_t rate;			  /* EI */
	uint64_t sample;		  /* MA and RC */
	bool latency;			  /* MA */
	uint64_t entries, slower_than_ns; /* EA */
	bool data;			  /* EA */
	text_list functions;		  /* EA and MA */
	bool tls;
	bool tls_optional; /* with `tls`: it is no fault if no process has a TLS library */
	bool light;	   /* no hook on system calls */
	struct routes routes;
	VEC(struct address_range) ranges; /* PR */
	text_list symbols;
	bool heat, who;
};

/* The lines of --help that explain the analyses, the two selection options that only txprof has, and the rest. */
extern const char analyses_help[], port_help[], follow_help[], options_help[];

/* Parses the words after the command's own name, argv[0], into options that hold the command's defaults. */
int run_options_parse(struct run_options *options, int argc, char **argv, struct error *err);

static inline bool runs(const struct run_options *options, enum analysis_id analysis)
{
	return options->analyses & 1U << analysis;
}

static inline bool selects_processes(const struct run_options *options)
{
	const struct selection *selection = &options->selection;

	return options->command || options->ports.count || selection->all || selection->pids.count ||
	       selection->programs.count || selection->owners.count || selection->cgroups.count;
}

void run_options_clear(struct run_options *options);

/* For every command's use of getopt: its code for an argument that is no option, and the error for its ':' or '?'. */
#define OPTION_WORD 1
int refuse_option(const char *command, int problem, const char *word, struct error *err);
