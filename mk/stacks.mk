# What the tests of stacks and names build and run.

TEST_PACKAGES += binutils
TEST_PACKAGES += default-jdk-headless
TEST_PACKAGES += dwz
TEST_PACKAGES += g++
TEST_PACKAGES += gcc-multilib
TEST_PACKAGES += golang-go
TEST_PACKAGES += libdebuginfod1
TEST_PACKAGES += musl-tools
TEST_PACKAGES += nodejs
TEST_PACKAGES += rustc
TEST_PACKAGES += xz-utils
