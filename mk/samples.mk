# `make samples` builds the reservation server, its gateway and its load driver; `make demo` profiles them.

SAMPLES := $(BUILD)/samples/reservations $(BUILD)/samples/reservations-driver $(BUILD)/samples/reservations-gateway

# Light optimisation keeps each function of the examples a row of its own in the reports.
SAMPLE_FLAGS := -O1 -g -fno-inline -fno-optimize-sibling-calls

.PHONY: samples demo

samples: $(SAMPLES)

test-system: samples

$(BUILD)/samples/reservations: $(wildcard samples/reservations/*) include/txprof.h
$(BUILD)/samples/reservations-driver: samples/driver.c
$(BUILD)/samples/reservations-gateway: samples/gateway.c
$(SAMPLES): samples/common.h | build-packages-present
	@mkdir -p $(@D)
	@echo "CC   $@"
	@$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude $(WARNINGS) $(SAMPLE_FLAGS) -ffile-prefix-map=$(CURDIR)=. -pthread \
		$(filter %.c,$^) -o $@

demo: build-packages
	@$(MAKE) --silent all samples
	@samples/demo.sh $(BUILD)
