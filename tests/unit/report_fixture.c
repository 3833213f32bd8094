/* Writes scripted tapes, and catches what txreport prints. */
#include "tests/unit/report_fixture.h"

#include "postproc/commands/command.h"

#include <zlib.h>

static struct tape_writer *writer;
static const char *build_id;
static struct printout last;
static json_t *last_rows;

void script_begin(struct plot plot)
{
	const struct tape_writer_options options = {plot.path ?: "t.rta", true, 0, geteuid(), getegid()};
	struct error err;

	CU_ASSERT_FATAL(tape_writer_open(&options, &writer, &err) == 0);
	build_id = plot.build_id ?: "b1";
	tape_writer_begin(writer, &(struct record_run){.run = plot.run ?: 1,
						       .started = START,
						       .started_wall_ns = START_DATE + plot.delay_ns,
						       .host = plot.host ?: "alpha",
						       .analyses = plot.analyses,
						       .selection = "--all",
						       .cpus = 2});
	CU_ASSERT(tape_writer_flush(writer, &err) == 0);
}

struct tape_writer *script_writer(void)
{
	return writer;
}

uint32_t script_text(const char *text)
{
	return tape_string(writer, text);
}

uint32_t script_context(struct actor actor)
{
	const struct record_process process = {
		.serial = actor.pid,
		.pid = actor.pid ?: 100,
		.program = script_text(actor.program),
		.ancestors = {&actor.parent, actor.parent != 0},
	};
	const struct record_context context = {
		.process = tape_define(writer, RECORD_PROCESS, &process, NULL),
		.owner = script_text(actor.owner ?: "root"),
		.cgroup = script_text(actor.cgroup ?: "/"),
		.kind = actor.kind,
		.action = script_text(actor.action),
		.peer = script_text(actor.peer),
	};

	return tape_define(writer, RECORD_CONTEXT, &context, NULL);
}

static uint32_t source_of(const char *function)
{
	AUTO_FREE char *file = xasprintf("src/%s.c", function);

	return script_text(file);
}

static uint32_t script_activity(char *name)
{
	const struct record_module module = {.kind = MODULE_ACTIVITY, .name = "[runtime]", .runtime = 1};
	const struct record_frame frame = {.module = tape_define(writer, RECORD_MODULE, &module, NULL),
					   .displacement = crc32(0, (const Bytef *)name, strlen(name))};
	bool added;
	uint32_t id = tape_define(writer, RECORD_FRAME, &frame, &added);

	for (char *at = name; (at = strchr(at, '_'));)
		*at = ' ';
	if (added)
		WRITE(NAME, name, .frame = id, .function = script_text(name), .start = TAPE_UNKNOWN, .runtime = 1);
	return id;
}

static uint32_t script_frame(char *word)
{
	if (!strncmp(word, "doing:", 6))
		return script_activity(word + 6);

	bool in_kernel = !strncmp(word, "kernel:", 7), in_libc = !strncmp(word, "libc:", 5), added;
	const struct record_module module = {
		.kind = in_kernel ? MODULE_KERNEL : MODULE_FILE,
		.name = in_kernel ? "[kernel]"
			: in_libc ? "libc.so.6"
				  : "app",
		.build_id = in_kernel || in_libc ? NULL : build_id,
		.runtime = in_libc,
	};
	char *function = in_kernel || in_libc ? strchr(word, ':') + 1 : word;
	uint64_t place = strtoull(function, NULL, 0) ?: crc32(0, (const Bytef *)word, strlen(word));
	const struct record_frame frame = {.module = tape_define(writer, RECORD_MODULE, &module, NULL),
					   .displacement = place};
	uint32_t id = tape_define(writer, RECORD_FRAME, &frame, &added);
	char *inlined = function;

	strsep(&inlined, "+");
	if (added && strncmp(function, "0x", 2) != 0) {
		const uint64_t call[] = {script_text(inlined), inlined ? source_of(inlined) : 0, 20};

		WRITE(NAME, name, .frame = id, .function = script_text(function), .start = TAPE_UNKNOWN,
		      .object = script_text("app.c"), .file = source_of(function), .line = 10, .displacement = place,
		      .instruction = script_text("nop"), .inlined = {call, inlined ? 3 : 0});
	}
	return id;
}

uint32_t script_stack(const char *words)
{
	AUTO_FREE char *copy = xstrdup(words);
	uint32_t stack = 0;

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		bool cut = !strcmp(word, "cut");
		const struct record_stack node = {
			.caller = stack, .frame = cut ? 0 : script_frame(word), .cut = cut ? CUT_BYTES : CUT_NONE};

		stack = tape_define(writer, RECORD_STACK, &node, NULL);
	}
	return stack;
}

void script_samples(unsigned count, uint64_t time, uint32_t context, const char *stack, uint64_t weight_us)
{
	uint32_t id = script_stack(stack);

	while (count--)
		WRITE(SAMPLE, sample, .time = time, .context = context, .stack = id, .weight_us = weight_us);
}

void script_entry(struct record_entry entry)
{
	uint64_t *optional[] = {&entry.queued_ns, &entry.peak_rss, &entry.exit, &entry.signal, &entry.commands};

	entry.time = entry.time ?: START;
	entry.weight = entry.weight ?: 1;
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		*optional[i] = *optional[i] ?: TAPE_UNKNOWN;
	tape_write(writer, RECORD_ENTRY, &entry);
}

void script_tick(unsigned second)
{
	WRITE(TICK, tick, .time = START + second * SECOND, .span_ns = SECOND, .collector_cpu_ns = MS,
	      .probes_cpu_ns = TAPE_UNKNOWN);
}

void script_switch(void)
{
	struct error err;

	CU_ASSERT(tape_writer_switch(writer, &err) == 0);
}

void script_end(void)
{
	finish_tape(TAKE(writer));
}

void script_abandon(void)
{
	struct error err;

	CU_ASSERT(tape_writer_flush(writer, &err) == 0);
	tape_writer_free(TAKE(writer));
}

void script_clear(void)
{
	free(TAKE(last.out));
	free(TAKE(last.err));
	json_decref(TAKE(last_rows));
}

const struct printout *run_txreport(const char *const *words)
{
	FILE *real_out = stdout, *real_err = stderr;
	size_t out_size, err_size;
	int count = 0;

	script_clear();
	while (words[count])
		count++;
	stdout = open_memstream(&last.out, &out_size);
	stderr = open_memstream(&last.err, &err_size);
	last.status = run_command(count, (char **)words);
	fclose(stdout);
	fclose(stderr);
	stdout = real_out;
	stderr = real_err;
	return &last;
}

json_t *parse_rows(const struct printout *printout)
{
	last_rows = json_loads(printout->out, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, NULL);
	CU_ASSERT_PTR_NOT_NULL(last_rows);
	return last_rows;
}

json_t *find_row(json_t *rows, const char *const *pairs)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		const char *const *pair = pairs;

		while (*pair && !strcmp(text_in(row, pair[0]), pair[1]))
			pair += 2;
		if (!*pair)
			return row;
	}
	return NULL;
}

double number_in(json_t *row, const char *column)
{
	json_t *cell = json_object_get(row, column);

	if (json_is_boolean(cell))
		return json_is_true(cell);
	return json_is_number(cell) ? json_number_value(cell) : NAN;
}

const char *text_in(json_t *row, const char *column)
{
	return json_string_value(json_object_get(row, column)) ?: "";
}

bool is_null_in(json_t *row, const char *column)
{
	return json_is_null(json_object_get(row, column));
}

double total_of(json_t *rows, const char *column)
{
	double total = 0;

	for (size_t i = 0; i < json_array_size(rows); i++)
		total += number_in(json_array_get(rows, i), column);
	return total;
}

bool is_near(double value, double expected, double tolerance)
{
	bool near = fabs(value - expected) <= tolerance;

	if (!near)
		printf("\n%.12g is not %.12g", value, expected);
	return near;
}
