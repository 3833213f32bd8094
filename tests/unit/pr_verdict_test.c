/* The verdict on a symbol, from the records of one process. */
#include "postproc/analyses/pr/verdict.h"
#include "postproc/replay/volume.h"
#include "tests/unit/unit.h"

#define BIAS 0x200000
#define SMALL UINT64_C(4096)
#define HUGE (512 * SMALL)

/* Judges a symbol in a process that accessed the first `accessed` bytes at BIAS. `extra` may be NULL. */
static enum verdict judge(uint64_t displacement, uint64_t size, uint64_t accessed, uint64_t page_size,
			  const struct record *extra)
{
	const uint64_t run[PR_RUN_FIELDS] = {[PR_RUN_PAGES] = accessed / SMALL, [PR_RUN_STATE] = PR_PAGE_ACCESSED};
	const struct record records[] = {
		{RECORD_PR_SYMBOL, .pr_symbol = {0, 1, "module", "symbol", displacement, size}},
		{RECORD_PR_PLACEMENT, .pr_placement = {0, 1, 1, BIAS}},
		{RECORD_PR_PAGES, .pr_pages = {0, 1, BIAS, page_size, {run, PR_RUN_FIELDS}}},
		{RECORD_PR_SPACE, .pr_space = {.space = 1}},
		extra ? *extra : (struct record){.type = RECORD_TICK},
	};
	const struct scope scope = {.to = UINT64_MAX};
	const struct volume volume = {0};
	const struct context context = {0};
	const struct run collected = {0};
	struct pr_model model = {0};

	pr_model_open(&model, &scope);
	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		pr_model_take(&model,
			      &(struct event){&records[i], &volume, &collected, .context = &context, .selected = true});
	pr_model_end_pass(&model);

	enum verdict verdict = pr_judge(&model, map_first(&model.symbols)).verdict;

	pr_model_close(&model);
	return verdict;
}

TEST(only_a_page_that_is_wholly_its_own_makes_a_symbol_used)
{
	CU_ASSERT_EQUAL(judge(0, SMALL, SMALL, SMALL, NULL), VERDICT_USED);
	CU_ASSERT_EQUAL(judge(0, SMALL - 1, SMALL, SMALL, NULL), VERDICT_UNSURE);
	CU_ASSERT_EQUAL(judge(1, 3 * SMALL, SMALL, SMALL, NULL), VERDICT_UNSURE);
	CU_ASSERT_EQUAL(judge(1, 3 * SMALL, 2 * SMALL, SMALL, NULL), VERDICT_USED);
	CU_ASSERT_EQUAL(judge(SMALL, 3 * SMALL, SMALL, SMALL, NULL), VERDICT_UNUSED);
}

TEST(a_huge_page_must_be_wholly_its_own_too)
{
	CU_ASSERT_EQUAL(judge(0, HUGE, HUGE, HUGE, NULL), VERDICT_USED);
	CU_ASSERT_EQUAL(judge(SMALL, 2 * HUGE, HUGE, HUGE, NULL), VERDICT_UNSURE);
}

TEST(nothing_is_unused_after_a_loss_or_an_unobserved_end)
{
	const struct record loss = {RECORD_LOSS, .loss = {0, "pr", "no room", 1}};
	const struct record other_loss = {RECORD_LOSS, .loss = {0, "ei", "no room", 1}};
	const struct record unobserved = {RECORD_PR_SPACE, .pr_space = {.space = 1, .doubts = PR_DOUBT_END}};

	CU_ASSERT_EQUAL(judge(HUGE, 8, SMALL, SMALL, &other_loss), VERDICT_UNUSED);
	CU_ASSERT_EQUAL(judge(HUGE, 8, SMALL, SMALL, &loss), VERDICT_UNSURE);
	CU_ASSERT_EQUAL(judge(HUGE, 8, SMALL, SMALL, &unobserved), VERDICT_UNSURE);
	CU_ASSERT_EQUAL(judge(0, SMALL, SMALL, SMALL, &loss), VERDICT_USED);
}
