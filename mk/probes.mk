# What the tests of markers, functions and TLS need beyond the servers.

TEST_PACKAGES += binutils
TEST_PACKAGES += g++
TEST_PACKAGES += golang-go
