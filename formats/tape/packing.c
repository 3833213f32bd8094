/* Packs and unpacks runs. No branch depends on a single number, which is what makes this faster than varints. */
#include "formats/tape/packing.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

/* A run's first byte is its width in bits, plus this if it holds differences. */
#define RUN_OF_DIFFERENCES 0x80

/* A wider number might not fit one word together with the bits before it in its first byte, so it takes all 64. */
#define WIDEST_PACKED 56

/* Trying both forms of a run costs as much as writing it, and a column seldom changes its nature. */
#define RUNS_PER_CHOICE 16

struct range {
	int64_t least, most;
};

static inline struct range range_with(struct range range, uint64_t number)
{
	return (struct range){MIN(range.least, (int64_t)number), MAX(range.most, (int64_t)number)};
}

static unsigned range_width(struct range range)
{
	uint64_t spread = (uint64_t)range.most - (uint64_t)range.least;
	unsigned width = spread ? 64 - __builtin_clzll(spread) : 0;

	return width <= WIDEST_PACKED ? width : 64;
}

static size_t bytes_for(size_t count, unsigned width)
{
	return (count * width + 7) / 8;
}

/* Inlined with a constant `per_word`, which divides `count`. */
static inline uint8_t *put_bits(uint8_t *out, const uint64_t *numbers, size_t count, uint64_t base, unsigned width,
				unsigned per_word)
{
	uint64_t word = 0;
	unsigned held = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i += per_word) {
		uint64_t bits = 0;

#pragma GCC unroll 4
		for (unsigned left = per_word; left--;)
			bits = bits << width | (numbers[i + left] - base);
		word |= bits << held;
		memcpy(out, &(uint64_t){htole64(word)}, sizeof word);
		held += width * per_word;
		out += held / 8;
		word >>= held & ~7U;
		held %= 8;
	}
	return out + (held > 0);
}

static uint8_t *put_run(uint8_t *out, const uint64_t *numbers, size_t count, uint64_t base, unsigned width)
{
	if (width > WIDEST_PACKED) {
		for (size_t i = 0; i < count; i++)
			out = mempcpy(out, &(uint64_t){htole64(numbers[i] - base)}, sizeof *numbers);
		return out;
	}
	if (count == RUN_LENGTH && 4 * width <= WIDEST_PACKED)
		return width ? put_bits(out, numbers, count, base, width, 4) : out;
	if (count == RUN_LENGTH && 2 * width <= WIDEST_PACKED)
		return put_bits(out, numbers, count, base, width, 2);
	return put_bits(out, numbers, count, base, width, 1);
}

static inline struct range range_of(const uint64_t *numbers, size_t count)
{
	struct range range = {INT64_MAX, INT64_MIN};

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		range = range_with(range, numbers[i]);
	return range;
}

static inline void subtract(uint64_t *restrict differences, uint64_t previous, const uint64_t *restrict numbers,
			    size_t count)
{
	differences[0] = numbers[0] - previous;
#pragma GCC unroll 8
	for (size_t i = 1; i < count; i++)
		differences[i] = numbers[i] - numbers[i - 1];
}

/* `*differ` says whether the run holds differences. With `chooses`, it is first set to whichever is the narrower. */
static inline uint8_t *pack_run(uint8_t *out, uint64_t previous, const uint64_t *numbers, size_t count, bool chooses,
				bool *differ)
{
	uint64_t differences[RUN_LENGTH];

	if (chooses || *differ)
		subtract(differences, previous, numbers, count);
	if (chooses)
		*differ = range_width(range_of(differences, count)) < range_width(range_of(numbers, count));
	numbers = *differ ? differences : numbers;

	const struct range range = range_of(numbers, count);

	*out++ = (uint8_t)(range_width(range) + (*differ ? RUN_OF_DIFFERENCES : 0));
	out = varint_put(out, zigzag(range.least));
	return put_run(out, numbers, count, range.least, range_width(range));
}

__attribute__((flatten)) uint8_t *pack_numbers(uint8_t *out, const uint64_t *numbers, size_t count)
{
	bool differ = false;
	size_t done = 0;

	/* The first run's first difference is from 0, so it is the second that chooses. */
	for (size_t run = 0; count - done >= RUN_LENGTH; run++, done += RUN_LENGTH)
		out = pack_run(out, done ? numbers[done - 1] : 0, numbers + done, RUN_LENGTH,
			       run % RUNS_PER_CHOICE == 1, &differ);
	if (done < count)
		out = pack_run(out, done ? numbers[done - 1] : 0, numbers + done, count - done, true, &differ);
	return out;
}

bool packed_is_sound(struct cursor bytes, size_t count)
{
	for (size_t done = 0; done < count; done += RUN_LENGTH) {
		if (bytes.at == bytes.end)
			return false;

		unsigned width = *bytes.at++ & ~RUN_OF_DIFFERENCES;
		if (width > WIDEST_PACKED && width != 64)
			return false;
		varint_get(&bytes);
		cursor_take(&bytes, bytes_for(MIN(count - done, RUN_LENGTH), width));
	}
	return cursor_is_spent(bytes);
}

static inline uint64_t bits_at(const uint8_t *bits, size_t place)
{
	uint64_t word;

	memcpy(&word, bits + place / 8, sizeof word);
	return le64toh(word) >> place % 8;
}

struct run {
	const uint8_t *bits;
	unsigned width;
	uint64_t base, previous;
};

/* Inlined with constant `differences` and `per_word`, which gives each case a loop of its own. */
static inline void get_bits(struct run run, struct strided out, bool differences, unsigned per_word)
{
	uint64_t mask = run.width < 64 ? (UINT64_C(1) << run.width) - 1 : UINT64_MAX, *at = out.first;

	for (size_t i = 0; i < out.count; i += per_word) {
		uint64_t word = bits_at(run.bits, i * run.width);

#pragma GCC unroll 4
		for (unsigned taken = 0; taken < per_word; taken++, at += out.stride) {
			word >>= taken ? run.width : 0;
			*at = run.previous = run.base + (word & mask) + (differences ? run.previous : 0);
		}
	}
}

static inline void get_run(struct run run, struct strided out, bool differences)
{
	if (out.count == RUN_LENGTH && 4 * run.width <= WIDEST_PACKED)
		get_bits(run, out, differences, 4);
	else if (out.count == RUN_LENGTH && 2 * run.width <= WIDEST_PACKED)
		get_bits(run, out, differences, 2);
	else
		get_bits(run, out, differences, 1);
}

__attribute__((flatten)) void unpack_run(struct cursor *bytes, uint64_t previous, struct strided out)
{
	unsigned head = *bytes->at++;
	struct run run = {
		.width = head & ~RUN_OF_DIFFERENCES, .base = unzigzag(varint_get(bytes)), .previous = previous};

	run.bits = bytes->at;
	bytes->at += bytes_for(out.count, run.width);
	if (head & RUN_OF_DIFFERENCES)
		get_run(run, out, true);
	else
		get_run(run, out, false);
}
