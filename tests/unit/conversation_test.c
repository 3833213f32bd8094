/* The rule of turns, and what a conversation does before it knows its protocol. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

TEST(unknown_bytes_go_by_turns)
{
	SCRIPT(0, "2-5 ? turns\n6-7 ? turns late\n10-10 ? turns unanswered\n", SEND("welcome\n"), RECEIVE("secret"),
	       RECEIVE("\n"), SEND("a"), SEND("b"), RECEIVE("hello\r\n"), SEND("c"), EXPIRE, SEND("pushed"),
	       RECEIVE("\7\0\0\0\3secret"), EXPIRE);
}
