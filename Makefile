# Builds build/txprof and build/txreport. Every other job has a file of its own in mk/.

VERSION := 0.1.0
BUILD ?= build
# A second build with other flags takes the first one's BPF objects, to which the flags make no difference.
BPF_BUILD ?= $(BUILD)
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
ifeq ($(origin CC),default)
CC := gcc
endif
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

COMMA := ,
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral
C_DIALECT := -std=gnu11 -D_GNU_SOURCE -DTXPROF_VERSION='"$(VERSION)"' -iquote . -Iinclude -isystem $(BUILD)/generated
# gcc clears a struct of over 80 bytes with a string instruction, whose start alone is a tenth of what a request costs.
TUNING := $(if $(filter gcc%,$(CC)),-mmemset-strategy=vector_loop:256:noalign$(COMMA)libcall:-1:noalign)
COMPILE = $(CC) $(C_DIALECT) $(WARNINGS) $(TUNING) -ffile-prefix-map=$(CURDIR)=. $(CPPFLAGS) $(CFLAGS) -pthread -MD -MP
BPF_DIALECT := -target bpf -mcpu=v3 -std=gnu11 -O2 -D__TARGET_ARCH_x86 -iquote . -idirafter /usr/include/x86_64-linux-gnu \
	-Wall -Wextra -Wno-unused-parameter

FORMATS_LIBS := -ldw -lelf -lzstd -lz -ldeflate -llzma -lZydis -liberty -lm
# Only libbpf calls what collectors/loader/module_types.c defines, so the linker must be told to keep it.
COLLECTORS_LIBS := -Wl,--undefined=bpf_btf_get_next_id -lbpf -ljansson $(FORMATS_LIBS)
POSTPROC_LIBS := $(FORMATS_LIBS)

files_under = $(sort $(shell find $(wildcard $(1)) -name '$(2)'))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %/main.c,$(call files_under,$(1),*.c)))
BPF_OBJECTS := $(call files_under,bpf,*.bpf.c)
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/generated/%.skel.h,$(notdir $(BPF_OBJECTS)))
vpath %.bpf.c $(dir $(BPF_OBJECTS))

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/txprof $(BUILD)/txreport

include $(sort $(wildcard mk/*.mk))

$(BUILD)/txprof: $(BUILD)/obj/collectors/main.o $(BUILD)/libcollectors.a $(BUILD)/libformats.a
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ $(COLLECTORS_LIBS) -o $@

$(BUILD)/txreport: $(BUILD)/obj/postproc/main.o $(BUILD)/libpostproc.a $(BUILD)/libformats.a
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ $(POSTPROC_LIBS) -o $@

$(BUILD)/libcollectors.a: $(call objects_of,collectors)
$(BUILD)/libformats.a: $(call objects_of,formats)
$(BUILD)/libpostproc.a: $(call objects_of,postproc)
$(BUILD)/lib%.a:
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(call objects_of,collectors tests) $(BUILD)/obj/collectors/main.o: | $(SKELETONS)

# The warnings are kept, so that `make lint` need not compile the file again.
$(BUILD)/obj/%.o: %.c | build-packages-present
	@mkdir -p $(@D)
	@echo "CC   $<"
	@$(COMPILE) -c $< -o $@ 2> $@.warnings; status=$$?; cat $@.warnings >&2; exit $$status

$(BPF_BUILD)/obj/bpf/%.bpf.o: %.bpf.c | build-packages-present
	@mkdir -p $(@D)
	@echo "BPF  $<"
	@$(CLANG) $(BPF_DIALECT) -g -ffile-prefix-map=$(CURDIR)=. -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	@$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BPF_BUILD)/obj/bpf/%.bpf.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen skeleton $< name $*_bpf > $@

clean:
	rm -rf $(BUILD)

-include $(if $(wildcard $(BUILD)/obj),$(call files_under,$(BUILD)/obj,*.d))
