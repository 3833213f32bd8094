/* Names of system calls and errors. */
#include "collectors/macros/names.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/syscall.h>

TEST(a_32_bit_call_is_not_named_from_the_64_bit_table)
{
	CU_ASSERT_STRING_EQUAL(macro_name(20), "writev");
	CU_ASSERT_STRING_EQUAL(macro_name(20 | MACRO_COMPAT), "ia32:getpid");
	CU_ASSERT_EQUAL(macro_number("getpid", false), SYS_getpid);
	CU_ASSERT_EQUAL(macro_number("getpid", true), 20);
	CU_ASSERT_EQUAL(macro_number("socketcall", false), -1);
	CU_ASSERT_EQUAL(macro_number("", false), -1);
}

TEST(calls_newer_than_the_headers_have_a_name_or_their_number)
{
	CU_ASSERT_STRING_EQUAL(macro_name(462), "mseal");
	CU_ASSERT_STRING_EQUAL(macro_name(511), "syscall_511");
	CU_ASSERT_STRING_EQUAL(macro_name(511 | MACRO_COMPAT), "ia32:syscall_511");
	CU_ASSERT_STRING_EQUAL(macro_name(MACRO_OTHER), "syscall_other");
	CU_ASSERT_STRING_EQUAL(macro_name(UINT32_MAX), "syscall_other");
}

TEST(errors_include_the_restart_codes)
{
	CU_ASSERT_STRING_EQUAL(errno_name(ENOENT), "ENOENT");
	CU_ASSERT_STRING_EQUAL(errno_name(516), "ERESTART_RESTARTBLOCK");
	CU_ASSERT_STRING_EQUAL(errno_name(524), "ENOTSUPP");
	CU_ASSERT_PTR_NULL(errno_name(0));
	CU_ASSERT_PTR_NULL(errno_name(4000));
}
