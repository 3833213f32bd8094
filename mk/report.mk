# What txreport's tests need.

TEST_PACKAGES += clickhouse-client
TEST_PACKAGES += clickhouse-server
