# `make test-kernels`: the system tests on Debian's kernels, under QEMU. `make test-kernels-short` is the pass for CI.
# KERNELS=6.1 picks one, and TESTS=tests/system/test_pr.py some of the tests.

KERNEL_PACKAGES := qemu-system-x86
KERNELS ?= 6.1 6.12
# These test txreport, the demo, the manual and the packaging, to which the kernel makes no difference.
HOST_ONLY := $(patsubst %,tests/system/test_%.py,demo docs html install kept_tapes layout pprof reports tape trace)
TESTS ?= $(filter-out $(HOST_ONLY),$(sort $(wildcard tests/system/test_*.py))) tests/system/guest_only.py

.PHONY: test-kernels test-kernels-short kernel-packages

kernel-packages: test-packages
	@mk/packages.sh install $(KERNEL_PACKAGES)

test-kernels-short: TESTS = tests/system/test_together.py
test-kernels test-kernels-short: kernel-packages
	@$(MAKE) --no-print-directory all samples
	TXPROF_BUILD=$(BUILD) tests/kernels/suite.sh '$(KERNELS)' $(TESTS)
