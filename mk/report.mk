# What txreport's tests need, and the reports that they expect.

TEST_PACKAGES += clickhouse-client
TEST_PACKAGES += clickhouse-server

# `make expected-reports`: after a deliberate change to the text report, rewrites what the kept tapes should print.
.PHONY: expected-reports
expected-reports: $(BUILD)/txreport
	@for tape in tests/tapes/*.rta; do $< $$tape -o $${tape%.rta}.txt || exit; done
