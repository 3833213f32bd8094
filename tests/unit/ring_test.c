/* Reads a ring that the test fills as the kernel would. */
#include "collectors/loader/ring.h"
#include "formats/base/memory.h"
#include "tests/unit/unit.h"

#include <linux/bpf.h>
#include <sys/param.h>

#define RING_BYTES 16384
#define NO_DEADLINE UINT64_MAX

static struct {
	uint64_t consumed, produced;
	uint8_t bytes[2 * RING_BYTES];
} memory;

static const struct ring ring = {&memory.consumed, &memory.produced, memory.bytes, RING_BYTES};

/* The events are numbered by their times. */
struct reader {
	uint64_t next;
	uint64_t most_held; /* bytes that had been read, and whose room had not been given back */
};

static void write_at(uint64_t position, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const size_t at = (position + i) % RING_BYTES;

		memory.bytes[at] = memory.bytes[at + RING_BYTES] = ((const uint8_t *)bytes)[i];
	}
}

/* Returns its position, which the event also has as its `entry`. */
static uint64_t produce(uint64_t number, uint32_t size, uint32_t bits)
{
	const uint64_t position = memory.produced;

	write_at(position, &(uint32_t){size | bits}, sizeof size);
	write_at(position + BPF_RINGBUF_HDR_SZ, &(struct event){.time = number, .entry = position},
		 sizeof(struct event));
	memory.produced += roundup(BPF_RINGBUF_HDR_SZ + size, sizeof(uint64_t));
	return position;
}

static void take(void *context, const struct event *event)
{
	struct reader *reader = context;

	CU_ASSERT_EQUAL(event->time, reader->next++);
	CU_ASSERT(memory.consumed <= event->entry);
	reader->most_held = MAX(reader->most_held, event->entry - memory.consumed);
}

TEST(events_of_any_size_come_in_order_as_the_ring_wraps_around_and_their_room_is_given_back)
{
	struct reader reader = {0};
	uint64_t number = 0;

	memory.consumed = memory.produced = 0;
	for (int pass = 0; pass < 20; pass++) {
		for (; memory.produced - memory.consumed < RING_BYTES - 1000; number++)
			produce(number, sizeof(struct event) + number * 37 % 601, 0);
		CU_ASSERT(ring_drain(&ring, take, &reader, NO_DEADLINE));
		CU_ASSERT(reader.next == number && memory.consumed == memory.produced);
	}
	CU_ASSERT(reader.most_held <= RING_BYTES / 64);
}

TEST(a_discarded_event_is_passed_over_and_one_that_is_being_written_holds_up_the_rest)
{
	struct reader reader = {0};

	memory.consumed = memory.produced = RING_BYTES - 64;
	produce(0, sizeof(struct event), 0);
	produce(99, 1001, BPF_RINGBUF_DISCARD_BIT);

	const uint64_t busy = produce(1, sizeof(struct event), BPF_RINGBUF_BUSY_BIT);

	produce(2, sizeof(struct event), 0);
	CU_ASSERT(ring_drain(&ring, take, &reader, NO_DEADLINE));
	CU_ASSERT(reader.next == 1 && memory.consumed == busy);
	write_at(busy, &(uint32_t){sizeof(struct event)}, sizeof(uint32_t));
	CU_ASSERT(ring_drain(&ring, take, &reader, NO_DEADLINE));
	CU_ASSERT(reader.next == 3 && memory.consumed == memory.produced);
}

TEST(a_pass_that_is_out_of_time_takes_some_and_says_that_it_left_the_others)
{
	struct reader reader = {0};
	unsigned passes = 1;

	memory.consumed = memory.produced = 0;
	for (uint64_t number = 0; number < 100; number++)
		produce(number, sizeof(struct event), 0);
	while (passes < 1000 && !ring_drain(&ring, take, &reader, 0))
		passes++;
	CU_ASSERT(reader.next == 100 && passes > 1 && passes < 100);
}
