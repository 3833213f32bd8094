/* The PROXY protocol, versions 1 and 2. */
#include "collectors/actions/protocol.h"

size_t proxy_header_length(const uint8_t *bytes, size_t length)
{
	static const char signature[] = "\r\n\r\n\0\r\nQUIT\n";
	struct span rest = {(const char *)bytes, length};

	if (length >= 16 && !memcmp(bytes, signature, sizeof signature - 1))
		return 16 + big_endian(bytes + 14, 2);
	if (span_begins(rest, "PROXY TCP") || span_begins(rest, "PROXY UNKNOWN"))
		return span_take(&rest, '\n').length + 1;
	return 0;
}
