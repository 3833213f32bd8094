/* RC beyond single entries: where threads blocked, and the ledger that accounts for all their CPU time. */
#include "formats/base/clock.h"
#include "postproc/analyses/columns.h"
#include "postproc/analyses/profile.h"

enum wait_place {
	WAIT_IN_ENTRY,
	WAIT_SHARED,
	WAIT_BETWEEN,
	WAIT_IN_LIFE,
};

static const char *const place_names[] = {"in entries", "shared", "between entries", "in processes"};

/* Its tally counts waits, and weighs the nanoseconds blocked. */
struct waits {
	struct tally tally;
	uint64_t records, longest_ns;
};

/* Its tally weighs the kernel's count. */
struct ledger {
	struct tally tally;
	uint64_t kernel_ns, entries_ns, shared_ns, between_ns, rested_ns;
};

struct accounts {
	struct map waits;   /* by place, macro and stack */
	struct map ledgers; /* by host and program */
};

static void add_waits(struct map *map, struct tally_key key, const struct waits *amount)
{
	struct waits *waits = tally_add(map, key, sizeof *waits, amount->tally);

	waits->records += amount->records;
	waits->longest_ns = amount->longest_ns > waits->longest_ns ? amount->longest_ns : waits->longest_ns;
}

static enum wait_place place_of(const struct event *event)
{
	if (event->record->wait.shared)
		return WAIT_SHARED;
	if (!event->record->wait.entry)
		return WAIT_BETWEEN;
	return is_transaction(event->context->cohort->kind) ? WAIT_IN_ENTRY : WAIT_IN_LIFE;
}

static void take_wait(struct accounts *accounts, const struct event *event)
{
	const struct record_wait *wait = &event->record->wait;
	const struct waits amount = {
		.tally = wait_tally(wait),
		.records = 1,
		.longest_ns = wait->blocked_ns,
	};

	add_waits(&accounts->waits, KEY(KEY_NUMBER(place_of(event)), event->macro, event->stack), &amount);
}

static void take_ledger(struct accounts *accounts, const struct event *event)
{
	const struct record_ledger *record = &event->record->ledger;
	const struct cohort *cohort = event->context->cohort;
	struct ledger *ledger = tally_add(&accounts->ledgers, KEY(cohort->host, cohort->program), sizeof *ledger,
					  (struct tally){.weight = (double)record->kernel_cpu_ns});

	ledger->kernel_ns += record->kernel_cpu_ns;
	ledger->entries_ns += record->entries_cpu_ns;
	ledger->shared_ns += record->shared_cpu_ns;
	ledger->between_ns += record->between_cpu_ns;
	ledger->rested_ns += record->rested_cpu_ns;
}

static void take_event(void *state, const struct event *event)
{
	if (event->record->type == RECORD_WAIT)
		take_wait(state, event);
	else
		take_ledger(state, event);
}

static void close_accounts(void *state)
{
	struct accounts *accounts = state;

	map_clear(&accounts->waits);
	map_clear(&accounts->ledgers);
}

static const struct column wait_columns[] = {
	{"place", "", COLUMN_GROUP},
	{"macro", "MACRO", 0},
	CALL_SITE_COLUMNS(NULL, "SOURCE"),
	{"count", "WAITS", COLUMN_TOTAL},
	{"blocked_ns", "BLOCKED", COLUMN_TOTAL},
	{"percent", "PERCENT", COLUMN_TOTAL},
	{"max_ns", "LONGEST", 0},
	{"estimated", NULL, 0},
};

static void wait_rows(void *state, struct rows *out)
{
	const struct accounts *accounts = state;

	for (enum wait_place place = 0; place < ARRAY_SIZE(place_names); place++) {
		AUTO_MAP sites = {0};
		double total = 0;

		map_for_each (struct waits, waits, &accounts->waits) {
			const struct stack *stack = tally_part(waits, 2);

			if (tally_part(waits, 0) != KEY_NUMBER(place))
				continue;
			add_waits(&sites, KEY(tally_part(waits, 1), stack->call_site), waits);
			total += waits->tally.weight;
		}

		AUTO_FREE void **ranked = tally_ranked(&sites);
		ranked_for_each (struct waits, waits, ranked) {
			const struct frame *site = tally_part(waits, 1);
			bool estimated = waits->records != waits->tally.count;

			ROW(out, cell_text(place_names[place]), cell_text(tally_part(waits, 0)), CALL_SITE_CELLS(site),
			    cell_estimate(cell_count(waits->tally.count), estimated),
			    cell_estimate(cell_signed_ns(waits->tally.weight), estimated),
			    cell_percent(waits->tally.weight, total), cell_ns(waits->longest_ns), cell_flag(estimated));
		}
	}
}

static const struct column stack_columns[] = {
	{"count", "WAITS", COLUMN_TOTAL},
	{"blocked_us", "BLOCKED US", COLUMN_TOTAL | COLUMN_WEIGHT},
	{"stack", "STACK", COLUMN_STACK | COLUMN_PROSE},
};

static void stack_rows(void *state, struct rows *out)
{
	const struct accounts *accounts = state;
	AUTO_MAP stacks = {0};

	map_for_each (struct waits, waits, &accounts->waits) {
		enum wait_place place = (uintptr_t)tally_part(waits, 0);
		AUTO_FREE char *folded = stack_fold(tally_part(waits, 2));
		AUTO_FREE char *rooted = xasprintf("[%s];%s", place_names[place], folded);

		tally_add_text(&stacks, place == WAIT_IN_ENTRY ? folded : rooted, waits->tally);
	}

	AUTO_FREE void **ranked = tally_ranked(&stacks);
	ranked_for_each (struct tally, tally, ranked)
		ROW(out, cell_count(tally->count), cell_rounded(tally->weight / 1000), cell_text(map_key(tally)));
}

static const struct column ledger_columns[] = {
	{"host", "HOST", COLUMN_COMMON},
	{"program", "PROGRAM", 0},
	{"kernel_cpu_ns", "KERNEL'S COUNT", COLUMN_TOTAL},
	{"entries_cpu_ns", "IN ENTRIES", COLUMN_TOTAL},
	{"shared_cpu_ns", "SHARED", COLUMN_TOTAL},
	{"between_cpu_ns", "BETWEEN", COLUMN_TOTAL},
	{"rested_cpu_ns", "HOOKS AT REST", COLUMN_TOTAL | COLUMN_SPARSE},
	{"gap_ns", "GAP", COLUMN_TOTAL},
	{"entries_percent", "ENTRIES%", 0},
	{"gap_percent", "GAP%", 0},
};

static void ledger_rows(void *state, struct rows *out)
{
	AUTO_FREE void **ranked = tally_ranked(&((const struct accounts *)state)->ledgers);

	ranked_for_each (struct ledger, ledger, ranked) {
		double gap = (double)(int64_t)(ledger->kernel_ns - ledger->entries_ns - ledger->shared_ns -
					       ledger->between_ns - ledger->rested_ns);
		uint64_t followed_ns = ledger->kernel_ns - ledger->rested_ns;

		ROW(out, cell_text(tally_part(ledger, 0)), cell_text(tally_part(ledger, 1)), cell_ns(ledger->kernel_ns),
		    cell_ns(ledger->entries_ns), cell_ns(ledger->shared_ns), cell_ns(ledger->between_ns),
		    cell_ns(ledger->rested_ns), cell_signed_ns(gap), cell_percent(ledger->entries_ns, followed_ns),
		    cell_percent(gap, ledger->kernel_ns));
		if (fabs(gap) > 10 * NS_PER_MS && fabs(gap) > 0.05 * (double)ledger->kernel_ns)
			rows_remark(out,
				    "The CPU time of %s does not add up to the kernel's count, so its entries' may be "
				    "too %s.",
				    (const char *)tally_part(ledger, 1) ?: "an unknown program",
				    gap > 0 ? "low" : "high");
		if (ledger->entries_ns && ledger->between_ns > 100 * NS_PER_MS &&
		    ledger->between_ns > followed_ns / 3 * 2)
			rows_remark(
				out,
				"Most of the CPU time of %s is between entries. If that is work for requests, which "
				"a busy pool or a timer took up unseen, markers from txprof.h can place it.",
				(const char *)tally_part(ledger, 1) ?: "an unknown program");
	}
}

static const struct table tables[] = {
	{
		.name = "rc.waits",
		.title = "RC: WHERE THREADS BLOCK",
		TABLE_COLUMNS(wait_columns),
		.brief_rows = 5,
		.rows = wait_rows,
	},
	{.name = "rc.stacks", .title = "RC: BLOCKED STACKS", TABLE_COLUMNS(stack_columns), .rows = stack_rows},
	{
		.name = "rc.ledger",
		.title = "RC: CPU LEDGER",
		.legend = "CPU time in entries, in work that several shared, and between them adds up to the "
			  "kernel's own count, but for the GAP.",
		TABLE_COLUMNS(ledger_columns),
		.brief_rows = 6,
		.rows = ledger_rows,
	},
};

const struct analysis rc_waits_report = {
	.collected_by = "rc",
	.state_size = sizeof(struct accounts),
	.close = close_accounts,
	.listener = {.records = RECORD_BIT(RECORD_WAIT) | RECORD_BIT(RECORD_LEDGER), .event = take_event},
	ANALYSIS_TABLES(tables),
};
