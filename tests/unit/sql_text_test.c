/* The text of statements. */
#include "collectors/protocols/sql_text.h"

#include "formats/base/memory.h"
#include "tests/unit/unit.h"

static void check(struct sql_source source, const char *text, const char *expected)
{
	char out[SQL_TEXT_LONGEST];

	source.text = (struct span){text, strlen(text)};
	sql_normalise(&source, out);
	if (strcmp(out, expected) != 0)
		printf("\n%s\n  became %s\n", text, out);
	CU_ASSERT_STRING_EQUAL(out, expected);

	source.cut = true;
	for (source.text.length = 0; source.text.length <= strlen(text); source.text.length++) {
		sql_normalise(&source, out);
		CU_ASSERT_PTR_NULL(strstr(out, "sec"));
	}
}

static const struct sql_source postgresql = {.dialect = SQL_POSTGRESQL, .backslash = SQL_BACKSLASH_PLAIN};
static const struct sql_source mysql = {.dialect = SQL_MYSQL, .backslash = SQL_BACKSLASH_ESCAPES};

TEST(literals_and_lists_become_one_mark_each)
{
	static const char *const cases[][2] = {
		{"select a1\n\tfrom t where b = 'sec''ret' and c>-1.5e-3 ;", "select a1 from t where b = ? and c>?"},
		{"UPDATE stock SET n = n - 1, m = NULL WHERE k IS NOT NULL",
		 "UPDATE stock SET n = n - ?, m = ? WHERE k IS NOT NULL"},
		{"select 1, 2 where id in ( 1,-2 , 0x3f,x'ff',true)", "select ?, ? where id in (?)"},
		{"insert into t (a,b) values (1,'secret'),(2,null), (3,'')", "insert into t (a, b) values (?)"},
		{"insert into t values (1, now(), 2), (3, now(), 4)", "insert into t values (?, now(), ?)"},
		{"select 1 where (a, b) in ((1, 2), (3, 4))", "select ? where (a, b) in ((?))"},
		{"select coalesce(a, a), f(x + 1, 1)", "select coalesce(a, a), f(x + ?, ?)"},
		{"/* secret */ select/*secret*/a -- secret\n, b", "select a, b"},
		{"begin; savepoint secret_1; set role = secret", "begin; savepoint ?; set role = ?"},
		{"", ""},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		check(postgresql, cases[i][0], cases[i][1]);
		check(mysql, cases[i][0], cases[i][1]);
	}
}

TEST(postgresql_has_its_own_quotes_and_comments)
{
	check(postgresql, "select $a$ ' $$ secret $a$, $$secret$$, a$b$", "select ?, ?, a$b$");
	check(postgresql, "select E'\\' secret', 'c:\\', 'secret', U&'secret'", "select ?, ?, ?, ?");
	check(postgresql, "select /* a /* ' */ secret */ \"a\"\"b\" # 1", "select \"a\"\"b\" # ?");
	check(postgresql, "select array[$1::int, $2::int, $3::int]", "select array[?::int]");
	check(postgresql, "select E'a'\n'\\' secret '", "select ...");
	check(postgresql, "SET search_path TO secret, \"secret\"", "SET search_path TO ?, ?");
}

TEST(mysql_has_its_own_quotes_and_comments)
{
	check(mysql, "select \"secret\", 'a\\' secret', `a'b`, _utf8'secret' # secret", "select ?, ?, `a'b`, ?");
	check(mysql, "select /*+ secret */ a /*!99999 secret */ from t where b in (?, ?)",
	      "select a from t where b in (?)");
	check(mysql, "select a /*!50000 , '*/ secret ' */", "select a ...");
	check(mysql, "select a /* /* */ secret */", "select a ...");
}

TEST(text_that_can_be_read_in_two_ways_is_left_out)
{
	struct sql_source unknown = {.dialect = SQL_MYSQL};

	check(unknown, "select a, 'c:\\', ' secret \\'', b", "select a ...");
	check(unknown, "select 'a\\\\', 'b\\n', c", "select ?, ?, c");
	check(mysql, "select a, '\x95\\', ' secret ', b", "select a ...");
	check(mysql, "select a where b = 'O'secret' and c = 'D'secret'", "select a where b = ...");
	check(postgresql, "select a where b = 'Bob' s name' and c = 1", "select a where b = ...");
	check(postgresql, "select a /* secret", "select a ...");
}

TEST(a_long_list_reads_the_same_wherever_it_is_cut)
{
	static const char text[] = "insert into t values (1, now(), 'a'), (22, now(), 'b'), (-3, now(), null), (4";
	struct sql_source source = {.text.text = text, .cut = true};
	char out[SQL_TEXT_LONGEST];

	for (source.text.length = 40; source.text.length < sizeof text; source.text.length++) {
		sql_normalise(&source, out);
		CU_ASSERT_STRING_EQUAL(out, "insert into t values (?, now(), ?) ...");
	}
}

TEST(a_statement_that_does_not_fit_says_so)
{
	char text[3 * SQL_TEXT_LONGEST], out[SQL_TEXT_LONGEST];

	for (size_t i = 0; i < sizeof text; i++)
		text[i] = "a,"[i % 2];
	size_t length = sql_normalise(&(struct sql_source){.text = {text, sizeof text}}, out);
	CU_ASSERT_FATAL(length > SQL_TEXT_LONGEST - 16 && length < SQL_TEXT_LONGEST);
	CU_ASSERT_STRING_EQUAL(out + length - 8, "a, a ...");
}
