/* EI's samples by where and when they fell, and one by one. */
#include "postproc/analyses/columns.h"
#include "postproc/analyses/profile.h"
#include "postproc/analyses/timeline.h"

#define CPUS_CACHED 256

struct load {
	struct tally tally;
	double kernel_weight;
};

struct cpu_load {
	struct load load;
	const char *host;
	uint64_t cpu;
};

struct loads {
	const struct scope *scope;
	struct map cpus;
	struct cpu_load *recent[CPUS_CACHED];
	struct timeline timeline;
	struct tally total;
};

static void absorb_load(void *into, void *from)
{
	struct load *sum = into, *load = from;

	tally_merge(&sum->tally, load->tally);
	sum->kernel_weight += load->kernel_weight;
}

static const struct bin_type load_bins = {sizeof(struct load), absorb_load};

static void open_loads(void *state, const struct scope *scope)
{
	((struct loads *)state)->scope = scope;
}

static void take_sample(void *state, const struct event *event)
{
	struct loads *loads = state;
	uint64_t number = event->record->sample.cpu;
	struct cpu_load **cpu = &loads->recent[number % CPUS_CACHED];
	struct load load = {.tally = sample_tally(event)};

	if (!*cpu || (*cpu)->cpu != number || (*cpu)->host != event->run->host) {
		*cpu = tally_get(&loads->cpus, KEY(event->run->host, KEY_NUMBER(number)), sizeof **cpu);
		(*cpu)->host = event->run->host;
		(*cpu)->cpu = number;
	}
	load.kernel_weight = in_kernel(event->stack) ? load.tally.weight : 0;
	absorb_load(&(*cpu)->load, &load);
	absorb_load(timeline_bin(&loads->timeline, &load_bins, loads->scope, event->time), &load);
	tally_merge(&loads->total, load.tally);
}

static void close_loads(void *state)
{
	struct loads *loads = state;

	map_clear(&loads->cpus);
	free(loads->timeline.bins);
}

static const struct column cpu_columns[] = {
	{"host", "HOST", COLUMN_COMMON},      {"cpu", "CPU", 0},
	{"samples", "SAMPLES", COLUMN_TOTAL}, {"percent", "PCT", COLUMN_TOTAL | COLUMN_BAR},
	{"kernel_percent", "KERNEL%", 0},     {"cpu_ns", NULL, 0},
};

static void cpu_rows(void *state, struct rows *out)
{
	const struct loads *loads = state;
	AUTO_FREE void **ranked = tally_ranked(&loads->cpus);

	ranked_for_each (struct cpu_load, cpu, ranked)
		ROW(out, cell_text(cpu->host), cell_id(cpu->cpu), cell_count(cpu->load.tally.count),
		    cell_percent(cpu->load.tally.weight, loads->total.weight),
		    cell_percent(cpu->load.kernel_weight, cpu->load.tally.weight), cell_sampled_cpu(cpu->load.tally));
}

static const struct column timeline_columns[] = {
	INTERVAL_COLUMNS,
	{"samples", "SAMPLES", 0},
	{"kernel_percent", "KERNEL%", 0},
	{"cpu_ns", NULL, 0},
	{"busy_cpus", "CPUS BUSY", COLUMN_BAR},
};

static void timeline_rows(void *state, struct rows *out)
{
	const struct loads *loads = state;
	const struct timeline *timeline = &loads->timeline;

	for (size_t i = 0; i < timeline->count; i++) {
		const struct load *load = (const struct load *)timeline->bins + i;

		ROW(out, INTERVAL_CELLS(timeline, i), cell_count(load->tally.count),
		    cell_percent(load->kernel_weight, load->tally.weight), cell_sampled_cpu(load->tally),
		    cell_ratio(load->tally.weight / 1e9, timeline_covered_seconds(timeline, loads->scope, i)));
	}
}

static const struct column sample_columns[] = {
	TIME_COLUMNS("SECONDS", "HOST"),
	COHORT_COLUMNS,
	{"owner", NULL, 0},
	{"pid", "PID", 0},
	{"tid", NULL, 0},
	{"cpu", "CPU", 0},
	{"entry", "ENTRY", COLUMN_SPARSE},
	{"weight_us", NULL, 0},
	{"kernel", NULL, 0},
	{"build_id", NULL, 0},
	FUNCTION_COLUMNS(NULL),
	{"displacement", "DISP", 0},
	SOURCE_COLUMNS(NULL),
	{"stack", NULL, COLUMN_STACK},
};

static void stream_sample(void *state, const struct event *event, struct rows *out)
{
	const struct loads *loads = state;
	const struct record_sample *sample = &event->record->sample;
	const struct cohort *cohort = event->context->cohort;
	const struct frame *frame = event->stack->frame;
	AUTO_FREE char *stack = stack_fold(event->stack);

	ROW(out, TIME_CELLS(loads->scope, event->run, event->time), COHORT_CELLS(cohort), cell_text(cohort->owner),
	    cell_nonzero_id(event->context->pid), cell_nonzero_id(sample->tid), cell_id(sample->cpu),
	    cell_nonzero_id(sample->entry), cell_count(sample->weight_us), cell_flag(in_kernel(event->stack)),
	    cell_text(frame->module->build_id), FUNCTION_CELLS(frame->real.function), cell_address(frame->displacement),
	    SOURCE_CELLS(frame_source(frame)), cell_text(stack));
}

static const struct table tables[] = {
	{
		.name = "ei.cpus",
		.title = "EI: SAMPLES BY CPU",
		TABLE_COLUMNS(cpu_columns),
		.brief_rows = 8,
		.brief_least = 2,
		.rows = cpu_rows,
	},
	{
		.name = "ei.timeline",
		.title = "EI: SAMPLES OVER TIME",
		TABLE_COLUMNS(timeline_columns),
		.brief_rows = 60,
		.brief_least = 2,
		.rows = timeline_rows,
	},
	{.name = "ei.samples", .title = "EI: SAMPLES", TABLE_COLUMNS(sample_columns), .stream = stream_sample},
};

const struct analysis ei_time_report = {
	.collected_by = "ei",
	.state_size = sizeof(struct loads),
	.open = open_loads,
	.close = close_loads,
	.listener = {.records = RECORD_BIT(RECORD_SAMPLE), .event = take_sample},
	ANALYSIS_TABLES(tables),
};
