# What collectors/protocols needs: libnghttp2 decodes the fields of HTTP/2's headers.

BUILD_PACKAGES += libnghttp2-dev
COLLECTORS_LIBS += -lnghttp2
TEST_PACKAGES += gunicorn php-fpm python3-grpcio

.PHONY: bench-protocols

# What following a request costs in each protocol, and what an idle connection holds.
bench-protocols: $(BUILD)/bench/protocols
	@$<

$(BUILD)/bench/protocols: $(BUILD)/obj/tests/bench/protocols.o $(BUILD)/libcollectors.a $(BUILD)/libformats.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ $(COLLECTORS_LIBS) -o $@

# The databases that `make test-runtimes` tries beside Debian's.
RUNTIME_VERSIONS += mysql=8.0 mysql=9 postgresql=13 postgresql=18
RUNTIME_TESTS += tests/system/test_databases.py tests/system/mysql_only.py
