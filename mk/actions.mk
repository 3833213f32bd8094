# `make bench-actions` measures what naming a request costs the collector.

.PHONY: bench-actions

bench-actions: $(BUILD)/bench/actions
	@$< $(BUILD)/bench/actions.rta

$(BUILD)/bench/actions: $(BUILD)/obj/tests/bench/actions.o $(BUILD)/libcollectors.a $(BUILD)/libformats.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ $(COLLECTORS_LIBS) -o $@
