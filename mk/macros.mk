# Lists the system calls of the installed kernel headers, as MACRO(name, number), for collectors/macros.

MACRO_LISTS := $(BUILD)/generated/macros_64.h $(BUILD)/generated/macros_32.h

$(BUILD)/generated/macros_%.h: | build-packages-present
	@mkdir -p $(@D)
	@echo '#include <asm/unistd_$*.h>' | $(CC) -E -dM - | sed -nE 's/^#define __NR_(\w+) ([0-9]+)$$/MACRO(\1, \2)/p' > $@
	@test -s $@

$(BUILD)/obj/collectors/macros/names_x86_64.o: $(MACRO_LISTS)
