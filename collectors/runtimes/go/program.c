/* Finds the runtime's structs by the functions that allocate them, and its texts by the function that prints them. */
#include "collectors/runtimes/go/program.h"

#include "collectors/runtimes/go/types.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#define REASON_SIZE 48
#define MOST_COLLECTOR_FUNCTIONS 64
#define BUILD_INFO_VERSION_AT 32
/* The compiler and the assembly code rely on these, and so does the kernel side. */
#define G_STACK_GUARD_AT 16
#define G_THREAD_AT 48
#define G_PARKED_AT 56

struct reader {
	const struct image *image;
	const struct go_table *table;
	unsigned shift; /* of every offset */
	bool missed;	/* a field that was needed */
};

static uint16_t optional_offset(const struct reader *reader, uint64_t type, const char *name)
{
	uint64_t offset = go_type_field(reader->image, type, name).offset >> reader->shift;

	return offset <= UINT16_MAX ? (uint16_t)offset : 0;
}

static uint16_t offset_of(struct reader *reader, uint64_t type, const char *name)
{
	uint16_t offset = optional_offset(reader, type, name);

	reader->missed |= !offset;
	return offset;
}

static uint64_t type_of(const struct reader *reader, uint64_t type, const char *name)
{
	return go_type_field(reader->image, type, name).type;
}

static uint64_t target_of(const struct reader *reader, uint64_t type, const char *name)
{
	return go_type_target(reader->image, type_of(reader, type, name));
}

static struct go_range range_of(const struct reader *reader, const char *name)
{
	struct go_function function;

	go_table_find(reader->table, name, &function);
	return (struct go_range){function.address, function.size};
}

static void read_pool(struct reader reader, uint64_t g, struct go_settings *settings)
{
	static const char dial[] = "net/http.(*Transport).dialConn";
	const uint64_t connection = go_type_made_by(reader.image, reader.table, dial, "closech");
	const uint64_t waiter = target_of(&reader, g, "waiting");
	const uint64_t channel = go_type_made_by(reader.image, reader.table, "runtime.makechan", "recvq");

	settings->connection_closed = offset_of(&reader, connection, "closech");
	settings->channel_receivers = offset_of(&reader, channel, "recvq");
	settings->waiter_next = offset_of(&reader, waiter, "next");
	if (reader.missed)
		return;
	settings->dial = range_of(&reader, dial);
	settings->read_loop = range_of(&reader, "net/http.(*persistConn).readLoop");
	settings->write_loop = range_of(&reader, "net/http.(*persistConn).writeLoop");
}

static bool read_settings(struct reader *reader, struct go_settings *settings)
{
	const uint64_t g = go_type_made_by(reader->image, reader->table, "runtime.malg", "goid");
	const uint64_t p = go_type_made_by(reader->image, reader->table, "runtime.procresize", "goidcache");
	const uint64_t m = target_of(reader, g, "m");

	reader->shift = optional_offset(reader, g, "stackguard0") == 2 * G_STACK_GUARD_AT;
	*settings = (struct go_settings){
		.g_id = offset_of(reader, g, "goid"),
		.g_status = offset_of(reader, g, "atomicstatus"),
		.g_reason = offset_of(reader, g, "waitreason"),
		.g_frame = G_PARKED_AT + offset_of(reader, type_of(reader, g, "sched"), "bp"),
		.g_switches = offset_of(reader, g, "trackingSeq"),
		.g_creator = offset_of(reader, g, "gopc"),
		.g_parent = optional_offset(reader, g, "parentGoid"),
		.m_current = offset_of(reader, m, "curg"),
		.m_processor = offset_of(reader, m, "p"),
		.m_vdso_sp = offset_of(reader, m, "vdsoSP"),
		.m_old_processor = offset_of(reader, m, "oldp"),
		.p_ids = offset_of(reader, p, "goidcache"),
		.mutex_wait = range_of(reader, "sync.runtime_SemacquireMutex"),
		.collector_start = range_of(reader, "runtime.gcBgMarkStartWorkers"),
	};
	reader->missed |= offset_of(reader, p, "goidcacheend") != settings->p_ids + offsetof(struct go_ids, end);
	reader->missed |= MAX(MAX(settings->g_id, settings->g_creator),
			      MAX(settings->g_parent, settings->g_switches)) >= GO_COPY_BYTES ||
			  MAX(settings->g_status, settings->g_reason) >= GO_COPY_BYTES;
	if (reader->missed || offset_of(reader, g, "m") != G_THREAD_AT || offset_of(reader, g, "sched") != G_PARKED_AT)
		return false;
	read_pool(*reader, g, settings);
	return true;
}

/* By the text that Go's tracebacks have for it. */
static enum go_wait wait_called(const char *text)
{
	static const struct {
		const char *pattern;
		enum go_wait wait;
	} waits[] = {
		{"sleep", GO_WAIT_SLEEP},
		{"IO wait", GO_WAIT_NETWORK},
		{"chan *", GO_WAIT_CHANNEL},
		{"select*", GO_WAIT_SELECT},
		{"sync.Cond.*", GO_WAIT_CONDITION},
		{"sync.WaitGroup.*", GO_WAIT_GROUP},
		{"semacquire", GO_WAIT_SEMAPHORE},
		{"sync.*Mutex.*", GO_WAIT_MUTEX},
		{"*GC *", GO_WAIT_GARBAGE_COLLECTION},
		{"garbage collection*", GO_WAIT_GARBAGE_COLLECTION},
		{"preempted", GO_WAIT_RUNNABLE},
	};

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (fnmatch(waits[i].pattern, text, 0) == 0)
			return waits[i].wait;
	return GO_WAIT_OTHER;
}

/* Reads an array of strings at `address`, of which only the first is empty. Returns whether they are the reasons. */
static bool read_waits_at(const struct image *image, uint64_t address, uint8_t waits[GO_REASONS])
{
	struct go_range string;

	memset(waits, GO_WAIT_OTHER, GO_REASONS);
	for (size_t i = 0; i < GO_REASONS; i++) {
		char text[REASON_SIZE] = "";

		if (image_read(image, address + i * sizeof string, &string, sizeof string) != sizeof string ||
		    string.size >= sizeof text || !string.size != !i ||
		    image_read(image, string.start, text, string.size) != string.size)
			break;
		waits[i] = wait_called(text);
	}
	return memchr(waits, GO_WAIT_SLEEP, GO_REASONS) && memchr(waits, GO_WAIT_NETWORK, GO_REASONS);
}

static void read_waits(const struct reader *reader, uint8_t waits[GO_REASONS])
{
	static const char *const printers[] = {"runtime.goroutineheader", "runtime.waitReason.String"};
	struct go_function function;

	for (size_t i = 0; i < ARRAY_SIZE(printers); i++) {
		go_table_find(reader->table, printers[i], &function);
		const struct go_references references = go_code_references(reader->image, &function);

		for (size_t k = 0; k < references.count; k++)
			if (read_waits_at(reader->image, references.items[k], waits))
				return;
	}
	memset(waits, GO_WAIT_OTHER, GO_REASONS);
}

static bool has_address(const struct go_references *references, uint64_t address)
{
	for (size_t i = 0; i < references->count; i++)
		if (references->items[i] == address)
			return true;
	return false;
}

/* The function that appends to the slice loads all its three words. */
static uint64_t find_goroutines(const struct reader *reader)
{
	struct go_function function;

	go_table_find(reader->table, "runtime.allgadd", &function);
	const struct go_references loads = go_code_loads(reader->image, &function);

	for (size_t i = 0; i < loads.count; i++)
		if (has_address(&loads, loads.items[i] + 8) && has_address(&loads, loads.items[i] + 16))
			return loads.items[i];
	return 0;
}

static bool collects_garbage(const char *name)
{
	static const char *const names[] = {
		"GC",	   "gcBgMarkWorker", "gcAssistAlloc", "gcStart",  "gcMarkDone", "gcDrain",
		"gcstopm", "bgsweep",	     "bgscavenge",    "sweepone", "wbBufFlush", "(*sweepLocked).sweep",
	};
	static const char package[] = "runtime.";

	if (strncmp(name, package, strlen(package)) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name + strlen(package), names[i]))
			return true;
	return false;
}

static void read_collector(const struct go_table *table, struct go_program *program)
{
	struct go_function function;

	for (size_t i = 0; i < go_table_count(table) && program->collector.count < MOST_COLLECTOR_FUNCTIONS; i++)
		if (go_table_function(table, i, &function) && collects_garbage(function.name))
			*vec_add(&program->collector) = (struct go_range){function.address, function.size};
}

/* From Go 1.18 the version follows the header of the build information, behind its length. */
static void read_version(struct image *image, struct go_program *program)
{
	const struct image_section info = image_section(image, ".go.buildinfo");
	char text[sizeof program->version] = "";

	if (info.bytes && info.size > BUILD_INFO_VERSION_AT + 1) {
		size_t length = info.bytes[BUILD_INFO_VERSION_AT];

		if (length < info.size - BUILD_INFO_VERSION_AT)
			memcpy(text, info.bytes + BUILD_INFO_VERSION_AT + 1,
			       length < sizeof text ? length : sizeof text - 1);
	}
	text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789.-")] = '\0';
	snprintf(program->version, sizeof program->version, "%s", strncmp(text, "go", 2) == 0 ? text : "go");
}

struct go_program *go_program_read(struct image *image)
{
	if (!image_is_go(image) && !image_has_section(image, ".gopclntab"))
		return NULL;

	struct go_program *program = xcalloc(1, sizeof *program);
	AUTO(go_table) table = go_table_open(image);
	struct reader reader = {.image = image, .table = table};
	struct go_function function;

	read_version(image, program);
	if (!table)
		return program;
	if (go_table_find(table, "runtime.stackcheck", &function))
		program->slot = go_code_thread_slot(image, &function);
	program->is_known =
		(program->slot.offset || program->slot.offset_at) && read_settings(&reader, &program->settings);
	read_waits(&reader, program->settings.waits);
	program->goroutines_at = find_goroutines(&reader);
	read_collector(table, program);
	return program;
}

void go_program_free(struct go_program *program)
{
	if (program)
		free(program->collector.items);
	free(program);
}
