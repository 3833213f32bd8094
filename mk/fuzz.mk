# `make fuzz`: runs each libFuzzer target in tests/fuzz for FUZZ_SECONDS, under ASan and UBSan. `make fuzz-NAME` runs one.
# Each keeps its corpus, and any input that failed, in build/fuzz/NAME.corpus/ and build/fuzz/NAME-*.

FUZZ_SECONDS ?= 60
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SEEDS_tape := tests/tapes
FUZZ_SEEDS_elf := $(FUZZ_BUILD)/elf.seeds

.PHONY: fuzz fuzzers $(FUZZERS:%=fuzz-%)

fuzz: $(FUZZERS:%=fuzz-%)

fuzzers: $(SKELETONS)
	@mk/packages.sh install $(BUILD_PACKAGES) libclang-rt-dev
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) BPF_BUILD=$(BUILD) CC=$(CLANG) CFLAGS='-O1 -g -fsanitize=fuzzer-no-link $(SANITIZERS)' \
		$(FUZZERS:%=$(FUZZ_BUILD)/%.fuzzer)

$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/$*.corpus
	$(FUZZ_BUILD)/$*.fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$(FUZZ_BUILD)/$*.corpus $(FUZZ_SEEDS_$*)

fuzz-elf: $(FUZZ_SEEDS_elf)

$(FUZZ_SEEDS_elf): tests/fuzz/elf_seeds.sh | test-packages
	$< $@

$(BUILD)/%.fuzzer: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/libcollectors.a $(BUILD)/libformats.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -pthread $^ $(COLLECTORS_LIBS) -o $@
