/* The analyses, in the order of the report. */
#include "postproc/analyses/analysis.h"

extern const struct analysis run_analysis, compare_analysis, hosts_analysis, ei_programs_analysis,
	ei_functions_analysis, ei_tree_analysis, ei_time_analysis, ea_analysis, ma_analysis, rc_detail_analysis,
	rc_waits_analysis, rc_entries_analysis, pr_analysis, tail_analysis;

const struct analysis *const analyses[] = {
	&run_analysis,	    &compare_analysis,	  &hosts_analysis, &ei_programs_analysis, &ei_functions_analysis,
	&ei_tree_analysis,  &ei_time_analysis,	  &ea_analysis,	   &ma_analysis,	  &rc_detail_analysis,
	&rc_waits_analysis, &rc_entries_analysis, &pr_analysis,	   &tail_analysis,	  NULL,
};
