/* The report command: one report, or a control file's, over shared passes of the tapes. */
#include "postproc/report/report.h"

#include "formats/base/clock.h"
#include "formats/text/progress.h"
#include "postproc/commands/command.h"
#include "postproc/report/control.h"
#include "postproc/report/output.h"

#include <errno.h>
#include <inttypes.h>

#define TAKES_PER_GLANCE 4096 /* at the clock */
#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)

struct job {
	const struct request *request;
	struct report *report;
	struct output output;
};

struct batch {
	request_list requests;
	struct replay replay;
	VEC(struct job) jobs;
	struct progress progress;
	unsigned pass;
	uint64_t takes, progress_due;
	bool quiet; /* rows are streaming to the terminal */
};

static void batch_clear(struct batch *batch)
{
	vec_for_each (job, &batch->jobs) {
		report_free(job->report);
		output_abandon(&job->output);
	}
	vec_for_each (request, &batch->requests)
		request_clear(request);
	free(batch->jobs.items);
	free(batch->requests.items);
	replay_clear(&batch->replay);
}

static int check_request(struct request *request, bool has_baseline, struct error *err)
{
	int result = request_finish(request, has_baseline, err);

	if (result == 0 && request->format->binary && !request->output && isatty(STDOUT_FILENO))
		return error_remedy(err, error_usage(err, "--format %s is not for a terminal", request->format->name),
				    "write it to a file with -o");
	return result;
}

static int gather_requests(struct batch *batch, struct arguments *arguments, struct error *err)
{
	int result = 0;

	if (arguments->control) {
		result = control_read(arguments->control, &batch->requests, err);
	} else {
		*vec_add(&batch->requests) = arguments->request;
		arguments->request = (struct request){0};
	}
	vec_for_each (request, &batch->requests)
		result = result ?: request_blame(request, check_request(request, arguments->baselines.count, err), err);
	return result;
}

static int open_output(struct batch *batch, struct job *job, const char *control, struct error *err)
{
	const char *path = job->request->output;
	int result = output_open(&job->output, path, batch->jobs.count > 1, err);
	struct stat status;

	if (result < 0)
		return result;
	if (control && stat(control, &status) == 0 && output_is(&job->output, &status))
		return error_usage(err, "the report would overwrite the control file; give -o another name");
	for (const struct job *earlier = batch->jobs.items; earlier < job; earlier++)
		if (output_is(&job->output, &earlier->output.status))
			return error_usage(err, "%s writes %s too; give each report a file of its own",
					   earlier->request->source, path);
	return 0;
}

/* Nothing is written until every report is known to be possible. */
static int begin_jobs(struct batch *batch, const char *control, struct error *err)
{
	int result = 0;

	vec_for_each (request, &batch->requests) {
		struct job *job = vec_add(&batch->jobs);

		job->request = request;
		result = result ?: request_blame(request, report_new(request, &batch->replay, &job->report, err), err);
	}
	vec_for_each (job, &batch->jobs)
		result = result ?: request_blame(job->request, open_output(batch, job, control, err), err);
	vec_for_each (job, &batch->jobs)
		if (result == 0)
			report_begin(job->report, job->output.file);
	return result;
}

static void show_progress(struct batch *batch, const struct volume *volume)
{
	double volumes_done = (double)(volume - batch->replay.volumes.items) + tape_reader_progress(volume->reader);

	if (batch->quiet || monotonic_ns() < batch->progress_due)
		return;
	batch->progress_due = monotonic_ns() + PROGRESS_PERIOD_NS;
	progress_show(&batch->progress, PROGRAM ": pass %u, %.0f%%", batch->pass,
		      100 * volumes_done / (double)batch->replay.volumes.count);
}

static void take_events(void *taker, struct event *events, size_t count)
{
	struct batch *batch = taker;

	if (++batch->takes % TAKES_PER_GLANCE == 0)
		show_progress(batch, events->volume);
	vec_for_each (job, &batch->jobs)
		report_take(job->report, events, count);
}

static int run_passes(struct batch *batch, struct error *err)
{
	batch->progress_due = monotonic_ns() + PROGRESS_PERIOD_NS;
	for (batch->pass = 1;; batch->pass++) {
		uint64_t records = 0, heeded = 0;

		batch->quiet = false;
		vec_for_each (job, &batch->jobs) {
			records |= report_needs(job->report);
			heeded |= report_heeds(job->report);
			batch->quiet |= report_is_streaming(job->report) && isatty(fileno(job->output.file));
		}
		if (!records)
			return 0;

		int result = replay_pass(&batch->replay,
					 &(struct player){records, take_events, batch, records & ~heeded}, err);
		progress_clear(&batch->progress);
		if (result < 0)
			return result;
		vec_for_each (job, &batch->jobs)
			report_end_pass(job->report);
	}
}

static void warn_of_job(const struct job *job)
{
	const char *source = job->request->source ?: "", *colon = *source ? ": " : "";
	AUTO_FREE char *emptiness = scope_explain_emptiness(report_scope(job->report));
	uint64_t lost = report_untold_losses(job->report);

	if (emptiness)
		print_warning("%s%s%s", source, colon, emptiness);
	if (lost)
		print_warning("%s%sthe collector lost %" PRIu64 " records; --table run.losses says why", source, colon,
			      lost);
}

static int finish_job(struct job *job, struct error *err)
{
	int result = report_finish(job->report, err) ?: output_close(&job->output, err);

	if (result < 0 || report_judge(job->report) != OUTCOME_UNDECIDED)
		return result;
	result =
		error_set(err, ENODATA, "--fail-over has nothing to judge: no action has enough entries on both tapes");
	return error_remedy(err, result, "collect for longer, under the same load");
}

/* One report that cannot be written does not stop the others. */
static int finish_jobs(struct batch *batch)
{
	bool failed = false, regressed = false;

	vec_for_each (job, &batch->jobs) {
		struct error err = {0};

		if (request_blame(job->request, finish_job(job, &err), &err) < 0)
			failed = error_print(&err, PROGRAM);
		warn_of_job(job);
		regressed |= report_judge(job->report) == OUTCOME_WORSE;
	}

	int status = warn_of_faults(&batch->replay);
	if (regressed)
		print_warning("something got worse than the baseline by more than --fail-over allows");
	return failed ? STATUS_FAILED : regressed ? STATUS_REGRESSED : status;
}

int command_report(struct arguments *arguments)
{
	__attribute__((cleanup(batch_clear))) struct batch batch = {0};
	struct error err = {0};

	if (gather_requests(&batch, arguments, &err) < 0 || load_tapes(arguments, &batch.replay, &err) < 0 ||
	    begin_jobs(&batch, arguments->control, &err) < 0 || run_passes(&batch, &err) < 0)
		return error_print(&err, PROGRAM);
	return finish_jobs(&batch);
}
