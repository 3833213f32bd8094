# The versions of Go that `make test-runtimes` tries beside Debian's, and the benchmarks of following requests.

TEST_PACKAGES += nghttp2-client
RUNTIME_VERSIONS += go=1.20 go=1.22 go=1.24 go=1.26
RUNTIME_TESTS += tests/system/test_go_builds.py tests/system/test_goroutines.py

.PHONY: bench-attribution bench-following

bench-attribution: test-packages
	@mk/packages.sh install cargo librust-tokio-dev
	@$(MAKE) --silent all
	@/usr/bin/python3 -B tests/bench/attribution.py $(BENCH)

bench-following: test-packages
	@mk/packages.sh install wrk
	@$(MAKE) --silent all
	@/usr/bin/python3 -B tests/bench/following.py $(BENCH)
