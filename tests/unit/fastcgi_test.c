/* FastCGI, with records as nginx and PHP-FPM write them. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define BEGIN "\1\1\0\1\0\x08\0\0\0\1\0\0\0\0\0\0"
#define REQUEST BEGIN "\1\4\0\1\0\x46\2\0" PAIRS "\0\0\1\4\0\1\0\0\0\0"
#define PAIRS "\13\12SCRIPT_NAME/index.php\16\3REQUEST_METHODGET\13\x80\0\0\14REQUEST_URI/a?q=secret!"
#define END_OF_INPUT "\1\5\0\1\0\0\0\0"
#define PAGE "\1\6\0\1\0\x0a\0\0A: b\r\n\r\nok"
#define END "\1\3\0\1\0\x08\0\0\0\0\0\0\0\0\0\0"

TEST(fastcgi_is_named_as_http_is)
{
	SCRIPT(0, "1-4 GET /a =200\n5-6 GET /a =503 failed\n7-8 GET /a =302\n", RECEIVE(REQUEST END_OF_INPUT),
	       SEND(PAGE), EXPIRE, SEND(END), RECEIVE(REQUEST END_OF_INPUT),
	       SEND("\1\7\0\1\0\1\0\0!\1\6\0\1\0\x12\0\0Status: 503 No\r\n\r\n" END), RECEIVE(REQUEST END_OF_INPUT),
	       SEND("\1\6\0\1\0\x0f\0\0Location: /\r\n\r\n" END));
}

TEST(records_after_the_reply_are_no_request)
{
	SCRIPT(0, "1-2 GET /a =200\n", RECEIVE(REQUEST), SEND(PAGE END), RECEIVE(END_OF_INPUT));
	SCRIPT(SCRIPT_OLD, "3-4 GET /a =200\n", SEND(PAGE END), RECEIVE(END_OF_INPUT), RECEIVE(REQUEST),
	       SEND(PAGE END));
}

TEST(fastcgi_steps_over_unseen_middles)
{
	SCRIPT(0, "1-5 GET /a =200\n7-8 GET /a =200\n", RECEIVE_LONG(REQUEST, 20000, "body"), RECEIVE("more body"),
	       SEND_LONG(PAGE, 20000, "the last bytes of this write"), EXPIRE, SEND(END), RECEIVE(END_OF_INPUT),
	       RECEIVE(REQUEST), SEND(PAGE END));
	SCRIPT(0, "1-2 GET /a/...\n",
	       RECEIVE_LONG(BEGIN "\1\4\0\1\x20\0\0\0\16\3REQUEST_METHODGET\13\100REQUEST_URI/a/secret", 8151, ""),
	       SEND(END));
}

TEST(a_refused_fastcgi_request_has_failed)
{
	SCRIPT(0, "1-2 GET /a failed\n", RECEIVE(REQUEST), SEND("\1\3\0\1\0\x08\0\0\0\0\0\0\2\0\0\0"));
}
