# `make soak`: ten minutes of processes coming and going, under which the collector's memory must stay flat.
# For a short form: make soak SOAK='--seconds 30 --processes 5000'

.PHONY: soak

soak: all
	TXPROF_BUILD=$(abspath $(BUILD)) tests/bench/soak.py $(SOAK)
