/*
 * libbpf's reader gives each event's room back at once. The hooks read that position for every event, so on a busy
 * server its line of the cache would go to and fro between two CPUs, and stall both. This gives room back in steps.
 */
#include "collectors/loader/ring.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>

#define LONGEST_STEP_BYTES 16384
#define FEWEST_STEPS 64 /* in a whole ring */
#define CACHE_LINE_BYTES 64
#define PREFETCH_DISTANCE 1536

int ring_open(struct ring *ring, int fd, size_t size)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	void *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (consumed == MAP_FAILED)
		return -errno;
	void *produced = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, (off_t)page);

	if (produced == MAP_FAILED) {
		const int result = -errno;

		munmap(consumed, page);
		return result;
	}
	*ring = (struct ring){consumed, produced, (const uint8_t *)produced + page, size};
	return 0;
}

/* Hands over the events that begin in the next `length` bytes, up to one that is still being written. */
static size_t take_step(const uint8_t *first, size_t length, event_handler *handle, void *context)
{
	const uint8_t *at = first, *fetched = first;

	while (at < first + length) {
		const uint32_t head = __atomic_load_n((const uint32_t *)at, __ATOMIC_ACQUIRE);
		const struct event *event = (const struct event *)(at + BPF_RINGBUF_HDR_SZ);

		if (RARELY(head & BPF_RINGBUF_BUSY_BIT))
			break;
		at += roundup(BPF_RINGBUF_HDR_SZ + (head & ~BPF_RINGBUF_DISCARD_BIT), sizeof(uint64_t));
		/* Another CPU wrote what comes next. The rest of a long event is seldom read. */
		for (fetched = MAX(fetched, at); fetched < at + PREFETCH_DISTANCE; fetched += CACHE_LINE_BYTES)
			__builtin_prefetch(fetched);
		if (USUALLY(!(head & BPF_RINGBUF_DISCARD_BIT)))
			handle(context, event);
	}
	return at - first;
}

bool ring_drain(const struct ring *ring, event_handler *handle, void *context, uint64_t deadline)
{
	const size_t step = MIN(LONGEST_STEP_BYTES, ring->size / FEWEST_STEPS);
	uint64_t consumed = *ring->consumed, produced = consumed;

	do {
		if (consumed == produced)
			produced = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);

		const size_t taken = take_step(ring->bytes + (consumed & (ring->size - 1)),
					       MIN(produced - consumed, step), handle, context);

		if (!taken)
			return true;
		__atomic_store_n(ring->consumed, consumed += taken, __ATOMIC_RELEASE);
	} while (monotonic_ns() <= deadline);
	return consumed == __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
}

void ring_close(struct ring *ring)
{
	const size_t page = sysconf(_SC_PAGESIZE);

	if (!ring->size)
		return;
	munmap(ring->consumed, page);
	munmap((void *)ring->produced, page + 2 * ring->size);
	*ring = (struct ring){0};
}
