/* Packs and unpacks runs. No branch depends on a single number, which is what makes this faster than varints. */
#include "formats/tape/packing.h"

#include "formats/base/memory.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

/* A run's first byte is its width in bits, plus this if it holds differences. */
#define RUN_OF_DIFFERENCES 0x80

/* A wider number might not fit one word together with the bits before it in its first byte, so it takes all 64. */
#define WIDEST_PACKED 56

/* The widest of which four, and two, leave a word's last bit free. Two pairs must also end on a whole byte. */
#define WIDEST_IN_FOURS 15
#define WIDEST_IN_PAIRS 30

/* Trying both forms of a run costs more than writing it, and a column seldom changes its nature. */
#define RUNS_PER_CHOICE 64

struct range {
	uint64_t base;
	unsigned width;
};

/* Wide numbers are given a few more bits, which makes them quicker to write. */
static unsigned width_of(uint64_t spread)
{
	unsigned width = spread ? 64 - __builtin_clzll(spread) : 0;

	return width <= WIDEST_IN_FOURS ? width : roundup(width, width <= WIDEST_IN_PAIRS ? 2 : 8);
}

static size_t bytes_for(size_t count, unsigned width)
{
	return (count * width + 7) / 8;
}

static void put_word(uint8_t *out, uint64_t word)
{
	memcpy(out, &(uint64_t){htole64(word)}, sizeof word);
}

static inline uint8_t *put_in_bytes(uint8_t *out, const uint64_t *numbers, size_t count, struct range range)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++, out += range.width / 8)
		put_word(out, numbers[i] - range.base);
	return out;
}

static uint8_t *put_one_by_one(uint8_t *out, const uint64_t *numbers, size_t count, struct range range)
{
	uint64_t word = 0;
	unsigned held = 0;

	for (size_t i = 0; i < count; i++) {
		word |= (numbers[i] - range.base) << held;
		put_word(out, word);
		held += range.width;
		out += held / 8;
		word >>= held & ~7U;
		held %= 8;
	}
	return out + (held > 0);
}

/* The numbers side by side, the first lowest. They are added, so that their bases can be taken off all at once. */
static inline uint64_t join(const uint64_t *numbers, unsigned count, unsigned width)
{
	uint64_t word = 0;

#pragma GCC unroll 4
	while (count--)
		word = (word << width) + numbers[count];
	return word;
}

/* Inlined with a constant `per_word`. Two words' numbers end on a whole byte, so no bits are carried to the next. */
static inline uint8_t *put_by_words(uint8_t *out, const uint64_t *numbers, struct range range, unsigned per_word)
{
	const uint64_t bases =
		join((uint64_t[]){range.base, range.base, range.base, range.base}, per_word, range.width);
	const uint64_t past_first = UINT64_C(1) << per_word * range.width;

#pragma GCC unroll 8
	for (size_t i = 0; i < RUN_LENGTH; i += 2 * per_word, out += 2 * per_word * range.width / 8) {
		const uint64_t first = join(numbers + i, per_word, range.width) - bases;
		const __uint128_t second =
			(__uint128_t)(join(numbers + i + per_word, per_word, range.width) - bases) * past_first;

		put_word(out, first | (uint64_t)second);
		put_word(out + sizeof first, (uint64_t)(second >> 64));
	}
	return out;
}

static inline uint8_t *put_run(uint8_t *out, const uint64_t *numbers, size_t count, struct range range)
{
	if (!range.width)
		return out;
	if (range.width > WIDEST_IN_PAIRS)
		return put_in_bytes(out, numbers, count, range);
	if (count < RUN_LENGTH)
		return put_one_by_one(out, numbers, count, range);
	return range.width <= WIDEST_IN_FOURS ? put_by_words(out, numbers, range, 4)
					      : put_by_words(out, numbers, range, 2);
}

static inline struct range range_of(const uint64_t *numbers, size_t count)
{
	int64_t least = INT64_MAX, most = INT64_MIN;

#pragma GCC unroll 16
	for (size_t i = 0; i < count; i++) {
		least = MIN(least, (int64_t)numbers[i]);
		most = MAX(most, (int64_t)numbers[i]);
	}
	return (struct range){least, width_of((uint64_t)most - (uint64_t)least)};
}

static inline const uint64_t *subtract(uint64_t *restrict differences, uint64_t previous,
				       const uint64_t *restrict numbers, size_t count)
{
	differences[0] = numbers[0] - previous;
	if (count > 1)
		differences[1] = numbers[1] - numbers[0];
		/* An even number of them is left, which the compiler takes two at a time. */
#pragma GCC unroll 16
	for (size_t i = 2; i < count; i++)
		differences[i] = numbers[i] - numbers[i - 1];
	return differences;
}

APART static bool differences_are_narrower(uint64_t previous, const uint64_t *numbers)
{
	uint64_t differences[RUN_LENGTH];

	return range_of(subtract(differences, previous, numbers, RUN_LENGTH), RUN_LENGTH).width <
	       range_of(numbers, RUN_LENGTH).width;
}

static inline uint8_t *pack_run(uint8_t *out, uint64_t previous, const uint64_t *numbers, size_t count, bool differ)
{
	uint64_t differences[RUN_LENGTH];

	if (differ)
		numbers = subtract(differences, previous, numbers, count);

	const struct range range = range_of(numbers, count);

	*out++ = (uint8_t)(range.width + (differ ? RUN_OF_DIFFERENCES : 0));
	return put_run(varint_put(out, zigzag(range.base)), numbers, count, range);
}

__attribute__((flatten)) uint8_t *pack_numbers(uint8_t *out, const uint64_t *numbers, size_t count)
{
	bool differ = false;
	uint64_t previous = 0;

	/* The first run's first difference is from 0, so it is the second that chooses. */
	for (size_t run = 0; count >= RUN_LENGTH; run++, count -= RUN_LENGTH, numbers += RUN_LENGTH) {
		if (run % RUNS_PER_CHOICE == 1)
			differ = differences_are_narrower(previous, numbers);
		out = pack_run(out, previous, numbers, RUN_LENGTH, differ);
		previous = numbers[RUN_LENGTH - 1];
	}
	return count ? pack_run(out, previous, numbers, count, differ) : out;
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
