# `make install` and `make uninstall`, which take PREFIX and DESTDIR, `make deb` and `make dist`.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
DEB_ROOT := $(abspath $(BUILD))/deb
DEB := $(BUILD)/txprof_$(VERSION)_amd64.deb
DIST_ROOT := $(abspath $(BUILD))/dist/txprof-$(VERSION)
DIST := $(BUILD)/txprof-$(VERSION)-linux-x86_64.tar.gz
# The packages whose code is compiled into the programs, for their licences. Shared libraries are found without help.
COMPILED_IN_PACKAGES += libbpf-dev libiberty-dev libxxhash-dev uthash-dev

# Each is SOURCE:MODE:PLACE.
INSTALLED := \
	$(BUILD)/txprof:755:bin/txprof \
	$(BUILD)/txreport:755:bin/txreport \
	include/txprof.h:644:include/txprof.h \
	docs/man/txprof.1:644:share/man/man1/txprof.1 \
	docs/man/txreport.1:644:share/man/man1/txreport.1 \
	packaging/completion.bash:644:share/bash-completion/completions/txprof \
	packaging/completion.bash:644:share/bash-completion/completions/txreport \
	packaging/txprof@.service:644:lib/systemd/system/txprof@.service \
	postproc/clickhouse/schema.sql:644:share/doc/txprof/clickhouse-schema.sql \
	LICENSE:644:share/doc/txprof/copyright \
	$(foreach page,README.md $(wildcard docs/*.*),$(page):644:share/doc/txprof/$(page))

part = $(word $(1),$(subst :, ,$(2)))

.PHONY: install uninstall deb dist

install: all
	@$(foreach file,$(INSTALLED),install -D -m $(call part,2,$(file)) $(call part,1,$(file)) '$(INSTALL_ROOT)/$(call part,3,$(file))' &&) \
		sed -i 's|@PREFIX@|$(PREFIX)|' '$(INSTALL_ROOT)/lib/systemd/system/txprof@.service'
	@echo "installed under $(INSTALL_ROOT)"

uninstall:
	@rm -f $(foreach file,$(INSTALLED),'$(INSTALL_ROOT)/$(call part,3,$(file))')
	@[ ! -d '$(INSTALL_ROOT)/share/doc/txprof' ] || find '$(INSTALL_ROOT)/share/doc/txprof' -type d -empty -delete
	@echo "removed from $(INSTALL_ROOT)"

deb:
	@mk/packages.sh install $(BUILD_PACKAGES) dpkg-dev
	@rm -rf '$(DEB_ROOT)'
	@$(MAKE) --silent install PREFIX=/usr DESTDIR='$(DEB_ROOT)/tree'
	@packaging/deb.sh '$(DEB_ROOT)' $(VERSION) '$(abspath $(DEB))'

# The systemd unit needs a path, and takes the archive to be unpacked as /opt/txprof.
dist: build-packages
	@rm -rf '$(DIST_ROOT)'
	@$(MAKE) --silent $(BUILD)/launcher install PREFIX=/opt/txprof INSTALL_ROOT='$(DIST_ROOT)' > /dev/null
	@packaging/dist.sh '$(DIST_ROOT)' '$(abspath $(BUILD))/launcher' '$(abspath $(DIST))' $(COMPILED_IN_PACKAGES)

$(BUILD)/launcher: $(BUILD)/obj/packaging/launcher.o
	@$(CC) $(CFLAGS) $(LDFLAGS) -static $^ -o $@
