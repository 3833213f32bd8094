/*
 * tiers_tape PATH: writes the tape of a proxy, a shop behind it and a database behind that, with round figures.
 * Of 1,000 purchases, each hundredth waits 40 ms for a row that a restocking holds while it sleeps.
 */
#include "tests/system/workloads/made_tape.h"

#define US NS_PER_US
#define HELD (40 * NS_PER_MS)

enum {
	PROXY = 1,
	SHOP,
	DATABASE,
	RESTOCKER,
};

static struct tape_writer *tape;
static uint32_t module;

static uint32_t stack_of(const char *function, uint64_t line)
{
	const struct record_name name = {.function = tape_string(tape, function),
					 .file = tape_string(tape, "shop.c"),
					 .line = line,
					 .displacement = 0x1000 + line};

	return DEFINE(tape, STACK, stack, .frame = made_frame(tape, module, name));
}

static void write_request(uint32_t context, uint64_t entry, uint64_t time, uint64_t cpu_ns, uint64_t blocked_ns)
{
	WRITE(tape, ENTRY, entry, .time = time, .context = context, .entry = entry, .tid = entry % 10, .weight = 1,
	      .elapsed_ns = cpu_ns + blocked_ns, .cpu_ns = cpu_ns, .blocked_ns = blocked_ns, .link = entry, NO_EXIT);
}

/* A request that does nothing but call `callee`, which is an entry, or else no request that the tape holds. */
static void write_caller(uint32_t context, uint64_t entry, uint64_t time, const char *address, uint64_t callee,
			 uint64_t call_ns)
{
	WRITE(tape, CALL, call, .time = time + 50 * US, .context = context, .entry = entry, .tid = entry % 10,
	      .address = tape_string(tape, address), .link = callee, .elapsed_ns = call_ns, .entry_weight = 1);
	write_request(context, entry, time, 100 * US, call_ns);
}

static void write_held_row(uint32_t update, uint32_t restock, uint64_t first, uint64_t time)
{
	WRITE(tape, WAIT, wait, .time = time, .context = restock, .entry = first + RESTOCKER, .tid = RESTOCKER,
	      .macro = tape_string(tape, "clock_nanosleep"), .stack = stack_of("call_supplier", 58), .elapsed_ns = HELD,
	      .blocked_ns = HELD, .weight = 1, .waker = WAKER_TIMER);
	write_request(restock, first + RESTOCKER, time - 10 * US, 20 * US, HELD);
	WRITE(tape, WAIT, wait, .time = time, .context = update, .entry = first + DATABASE, .tid = DATABASE,
	      .macro = tape_string(tape, "futex"), .stack = stack_of("lock_row", 31), .elapsed_ns = HELD,
	      .blocked_ns = HELD, .weight = 1, .waker = WAKER_THREAD, .waker_tid = RESTOCKER,
	      .waker_entry = first + RESTOCKER);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return STATUS_USAGE;
	tape = made_tape_begin(argv[1], "tiers", "rc");
	module = DEFINE(tape, MODULE, module, .name = "database", .path = "/usr/bin/database", .build_id = "0123abcd");

	const uint32_t proxy = made_context(tape, "proxy", "GET /buy"), shop = made_context(tape, "shop", "GET /buy");
	const uint32_t update = made_context(tape, "database", "UPDATE");
	const uint32_t restock = made_context(tape, "database", "CALL restock");
	const uint32_t rates = made_context(tape, "shop", "GET /rates");

	for (uint64_t i = 0; i < 1000; i++) {
		const uint64_t time = TAPE_START + i * 50 * NS_PER_MS, first = 10 * (i + 1);
		const uint64_t held_ns = i % 100 == 50 ? HELD : 0;

		if (held_ns)
			write_held_row(update, restock, first, time + 150 * US);
		write_request(update, first + DATABASE, time + 100 * US, 100 * US, held_ns);
		write_caller(shop, first + SHOP, time + 50 * US, "127.0.0.1:5432", first + DATABASE,
			     100 * US + held_ns);
		write_caller(proxy, first + PROXY, time, "127.0.0.1:8000", first + SHOP, 200 * US + held_ns);
		if (i % 10 == 0)
			write_caller(rates, first + 5, time + NS_PER_MS, "192.0.2.7:443", first + 6, 300 * US);
	}
	return made_tape_end(tape, 50 * NS_PER_SECOND);
}
