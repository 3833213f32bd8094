# `make test-kernels`: the system tests on Debian's kernels, under QEMU. `make test-kernels-short` is the pass for CI.
# KERNELS=6.1 picks one, and TESTS=tests/system/test_pr.py some of the tests.

KERNEL_PACKAGES := qemu-system-x86
KERNELS ?= 6.1 6.12
TESTS ?= tests/system tests/system/guest_only.py

.PHONY: test-kernels test-kernels-short kernel-packages

kernel-packages: test-packages
	@mk/packages.sh install $(KERNEL_PACKAGES)

test-kernels-short: TESTS = tests/system/test_together.py
test-kernels test-kernels-short: kernel-packages
	@$(MAKE) --no-print-directory all samples
	TXPROF_BUILD=$(BUILD) tests/kernels/suite.sh '$(KERNELS)' $(TESTS)
