# What collectors/protocols needs: libnghttp2 decodes the fields of HTTP/2's headers.

BUILD_PACKAGES += libnghttp2-dev
COLLECTORS_LIBS += -lnghttp2
