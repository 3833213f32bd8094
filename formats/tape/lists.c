/* Writes columns of lists, and reads them back. */
#include "formats/tape/lists.h"

#include <string.h>
#include <sys/param.h>

static uint8_t *put_varints(uint8_t *out, struct lists lists)
{
	for (size_t i = 0; i < lists.count; i++) {
		out = varint_put(out, lists.lengths[i]);
		for (size_t item = 0; item < lists.lengths[i]; item++)
			out = varint_put(out, *lists.items++);
	}
	return out;
}

static size_t common_divisor(size_t a, size_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

/* Most lists are of tuples, such as a turn's three numbers. With a lane for each member, like numbers lie together. */
static uint8_t *put_lanes(uint8_t *out, struct lists lists, uint64_t *lane)
{
	size_t total = 0, tuple = 0, lanes = MOST_LANES;
	uint64_t short_lengths = 0; /* a bit for each that occurs */

	for (size_t i = 0; i < lists.count; i++) {
		total += lists.lengths[i];
		if (lists.lengths[i] < 64)
			short_lengths |= UINT64_C(1) << lists.lengths[i];
		else
			tuple = common_divisor(lists.lengths[i], tuple);
	}
	for (; short_lengths; short_lengths &= short_lengths - 1)
		tuple = common_divisor(__builtin_ctzll(short_lengths), tuple);
	while (tuple % lanes)
		lanes--;
	out = numbers_put(out, (struct numbers){lists.lengths, lists.count, NULL}, true);
	out = varint_put(out, total ? lanes : 0);
	for (size_t first = 0; total && first < lanes; first++) {
#pragma GCC unroll 8
		for (size_t i = 0; i < total / lanes; i++)
			lane[i] = lists.items[i * lanes + first];
		out = numbers_put(out, (struct numbers){lane, total / lanes, NULL}, true);
	}
	return out;
}

uint8_t *lists_put(uint8_t *out, struct lists lists, uint64_t *lane)
{
	if (lane)
		return column_close(out, CODING_LANES, put_lanes(out + COLUMN_HEAD_ROOM, lists, lane));
	return column_close(out, CODING_LIST, put_varints(out + COLUMN_HEAD_ROOM, lists));
}

/* Adds a list whose items are still to be read. */
static inline bool add_list(struct list_store *store, uint64_t length)
{
	if (length > TAPE_LIST_MAX || length > BLOCK_ITEMS_MAX - store->item_count)
		return false;
	store->lists[store->count++] = (struct tape_list){store->items + store->item_count, length};
	store->item_count += length;
	return true;
}

static bool get_varints(struct list_store *store, struct cursor bytes, size_t count)
{
	while (count--) {
		size_t item = store->item_count;

		if (!add_list(store, varint_get(&bytes)))
			return false;
		while (item < store->item_count)
			store->items[item++] = varint_get(&bytes);
	}
	return cursor_is_spent(bytes);
}

static bool get_lengths(struct list_store *store, struct coded_column column, size_t count)
{
	uint64_t lengths[RUN_LENGTH];

	if (!numbers_are_sound(column, count, false))
		return false;
	for (size_t done = 0; done < count; done += RUN_LENGTH) {
		struct strided run = {lengths, MIN(count - done, RUN_LENGTH), 1};

		numbers_get(&column, run);
		for (size_t i = 0; i < run.count; i++)
			if (!add_list(store, lengths[i]))
				return false;
	}
	return true;
}

static bool get_lane(struct coded_column column, struct strided out)
{
	if (!numbers_are_sound(column, out.count, false))
		return false;
	for (size_t done = 0; done < out.count; done += RUN_LENGTH)
		numbers_get(&column, (struct strided){out.first + done * out.stride, MIN(out.count - done, RUN_LENGTH),
						      out.stride});
	return true;
}

static bool get_lanes(struct list_store *store, struct cursor bytes, size_t count)
{
	size_t first = store->item_count;

	if (!get_lengths(store, column_take(&bytes), count))
		return false;

	uint64_t total = store->item_count - first, lanes = varint_get(&bytes);
	if (lanes > total || (total && (!lanes || total % lanes)))
		return false;
	for (size_t lane = 0; lane < lanes; lane++)
		if (!get_lane(column_take(&bytes), (struct strided){store->items + first + lane, total / lanes, lanes}))
			return false;
	return cursor_is_spent(bytes);
}

const struct tape_list *lists_get(struct list_store *store, struct coded_column column, size_t count)
{
	const struct tape_list *first = store->lists + store->count;

	if (count > BLOCK_ITEMS_MAX - store->count)
		return NULL;
	if (column.coding == CODING_LIST)
		return get_varints(store, column.bytes, count) ? first : NULL;
	return column.coding == CODING_LANES && get_lanes(store, column.bytes, count) ? first : NULL;
}
