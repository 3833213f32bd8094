/* Nest levels from the shapes of stacks. */
#include "collectors/probes/nesting.h"
#include "tests/unit/unit.h"

/* Frames, innermost first. An enter or a back is that of the first. */
#define STEP(kind, cut, ...)                                                                                           \
	step(&nesting, kind, cut, (const struct frame_shape[]){__VA_ARGS__},                                           \
	     ARRAY_SIZE(((const struct frame_shape[]){__VA_ARGS__})))

static const struct frame_shape root = {9000, 0}, outer = {8000, 1}, inner = {7000, 2}, wrapper = {6000, 3};

static struct nested step(struct nesting *nesting, enum nesting_kind kind, enum stack_cut cut,
			  const struct frame_shape *frames, size_t count)
{
	static uint64_t time;

	time += 10;
	return nesting_step(nesting,
			    &(struct nesting_event){kind, time, frames->top - 8, frames->top, {frames, count, cut}});
}

TEST(a_back_has_the_level_of_its_enter_and_the_time_since)
{
	struct nesting nesting = {0};
	struct nested back;

	CU_ASSERT(STEP(NESTING_ENTER, CUT_NONE, outer, root).nest == 0);
	CU_ASSERT(STEP(NESTING_ENTER, CUT_NONE, inner, outer, root).nest == 1);
	CU_ASSERT(STEP(NESTING_MACRO, CUT_NONE, wrapper, inner, outer, root).nest == 2);
	back = STEP(NESTING_BACK, CUT_NONE, inner, outer, root);
	CU_ASSERT(back.nest == 1 && back.elapsed_ns == 20 && back.abandoned_count == 0);
	back = STEP(NESTING_BACK, CUT_NONE, inner, outer, root);
	CU_ASSERT(back.nest == 1 && back.elapsed_ns == TAPE_UNKNOWN);
	nesting_clear(&nesting);
}

TEST(another_call_in_the_same_place_shows_that_the_first_has_gone)
{
	struct nesting nesting = {0};
	struct nested macro;

	STEP(NESTING_ENTER, CUT_NONE, outer, root);
	STEP(NESTING_ENTER, CUT_NONE, inner, outer, root);
	macro = STEP(NESTING_MACRO, CUT_NONE, wrapper, {outer.top, 99}, root);
	CU_ASSERT_FATAL(macro.nest == 0 && macro.abandoned_count == 2);
	CU_ASSERT(macro.abandoned[0].address == inner.top && macro.abandoned[0].nest == 1);
	CU_ASSERT(macro.abandoned[1].address == outer.top && macro.abandoned[1].nest == 0);
	nesting_clear(&nesting);
}

TEST(calls_on_another_stack_neither_count_nor_end)
{
	struct nesting nesting = {0};
	struct nested fiber;

	STEP(NESTING_ENTER, CUT_NONE, outer, root);
	fiber = STEP(NESTING_ENTER, CUT_NO_RULE, {400, 4}, {500, 5});
	CU_ASSERT(fiber.nest == 0 && fiber.abandoned_count == 0);
	CU_ASSERT(STEP(NESTING_MACRO, CUT_NONE, wrapper, outer, root).nest == 1);
	CU_ASSERT(STEP(NESTING_MACRO, CUT_NO_RULE, {300, 3}, {400, 4}, {500, 5}).nest == 1);
	nesting_clear(&nesting);
}

TEST(a_stack_that_was_cut_lies_within_the_nearest_call_above)
{
	struct nesting nesting = {0};

	STEP(NESTING_ENTER, CUT_NONE, outer, root);
	STEP(NESTING_ENTER, CUT_NONE, inner, outer, root);
	CU_ASSERT(STEP(NESTING_MACRO, CUT_BYTES, wrapper).nest == 2);
	nesting_clear(&nesting);
}
