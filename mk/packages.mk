# The Debian packages that each job needs. Plain `make` only names the missing ones; the other jobs install them.

BUILD_PACKAGES += gcc libc6-dev clang bpftool libbpf-dev libdw-dev libelf-dev libzstd-dev zlib1g-dev liblzma-dev \
	libdeflate-dev libzydis-dev libiberty-dev libjansson-dev libxxhash-dev uthash-dev

TEST_PACKAGES += libcunit1-dev python3-pytest
# The servers that the tests start on loopback, and their clients.
# A name that ends in ? is left out where apt does not have it, as Debian 13 has no ClickHouse; its test is then skipped.
TEST_PACKAGES += clickhouse-client? clickhouse-server? libmariadb3 mariadb-server-core memcached nginx openssl \
	postgresql python3-psycopg2 python3-pymysql redis-server redis-tools
# What builds and runs the workloads.
TEST_PACKAGES += binutils-gold?
TEST_PACKAGES += binutils default-jdk-headless dwz g++ gcc-multilib golang-go libdebuginfod1 musl-tools nodejs rustc \
	xz-utils
# Other readers of what txprof counts, writes and installs.
TEST_PACKAGES += chromium chromium-driver dpkg-dev firefox-esr fonts-dejavu-core golang-github-google-pprof-dev \
	hercules man-db python3-selenium python3-zstandard strace systemd

LINT_PACKAGES += clang-format clang-tidy eslint flake8 libcunit1-dev shellcheck

.PHONY: build-packages-present build-packages test-packages lint-packages ci-packages

build-packages-present:
ifneq ($(shell command -v apt-get),)
	@mk/packages.sh check $(BUILD_PACKAGES)
else
	@mk/missing.sh '$(CC) $(CPPFLAGS) $(LDFLAGS)' '$(CLANG) $(BPFTOOL)' '$(COLLECTORS_LIBS) $(POSTPROC_LIBS)'
endif

build-packages:
	@mk/packages.sh install $(BUILD_PACKAGES)

test-packages:
	@mk/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES)

lint-packages:
	@mk/packages.sh install $(BUILD_PACKAGES) $(LINT_PACKAGES)

ci-packages:
	@mk/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES) $(KERNEL_PACKAGES)
