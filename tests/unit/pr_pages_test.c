/* How looks at page tables add up, in the cases that a real kernel cannot be made to produce on demand. */
#include "collectors/analyses/pr/pages.h"
#include "tests/unit/unit.h"

#include <string.h>

#define BASE (8 * PR_TABLE_BYTES)
#define RESIDENT PR_PAGE_RESIDENT

struct fixture {
	struct pr_pages pages;
	pr_regions regions;
	uint64_t states[PR_TABLE_PAGES]; /* as the tape has them */
	size_t records;
};

static struct pr_span pages_at(uint64_t first, uint64_t count)
{
	return (struct pr_span){BASE + first * PR_PAGE, BASE + (first + count) * PR_PAGE};
}

static void replay(void *argument, struct record_pr_pages *record)
{
	struct fixture *fixture = argument;
	uint64_t page = 0;

	fixture->records++;
	for (const uint64_t *run = record->runs.items; run < record->runs.items + record->runs.count;
	     run += PR_RUN_FIELDS) {
		page += run[PR_RUN_SKIP];
		for (uint64_t i = 0; i < run[PR_RUN_PAGES]; i++)
			fixture->states[page++] = run[PR_RUN_STATE];
	}
}

static void emit_changes(struct fixture *fixture)
{
	pr_pages_emit(&fixture->pages, &fixture->regions, false, replay, fixture);
}

static void look(struct fixture *fixture, struct pr_table table)
{
	table.address = BASE;
	table.page_size = PR_PAGE;
	pr_pages_absorb(&fixture->pages, &table, 1);
	emit_changes(fixture);
}

static void begin(struct fixture *fixture, enum pr_backing backing)
{
	*fixture = (struct fixture){0};
	pr_regions_set(&fixture->regions, pages_at(0, PR_TABLE_PAGES), backing, "mapping");
}

static void end(struct fixture *fixture)
{
	pr_pages_clear(&fixture->pages);
	pr_regions_clear(&fixture->regions);
}

TEST(a_page_that_goes_with_no_warning_is_unsure)
{
	struct fixture fixture;

	begin(&fixture, PR_ANONYMOUS);
	look(&fixture, (struct pr_table){.resident = {{7}}, .leaving = pages_at(1, 1)});
	look(&fixture, (struct pr_table){.resident = {{1}}});
	CU_ASSERT_EQUAL(fixture.states[0], RESIDENT);
	CU_ASSERT_EQUAL(fixture.states[1], 0);
	CU_ASSERT_EQUAL(fixture.states[2], PR_PAGE_UNSURE);
	CU_ASSERT(fixture.pages.vanished);
	end(&fixture);
}

TEST(reclaim_makes_unsure_only_the_untouched_pages_of_its_kind)
{
	struct fixture fixture;

	begin(&fixture, PR_ANONYMOUS);
	look(&fixture, (struct pr_table){.resident = {{7}}, .accessed = {{1}}, .cached = {{2}}});
	pr_pages_doubt(&fixture.pages, true, false);
	emit_changes(&fixture);
	CU_ASSERT_EQUAL(fixture.states[1], RESIDENT | PR_PAGE_UNSURE);
	CU_ASSERT_EQUAL(fixture.states[2], RESIDENT);
	pr_pages_doubt(&fixture.pages, false, true);
	emit_changes(&fixture);
	CU_ASSERT_EQUAL(fixture.states[0], RESIDENT | PR_PAGE_ACCESSED);
	CU_ASSERT_EQUAL(fixture.states[2], RESIDENT | PR_PAGE_UNSURE);
	CU_ASSERT_EQUAL(fixture.states[3], 0);
	end(&fixture);
}

TEST(an_access_stays_after_its_bit_has_gone_and_a_hint_is_no_proof)
{
	struct fixture fixture;

	begin(&fixture, PR_ANONYMOUS);
	look(&fixture, (struct pr_table){.resident = {{3}}, .accessed = {{1}}});
	look(&fixture, (struct pr_table){.resident = {{3}}, .hinted = {{3}}});
	CU_ASSERT_EQUAL(fixture.states[0], RESIDENT | PR_PAGE_ACCESSED);
	CU_ASSERT_EQUAL(fixture.states[1], RESIDENT | PR_PAGE_UNSURE);
	end(&fixture);
}

TEST(a_newly_mapped_shared_page_is_unsure_even_if_dirty)
{
	struct fixture fixture;

	begin(&fixture, PR_SHARED);
	pr_regions_set(&fixture.regions, pages_at(1, 1), PR_PRIVATE_FILE, "file");
	look(&fixture, (struct pr_table){.resident = {{3}}, .accessed = {{3}}, .dirty = {{3}}});
	CU_ASSERT_EQUAL(fixture.states[0], RESIDENT | PR_PAGE_UNSURE);
	CU_ASSERT_EQUAL(fixture.states[1], RESIDENT | PR_PAGE_ACCESSED);
	end(&fixture);
}

TEST(scattered_pages_take_several_records_and_are_written_once)
{
	struct pr_table table = {0};
	struct fixture fixture;

	begin(&fixture, PR_ANONYMOUS);
	memset(&table.resident, 0xff, sizeof table.resident);
	memset(&table.accessed, 0x55, sizeof table.accessed);
	look(&fixture, table);
	look(&fixture, table);
	CU_ASSERT_EQUAL(fixture.records, 2);
	for (size_t page = 0; page < PR_TABLE_PAGES; page++)
		CU_ASSERT_EQUAL(fixture.states[page], RESIDENT | (page % 2 ? 0 : PR_PAGE_ACCESSED));
	end(&fixture);
}

TEST(a_later_region_is_carved_out_of_earlier_ones)
{
	pr_regions regions = {0};

	pr_regions_set(&regions, pages_at(0, 10), PR_ANONYMOUS, "a");
	pr_regions_set(&regions, pages_at(10, 10), PR_ANONYMOUS, "b");
	pr_regions_set(&regions, pages_at(20, 60), PR_ANONYMOUS, "c");
	CU_ASSERT(pr_regions_set(&regions, pages_at(5, 60), PR_SHARED, "d"));
	CU_ASSERT(!pr_regions_set(&regions, pages_at(6, 2), PR_SHARED, "d"));
	CU_ASSERT_EQUAL(regions.count, 3);
	CU_ASSERT_STRING_EQUAL(regions.items[regions.count - 1].mapping, "c");

	struct pr_masks masks = pr_regions_masks(&regions, BASE);

	CU_ASSERT(masks.watched.words[0] == UINT64_MAX && masks.watched.words[1] == 0xffff);
	CU_ASSERT(masks.shared.words[0] == UINT64_MAX << 5 && masks.shared.words[1] == 1);
	pr_regions_clear(&regions);
}

TEST(a_plan_covers_every_span_and_keeps_the_widest_gaps)
{
	pr_spans spans = {0};

	for (uint64_t i = 1; i <= 100; i++)
		pr_spans_append(&spans, (struct pr_span){i * i * 10, i * i * 10 + 1});

	struct pr_plan plan = pr_plan_for(&spans);

	CU_ASSERT_EQUAL(plan.count, PR_MAX_SPANS);
	CU_ASSERT(plan.spans[0].start == 10 && plan.spans[0].end == spans.items[100 - PR_MAX_SPANS].end);
	CU_ASSERT(!memcmp(plan.spans + 1, spans.items + 101 - PR_MAX_SPANS, (PR_MAX_SPANS - 1) * sizeof *plan.spans));
	free(spans.items);
}
