# The Debian packages that each job needs. Plain `make` only names the missing ones; the other jobs install them.

BUILD_PACKAGES := gcc libc6-dev clang bpftool libbpf-dev libdw-dev libelf-dev libzstd-dev zlib1g-dev liblzma-dev \
	libdeflate-dev libzydis-dev libiberty-dev libjansson-dev libxxhash-dev uthash-dev

# Test packages add themselves from the files in mk/, one to a line.
TEST_PACKAGES += libcunit1-dev
TEST_PACKAGES += python3-pytest
TEST_PACKAGES += strace

.PHONY: build-packages-present build-packages test-packages lint-packages

build-packages-present:
	@mk/packages.sh check $(BUILD_PACKAGES)

build-packages:
	@mk/packages.sh install $(BUILD_PACKAGES)

test-packages:
	@mk/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES)

lint-packages:
	@mk/packages.sh install $(BUILD_PACKAGES) $(LINT_PACKAGES)
