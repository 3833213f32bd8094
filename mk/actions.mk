# `make bench-actions` measures what naming a request costs the collector, and `make bench-distinct` what a
# million distinct paths or statements take.

.PHONY: bench-actions bench-distinct

bench-distinct: all test-packages
	@mk/packages.sh install time
	@/usr/bin/python3 -B tests/bench/distinct.py $(BENCH)

bench-actions: $(BUILD)/bench/actions
	@$< $(BUILD)/bench/actions.rta

$(BUILD)/bench/actions: $(BUILD)/obj/tests/bench/actions.o $(BUILD)/libcollectors.a $(BUILD)/libformats.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ $(COLLECTORS_LIBS) -o $@
