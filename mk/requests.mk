# What the tests of finding requests need.

TEST_PACKAGES += liburing-dev
LINT_PACKAGES += liburing-dev
