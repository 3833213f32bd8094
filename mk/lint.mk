# `make lint`: layout, static analysis and both compilers' warnings as errors, on all code. `make format` lays it out.

CODE := bpf collectors formats include postproc samples tests
C_FILES := $(call files_under,$(CODE),*.[ch])
BPF_SOURCES := $(filter %.bpf.c,$(C_FILES))
HOST_SOURCES := $(filter-out %.bpf.c %.h,$(C_FILES))
LINTED := $(patsubst %,$(BUILD)/obj/lint/%.ok,$(BPF_SOURCES) $(HOST_SOURCES))

.PHONY: lint lint-layout lint-scripts lint-c format

lint: lint-packages
	@$(MAKE) --no-print-directory -k lint-layout lint-scripts lint-c

lint-layout:
	@clang-format --dry-run --Werror $(C_FILES)

# Debian's eslint keeps its modules where only Debian's own node looks.
lint-scripts:
	@/usr/bin/python3 -m flake8 $(wildcard $(CODE))
	@shellcheck .ci/run $(call files_under,mk packaging $(CODE),*sh)
	@NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix --max-warnings 0 --report-unused-disable-directives $(PAGE)

lint-c: $(LINTED)

$(BUILD)/obj/lint/%.bpf.c.ok: %.bpf.c .clang-tidy
	@mkdir -p $(@D)
	@echo "LINT $<"
	@$(CLANG) $(BPF_DIALECT) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $(@:.ok=.d) $<
	@mk/tidy.sh $< $(BPF_DIALECT)
	@touch $@

$(BUILD)/obj/lint/%.c.ok: %.c .clang-tidy | $(SKELETONS)
	@mkdir -p $(@D)
	@echo "LINT $<"
	@gcc $(C_DIALECT) $(WARNINGS) -Werror -O2 -S -o /dev/null -MMD -MP -MT $@ -MF $(@:.ok=.d) $<
	@$(CLANG) $(C_DIALECT) $(WARNINGS) -Werror -fsyntax-only $<
	@mk/tidy.sh $< $(C_DIALECT)
	@touch $@

format:
	@clang-format -i $(C_FILES)
