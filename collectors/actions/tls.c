/* TLS records, seen from outside: all that shows is which turns are the handshake. */
#include "collectors/actions/protocol.h"

#define HEADER 5
#define LONGEST_RECORD (16384 + 2048)
#define SEALED_ALERT 19 /* TLS 1.3 sends an alert as data: two bytes, the true type and a tag */

#define LIMIT_ENCRYPTED                                                                                                \
	"encrypted requests are named after their port; for a server that uses OpenSSL, --tls gives their actions"
#define LIMIT_HANDSHAKE "a TLS handshake adds turns of its own, which are named \"TLS handshake\""

enum record_kind {
	CHANGE_CIPHER = 20,
	ALERT,
	HANDSHAKE,
	DATA,
};

static bool read_tls(struct reading *reading)
{
	unsigned data = 0, setup = 0;
	bool finished_is_next = false;

	while (reading_shows(reading, reading->end, HEADER)) {
		const uint8_t *header = reading->bytes + reading->end;
		uint32_t length = big_endian(header + 3, 2);

		if (header[0] < CHANGE_CIPHER || header[0] > DATA || header[1] != 3 || header[2] > 4 || !length ||
		    length > LONGEST_RECORD)
			break;
		/* In TLS 1.3 the client's Finished passes for data. */
		if (header[0] == CHANGE_CIPHER || header[0] == HANDSHAKE || finished_is_next)
			setup++;
		else if (header[0] == DATA && length != SEALED_ALERT)
			data++;
		finished_is_next = header[0] == CHANGE_CIPHER;
		reading->end += HEADER + length;
	}
	if (!reading->end)
		return false;

	/* With --tls the next turn may be plain text, of which nothing is owed. */
	if (data) {
		reading->action.limit = LIMIT_ENCRYPTED;
		reading->end = reading->total;
	} else {
		reading_is_handshake(reading, setup ? "TLS handshake" : "TLS close");
		reading->action.limit = setup ? LIMIT_HANDSHAKE : NULL;
	}
	return true;
}

const struct protocol tls_protocol = {.read = read_tls, .takes_over = true, .gives_way = true};
