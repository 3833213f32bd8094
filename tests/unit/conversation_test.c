/* The rule of turns, and what a conversation does before it knows its protocol. */
#include "collectors/protocols/conversation.h"
#include "formats/base/memory.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <malloc.h>
#include <string.h>

TEST(unknown_bytes_go_by_turns)
{
	SCRIPT(0, "2-5 ? turns\n6-7 ? turns late\n10-10 ? turns unanswered\n", SEND("welcome\n"), RECEIVE("secret"),
	       RECEIVE("\n"), SEND("a"), SEND("b"), RECEIVE("hello\r\n"), SEND("c"), EXPIRE, SEND("pushed"),
	       RECEIVE("\7\0\0\0\3secret"), EXPIRE);
}

TEST(an_unknown_protocol_says_that_it_goes_by_turns)
{
	AUTO_FREE char *lines = script_describe(SCRIPT_LIMITS, STEPS(RECEIVE("{}\n"), SEND("{}\n")));

	CU_ASSERT_PTR_NOT_NULL(strstr(lines, "split by turns"));
}

TEST(a_chance_likeness_does_not_name_an_unknown_protocol)
{
#define TURN RECEIVE("{}"), SEND("{}")
	AUTO_FREE char *lines = script_describe(SCRIPT_OLD, STEPS(TURN, TURN, TURN, TURN, TURN, TURN, TURN, TURN,
								  RECEIVE("\x81\x82maskhi"), SEND("{}")));

	CU_ASSERT_PTR_NOT_NULL(strstr(lines, "17-18 ? turns late\n"));
}

static struct exchange *begin_in_owner(void *owner)
{
	return memset(owner, 0, sizeof(struct exchange));
}

static void ignore_part(void *owner, struct exchange *exchange)
{
	(void)owner;
	(void)exchange;
}

static void free_path(void *owner, struct exchange *exchange, enum exchange_ending ending)
{
	(void)owner;
	(void)ending;
	free(exchange->path);
}

TEST(fifty_thousand_unfinished_requests_fit_in_60_megabytes)
{
	static const struct conversation_listener listener = {begin_in_owner, ignore_part, free_path, NULL};
	static const uint8_t unfinished[4096] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\x40\0\1\4\0\0\0\1";
	static struct conversation *conversations[50000];
	static struct exchange exchanges[ARRAY_SIZE(conversations)];
	struct protocols *protocols = protocols_new(&listener);
	size_t before = mallinfo2().uordblks;

	for (size_t i = 0; i < ARRAY_SIZE(conversations); i++) {
		conversations[i] = conversation_new(protocols, &exchanges[i], true);
		conversation_take(conversations[i], &(struct payload){false, sizeof unfinished, unfinished,
								      .head_length = sizeof unfinished});
	}
	CU_ASSERT(conversation_needs_all_bytes(conversations[0]));
	CU_ASSERT(mallinfo2().uordblks - before < 60000000);
	for (size_t i = 0; i < ARRAY_SIZE(conversations); i++)
		conversation_free(conversations[i]);
	protocols_free(protocols);
}
