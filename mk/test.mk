# `make test`: installs what the tests need, then runs the unit tests and the system tests.

PYTEST := /usr/bin/python3 -B -m pytest -p no:cacheprovider
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: test test-unit test-system test-sanitized expected-reports

test: test-packages
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-system

test-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests

test-system: all
	$(PYTEST) -q tests/system

test-sanitized: test-packages
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' test-unit

$(BUILD)/unit-tests: $(BUILD)/obj/tests/unit/main.o $(call objects_of,tests/unit) \
		$(BUILD)/libcollectors.a $(BUILD)/libpostproc.a $(BUILD)/libformats.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ -lcunit $(COLLECTORS_LIBS) $(POSTPROC_LIBS) -o $@

# After a deliberate change to the text report, rewrites what the kept tapes should print.
expected-reports: $(BUILD)/txreport
	@for tape in tests/tapes/*.rta; do $< $$tape -o $${tape%.rta}.txt || exit; done
