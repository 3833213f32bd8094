/* The rule by which EA keeps one request at a time. */
#include "collectors/analyses/ea_spans.h"
#include "tests/unit/unit.h"

TEST(a_span_fits_only_in_a_gap_whatever_the_order_of_claims)
{
	struct spans spans = {0};

	CU_ASSERT(spans_claim(&spans, 50, 60));
	CU_ASSERT(spans_claim(&spans, 10, 20));
	CU_ASSERT(spans_claim(&spans, 20, 30));
	CU_ASSERT_FALSE(spans_claim(&spans, 29, 40));
	CU_ASSERT_FALSE(spans_claim(&spans, 40, 51));
	CU_ASSERT_FALSE(spans_claim(&spans, 12, 13));
	CU_ASSERT_FALSE(spans_claim(&spans, 0, 100));
	CU_ASSERT(spans_claim(&spans, 30, 50));
	spans_clear(&spans);
}

TEST(an_open_span_shuts_out_all_that_come_later_until_it_is_closed)
{
	struct spans spans = {0};

	CU_ASSERT_FATAL(spans_claim(&spans, 100, SPAN_OPEN));
	CU_ASSERT_FALSE(spans_claim(&spans, 500, 600));
	CU_ASSERT_FALSE(spans_claim(&spans, 50, SPAN_OPEN));
	CU_ASSERT(spans_claim(&spans, 50, 60));
	spans_close(&spans, 200);
	CU_ASSERT_FALSE(spans_claim(&spans, 150, 600));
	CU_ASSERT(spans_claim(&spans, 500, 600));
	spans_clear(&spans);
}
