/* The output formats. */
#include "postproc/render/format.h"

extern const struct format text_format, json_format, json_lines_format, csv_format, folded_format,
	folded_blocked_format, html_format, pprof_format, trace_format;

const struct format *const formats[] = {
	&text_format,		&json_format, &json_lines_format, &csv_format,	 &folded_format,
	&folded_blocked_format, &html_format, &pprof_format,	  &trace_format, NULL,
};
