# `make bench` measures txprof beside its peers, on a quiet machine; `make bench BENCH='ma rc'` runs only those.

BENCH_PACKAGES := libbpf-tools linux-perf nginx openssl redis-server redis-tools strace time wrk

.PHONY: bench

bench:
	@mk/packages.sh install $(BUILD_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) --silent all $(BUILD)/bench/empty-hook
	@/usr/bin/python3 -B tests/bench/bench.py $(BENCH)

$(BUILD)/bench/empty-hook: $(BUILD)/obj/tests/bench/empty_hook.o
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ -lbpf -o $@
