# What the tests of the tape format and of the operator's commands need.

TEST_PACKAGES += hercules
TEST_PACKAGES += python3-zstandard
