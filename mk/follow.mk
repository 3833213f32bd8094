# The tests of --port and --follow build networks of their own.
TEST_PACKAGES += iproute2
