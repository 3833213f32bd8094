# `make test`: installs what the tests need, then runs the unit tests and the system tests.

PYTEST := /usr/bin/python3 -B -m pytest -p no:cacheprovider
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED := $(BUILD)/sanitized
# Between them these take the collector through each analysis, and through the files and bytes that it does not trust.
SANITIZED_TESTS += together names stacks moving_code functions markers sockets

.PHONY: test test-unit test-system test-sanitized test-unit-sanitized test-system-sanitized sanitized expected-reports

test: test-packages
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-system

test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests

test-system: all
	$(PYTEST) -q tests/system

test-sanitized: test-packages
	@$(MAKE) --no-print-directory test-unit-sanitized
	@$(MAKE) --no-print-directory test-system-sanitized

sanitized: $(SKELETONS)
	@$(MAKE) --no-print-directory BUILD=$(SANITIZED) BPF_BUILD=$(BUILD) CFLAGS='-O1 -g1 $(SANITIZERS)' \
		all $(SANITIZED)/unit-tests

test-unit-sanitized: sanitized
	$(SANITIZED)/unit-tests

# A test may expect the status with which a sanitizer would end a program, so they are given one of their own.
test-system-sanitized: sanitized samples
	@ln -sfn ../samples $(SANITIZED)/samples
	TXPROF_BUILD=$(SANITIZED) ASAN_OPTIONS=exitcode=86 UBSAN_OPTIONS=exitcode=86:print_stacktrace=1 \
		$(PYTEST) -q $(wildcard $(SANITIZED_TESTS:%=tests/system/test_%.py))

$(BUILD)/unit-tests: $(BUILD)/obj/tests/unit/main.o $(call objects_of,tests/unit) \
		$(BUILD)/libcollectors.a $(BUILD)/libpostproc.a $(BUILD)/libformats.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ -lcunit $(COLLECTORS_LIBS) $(POSTPROC_LIBS) -o $@

# After a deliberate change to the text report, rewrites what the kept tapes should print.
expected-reports: $(BUILD)/txreport
	@for tape in tests/tapes/*.rta; do $< $$tape -o $${tape%.rta}.txt || exit; done
