# `make bench` measures txprof beside its peers, on a quiet machine; `make bench BENCH='ma rc'` runs only those.

BENCH_PACKAGES := libbpf-tools linux-perf nginx openssl redis-server redis-tools strace time wrk

.PHONY: bench bench-page soak

bench:
	@mk/packages.sh install $(BUILD_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) --silent all $(BUILD)/bench/empty-hook
	@/usr/bin/python3 -B tests/bench/bench.py $(BENCH)

$(BUILD)/bench/empty-hook: $(BUILD)/obj/tests/bench/empty_hook.o
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ -lbpf -o $@

# How long the page of a million samples takes to open.
bench-page: test-packages
	@$(MAKE) --silent all
	@/usr/bin/python3 -B tests/bench/page.py

# Ten minutes of processes coming and going, under which the collector's memory must stay flat.
# For a short form: make soak SOAK='--seconds 30 --processes 5000'
soak: all
	TXPROF_BUILD=$(abspath $(BUILD)) tests/bench/soak.py $(SOAK)
