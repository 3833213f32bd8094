/* The bounds on what is remembered of prepared statements. */
#include "collectors/protocols/prepared.h"

#include "formats/base/memory.h"
#include "tests/unit/unit.h"

#include <malloc.h>

static struct span name_of(const unsigned *number)
{
	return (struct span){(const char *)number, sizeof *number};
}

TEST(a_connection_forgets_its_oldest_statements)
{
	struct prepared_store store = {0};
	struct prepared prepared = {0};

	for (unsigned number = 0; number <= PREPARED_A_CONNECTION; number++)
		prepared_add(&store, &prepared, name_of(&number), (struct statement){.text = "SELECT ?"});
	CU_ASSERT_PTR_NULL(prepared_find(&prepared, name_of(&(unsigned){0})));
	CU_ASSERT_STRING_EQUAL(prepared_find(&prepared, name_of(&(unsigned){1}))->text, "SELECT ?");
	CU_ASSERT_EQUAL(map_count(&store.texts), 1);
	prepared_clear(&store, &prepared);
	CU_ASSERT(!store.bytes && !map_count(&store.texts));
}

static size_t allocated(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

TEST(all_connections_together_stay_within_the_stated_memory)
{
	static struct prepared connections[5000];
	struct prepared_store store = {0};
	size_t before = allocated();

	for (unsigned number = 0; number < 200000; number++) {
		AUTO_FREE char *text = xasprintf("SELECT a FROM table_%u", number);

		prepared_add(&store, &connections[number % ARRAY_SIZE(connections)], name_of(&number),
			     (struct statement){.text = text});
	}
	CU_ASSERT(store.bytes > PREPARED_BYTES_IN_ALL * 0.99 && store.bytes <= PREPARED_BYTES_IN_ALL);
	CU_ASSERT(allocated() <= before + PREPARED_BYTES_IN_ALL);
	for (size_t i = 0; i < ARRAY_SIZE(connections); i++)
		prepared_clear(&store, &connections[i]);
	CU_ASSERT(!store.bytes && !map_count(&store.texts));
}
