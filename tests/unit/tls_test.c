/* TLS from outside. The records have the types and lengths that OpenSSL, Go and Java give them. */
#include "formats/base/memory.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <string.h>

#define RECORD(kind, type, length)                                                                                     \
	{                                                                                                              \
		kind, (const char[]){type, 3, 3, (char)((length) >> 8), (char)(length)}, 5, length, "", 0              \
	}
#define IN(type, length) RECORD(STEP_RECEIVE, type, length)
#define OUT(type, length) RECORD(STEP_SEND, type, length)

enum {
	CIPHER = 20,
	ALERT,
	HANDSHAKE,
	DATA
};

/* Seven steps. */
#define HANDSHAKE_13                                                                                                   \
	IN(HANDSHAKE, 512), OUT(HANDSHAKE, 122), OUT(DATA, 23), OUT(DATA, 900), OUT(DATA, 69), IN(CIPHER, 1),          \
		IN(DATA, 69)
#define FLIGHT "1-5 TLS handshake handshake\n"

TEST(tickets_and_the_closing_alert_of_tls_13_are_no_part_of_a_reply)
{
	SCRIPT(0, FLIGHT "6-9 TLS handshake handshake\n10-12 ? turns\n14-14 TLS close handshake one-way\n",
	       HANDSHAKE_13, OUT(DATA, 250), OUT(DATA, 250), IN(DATA, 90), OUT(DATA, 200), OUT(DATA, 16401),
	       OUT(DATA, 19), IN(DATA, 19));
	SCRIPT(0, FLIGHT "6-7 TLS handshake handshake one-way\n8-13 ? turns late\n", HANDSHAKE_13, IN(DATA, 90),
	       OUT(DATA, 250), OUT(DATA, 250), EXPIRE, IN(DATA, 500), OUT(DATA, 200), OUT(DATA, 19));
}

TEST(javas_alert_is_padded)
{
	SCRIPT(0, "1-3 TLS handshake handshake\n4-5 TLS handshake handshake\n6-7 ? turns late\n", IN(HANDSHAKE, 512),
	       OUT(HANDSHAKE, 122), OUT(DATA, 85), IN(DATA, 69), OUT(DATA, 1100), IN(DATA, 90), OUT(DATA, 200),
	       OUT(DATA, 35), OUT(DATA, 35));
	SCRIPT(0, FLIGHT "6-7 TLS handshake handshake one-way\n8-10 ? turns late\n", HANDSHAKE_13, IN(DATA, 90),
	       OUT(DATA, 200), OUT(DATA, 35));
}

TEST(the_handshake_and_alert_of_tls_12_are_no_part_of_a_reply)
{
	SCRIPT(0, "1-2 TLS handshake handshake\n3-5 TLS handshake handshake one-way\n6-11 ? turns late\n",
	       IN(HANDSHAKE, 200), OUT(HANDSHAKE, 900), IN(HANDSHAKE, 37), IN(CIPHER, 1), IN(HANDSHAKE, 40),
	       IN(DATA, 69), OUT(HANDSHAKE, 186), OUT(CIPHER, 1), OUT(HANDSHAKE, 40), EXPIRE, OUT(DATA, 200),
	       OUT(ALERT, 26));
}

TEST(a_reply_as_short_as_an_alert_is_one_only_if_the_connection_goes_on)
{
	SCRIPT(SCRIPT_OLD, "1-2 ? turns\n3-4 ? turns unanswered\n", IN(DATA, 90), OUT(DATA, 19), IN(DATA, 90),
	       OUT(DATA, 19));
}

TEST(tls_finds_its_records_again)
{
	SCRIPT(SCRIPT_OLD | SCRIPT_WHOLE, "1-3 ? turns\n5-7 ? lossy turns late\n", IN(DATA, 90),
	       SEND_LONG("\27\3\3\0\1a", 50000, "tail"), SEND("more of a record"), OUT(DATA, 19), IN(DATA, 90), LOSE,
	       OUT(DATA, 200), OUT(DATA, 19));
}

static bool says(const char *words, const struct step *steps, size_t count)
{
	AUTO_FREE char *lines = script_describe(SCRIPT_LIMITS, steps, count);

	return strstr(lines, words);
}

TEST(encrypted_traffic_that_is_not_in_turns_says_so)
{
#define HELLO                                                                                                          \
	RECEIVE("\26\3\1\0\x38\1\0\0\x34\3\3"                                                                          \
		"0123456789abcdef0123456789abcdef"                                                                     \
		"\0\0\2\x13\1\1\0\0\x09\0\x10\0\5\0\3\2h2")
#define NOT_TURNS "does not look like turns"
	CU_ASSERT(says("--tls", STEPS(HANDSHAKE_13, IN(DATA, 90), OUT(DATA, 200))));
	CU_ASSERT(!says("HTTP/2", STEPS(HANDSHAKE_13, IN(DATA, 30), OUT(DATA, 26), IN(DATA, 30), OUT(DATA, 26))));
	CU_ASSERT(says("offered HTTP/2", STEPS(HELLO, OUT(HANDSHAKE, 122), IN(DATA, 69), IN(DATA, 90))));
	CU_ASSERT(says(NOT_TURNS, STEPS(HELLO, OUT(HANDSHAKE, 122), IN(DATA, 69), IN(DATA, 26), IN(DATA, 90))));
	CU_ASSERT(says(NOT_TURNS, STEPS(IN(DATA, 30), IN(DATA, 60), OUT(DATA, 200), IN(DATA, 30), IN(DATA, 60))));
	CU_ASSERT(says(NOT_TURNS,
		       STEPS(IN(DATA, 60), OUT(DATA, 90), EXPIRE, OUT(DATA, 90), OUT(DATA, 90), IN(DATA, 60))));
}
