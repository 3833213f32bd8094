/* The analyses, in the order of the report. */
#include "postproc/analyses/analysis.h"

extern const struct analysis findings_report, request_report, run_report, compare_report, hosts_report,
	ei_programs_report, ei_functions_report, ei_tree_report, ei_time_report, ea_report, ma_report, rc_detail_report,
	rc_waits_report, rc_calls_report, rc_entries_report, pr_report, tail_report;

const struct analysis *const report_analyses[] = {
	&findings_report, &run_report,	      &compare_report, &hosts_report, &ei_programs_report, &ei_functions_report,
	&ei_tree_report,  &ei_time_report,    &ea_report,      &ma_report,    &rc_detail_report,   &rc_waits_report,
	&rc_calls_report, &rc_entries_report, &pr_report,      &tail_report,  &request_report,	   NULL,
};
