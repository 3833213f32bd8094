# `make lint`: layout, static analysis and both compilers' warnings as errors, on all code. `make format` lays it out.

CODE := bpf collectors formats include packaging postproc samples tests
C_FILES := $(call files_under,$(CODE),*.[ch])
BPF_SOURCES := $(filter %.bpf.c,$(C_FILES))
HOST_SOURCES := $(filter-out %.bpf.c %.h,$(C_FILES))
LINTED := $(patsubst %,$(BUILD)/obj/lint/%.ok,$(BPF_SOURCES) $(HOST_SOURCES))

.PHONY: lint lint-all lint-layout lint-scripts lint-c format

lint: lint-packages
	@$(MAKE) --no-print-directory -k lint-all

lint-all: lint-layout lint-scripts lint-c

lint-layout:
	@clang-format --dry-run --Werror $(C_FILES)

# Debian's eslint keeps its modules where only Debian's own node looks.
lint-scripts:
	@/usr/bin/python3 -m flake8 $(wildcard $(CODE))
	@shellcheck .ci/run $(call files_under,mk $(CODE),*sh)
	@NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix --max-warnings 0 --report-unused-disable-directives $(PAGE)

lint-c: $(LINTED)

# clang-tidy reports clang's own warnings too. gcc's are those that it gave when it built the object.
$(BUILD)/obj/lint/%.bpf.c.ok: %.bpf.c .clang-tidy
	@mkdir -p $(@D)
	@echo "LINT $<"
	@$(CLANG) $(BPF_DIALECT) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@mk/tidy.sh $< $(BPF_DIALECT)
	@touch $@

$(BUILD)/obj/lint/%.c.ok: %.c $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "LINT $<"
	@! grep -s . $(BUILD)/obj/$*.o.warnings
	@mk/tidy.sh $< $(C_DIALECT) $(WARNINGS)
	@touch $@

format:
	@clang-format -i $(C_FILES)
