/* --help, --list and --version. */
#include "formats/tape/schema.h"
#include "postproc/commands/command.h"
#include "postproc/report/output.h"

static const char usage[] =
	"Usage: txreport TAPE... [SELECTION] [OPTIONS]\n"
	"       txreport --baseline OLD NEW... [SELECTION] [OPTIONS]\n"
	"       txreport --control FILE TAPE...\n"
	"       txreport --verify TAPE... | --dump TAPE... | --list\n"
	"\n"
	"Prints reports from the tapes that txprof writes. Volumes and hosts merge into one report.\n"
	"\n"
	"Options:\n"
	"  --table NAME         only this table, with all its rows; also a list, a glob, or a family such as ei\n"
	"  --request ID         one request's timeline; ID is an entry's number or a trace id\n"
	"  --format FORMAT      ";

static const char options[] =
	"\n"
	"  -o, --output FILE    write here, and not to standard output\n"
	"  --from TIME          leave out what came before: 90s into the run, or 2026-03-01T14:05:00Z\n"
	"  --to TIME            leave out what came from then on\n"
	"  --top N              in text, cut every table to N rows\n"
	"  --interval DURATION  the step of the timelines\n"
	"  --page-length N      in text, print pages of N lines, with form feeds and repeated headings\n"
	"  --source-dir DIR     in html, show source lines from the files under DIR\n"
	"  --debug-dir DIR      name stripped code from the debug files or unstripped binaries under DIR\n"
	"  --route PATTERN      report all paths like this as one action, such as /p/:slug or '/static/*'\n"
	"  --baseline TAPE      say what changed per request since TAPE; repeat it for more volumes or runs\n"
	"  --fail-over PERCENT  with --baseline, exit with 4 if something got worse by more than this\n"
	"  --control FILE       make a report for each line of FILE, reading the tapes once for all\n"
	"  --verify             check every block, and print each volume's condition\n"
	"  --dump               print every record as a line of JSON\n"
	"  --list               list the tables and their columns\n"
	"  -h, --help, --version\n"
	"\n"
	"Selection:\n";

static const char examples[] =
	"\n"
	"Examples:\n"
	"  txreport txprof.rta                                     the whole report, cut to what matters\n"
	"  txreport txprof.rta --table findings                    what is slow, and why, on one screen\n"
	"  txreport txprof.rta --request 4330                      one request, and all that it waited for\n"
	"  txreport txprof.rta --action 'GET /book' --table ei     where one action's CPU time goes\n"
	"  txreport txprof.rta --table rc.entries --format csv -o entries.csv\n"
	"  txreport txprof.rta --format folded | flamegraph.pl > cpu.svg\n"
	"  txreport txprof.rta --format html -o report.html\n"
	"  txreport web*.rta --from 5m --to 6m                     one minute of several volumes or hosts\n"
	"  txreport --baseline old.rta new.rta --fail-over 5%\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 wrong usage, 3 reported from a damaged or unfinished tape, "
	"4 see --fail-over.\n";

static int finish_output(void)
{
	struct error err = {0};

	return output_close(&(struct output){.file = stdout}, &err) < 0 ? error_print(&err, PROGRAM) : STATUS_DONE;
}

int command_help(__attribute__((unused)) struct arguments *arguments)
{
	fputs(usage, stdout);
	for (const struct format *const *format = formats; *format; format++)
		printf(format == formats ? "%s (the default)" : ", %s", (*format)->name);
	printf("%s%s%s", options, selection_help, examples);
	return finish_output();
}

int command_list(__attribute__((unused)) struct arguments *arguments)
{
	for (const struct analysis *const *analysis = report_analyses; *analysis; analysis++) {
		for (size_t i = 0; i < (*analysis)->table_count; i++) {
			const struct table *table = &(*analysis)->tables[i];

			printf("%-18s", table->name);
			for (size_t column = 0; column < table->column_count; column++)
				printf(" %s", table->columns[column].name);
			putchar('\n');
		}
	}
	return finish_output();
}

int command_version(__attribute__((unused)) struct arguments *arguments)
{
	printf(PROGRAM " " TXPROF_VERSION " (tape format %d)\n", TAPE_VERSION);
	return finish_output();
}
