# `make test-runtimes`: runs the runtimes' system tests on versions that Debian lacks. It needs micromamba.
# Each NAME=VERSION is installed from conda-forge in $(RUNTIMES)/NAME-VERSION, where the tests look for it.

TEST_PACKAGES += php-cli php-fpm puma python3-uvloop

RUNTIME_VERSIONS += python=3.9 python=3.10 python=3.12 python=3.13 python=3.14 php=8.1 php=8.5 \
	ruby=3.2 ruby=3.3 ruby=3.4 ruby=4.0
RUNTIME_TESTS += tests/system/test_interpreters.py tests/system/test_asyncio.py
RUNTIMES ?= $(BUILD)/runtimes

.PHONY: fetch-runtimes test-runtimes bench-runtimes bench-peers

fetch-runtimes:
	@command -v micromamba >/dev/null || { echo "make $@ needs micromamba on the PATH" >&2; exit 1; }
	@for wanted in $(RUNTIME_VERSIONS); do \
		folder=$(abspath $(RUNTIMES))/$$(echo $$wanted | tr = -); \
		[ -d $$folder/bin ] || { echo "GET  $$wanted"; \
			micromamba create -q -y -p $$folder --override-channels -c conda-forge $$wanted; } || exit; \
	done

test-runtimes: all test-packages fetch-runtimes
	TXPROF_RUNTIMES=$(abspath $(RUNTIMES)) $(PYTEST) -q $(RUNTIME_TESTS)

# What a sample costs in each language; `BENCH='python java'` picks some.
bench-runtimes: all test-packages
	@mk/packages.sh install node-acorn
	@/usr/bin/python3 -B tests/bench/runtime_cost.py $(BENCH)

# Shares and CPU beside the languages' own profilers.
bench-peers: all test-packages
	@mk/packages.sh install node-acorn
	@$(MAKE) --no-print-directory fetch-runtimes RUNTIME_VERSIONS=py-spy
	@/usr/bin/python3 -B tests/bench/runtime_peers.py $(abspath $(RUNTIMES))/py-spy/bin/py-spy $(BENCH)
