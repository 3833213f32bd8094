/* The analyses that a run can name. */
#include "collectors/collection/analysis.h"

const struct analysis *const analyses[ANALYSES] = {
	[ANALYSIS_EI] = &ei_analysis, [ANALYSIS_EA] = &ea_analysis, [ANALYSIS_MA] = &ma_analysis,
	[ANALYSIS_RC] = &rc_analysis, [ANALYSIS_PR] = &pr_analysis,
};
