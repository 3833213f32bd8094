/* HTTP/2, which is detected but not followed: its requests overlap, and their headers are compressed with state. */
#include "collectors/actions/protocol.h"

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define HEADER 9

#define LIMIT_HTTP2                                                                                                    \
	"HTTP/2 overlaps requests on a connection, so a turn may hold several or a part of one, and is named after "   \
	"its port; markers from txprof.h give an entry for each"

enum frame_type {
	DATA,
	HEADERS,
	PRIORITY,
	RST_STREAM,
	SETTINGS,
	PING = 6,
	GOAWAY,
	WINDOW_UPDATE,
	CONTINUATION,
};

static bool is_clients_frame(uint8_t type, uint32_t length, uint32_t stream)
{
	switch (type) {
	case DATA:
	case HEADERS:
	case CONTINUATION:
		return stream % 2;
	case PRIORITY:
		return stream && length == 5;
	case RST_STREAM:
		return stream && length == 4;
	case SETTINGS:
		return !stream && length % 6 == 0;
	case PING:
		return !stream && length == 8;
	case GOAWAY:
		return !stream && length >= 8;
	case WINDOW_UPDATE:
		return length == 4;
	default:
		return false;
	}
}

static bool read_http2(struct reading *reading)
{
	bool preface = span_begins(reading_span(reading, 0, UINT64_MAX), PREFACE), work = false;

	reading->end = preface ? strlen(PREFACE) : 0;
	while (reading_shows(reading, reading->end, HEADER)) {
		const uint8_t *header = reading->bytes + reading->end;
		uint32_t length = big_endian(header, 3);

		if (!is_clients_frame(header[3], length, big_endian(header + 5, 4)))
			break;
		reading->action.commands += header[3] == HEADERS;
		work |= header[3] == HEADERS || header[3] == DATA || header[3] == CONTINUATION;
		reading->end += HEADER + length;
	}
	if (!preface && !reading->expected && !(reading->action.commands && reading->end == reading->total))
		return false;
	if (!work && reading->end == reading->total)
		reading_is_handshake(reading, "HTTP/2 control");
	reading->action.limit = LIMIT_HTTP2;
	return true;
}

const struct protocol http2_protocol = {.read = read_http2, .takes_over = true};
