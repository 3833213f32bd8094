/* unit-tests [WORD]: runs every unit test, or those whose file has WORD in its name. */
#include "tests/unit/unit.h"

#include <CUnit/Basic.h>
#include <string.h>

void unit_add(const char *file, const char *name, void (*test)(void))
{
	if (!CU_registry_initialized())
		CU_initialize_registry();
	CU_pSuite suite = CU_get_suite(file);
	CU_add_test(suite ? suite : CU_add_suite(file, NULL, NULL), name, test);
}

int main(int argc, char **argv)
{
	for (CU_pSuite suite = CU_get_registry()->pSuite; suite && argc > 1; suite = suite->pNext)
		CU_set_suite_active(suite, strstr(suite->pName, argv[1]) != NULL);
	CU_set_fail_on_inactive(CU_FALSE);
	CU_basic_set_mode(CU_BRM_NORMAL);
	CU_basic_run_tests();
	int failed = CU_get_number_of_failures() > 0 || CU_get_number_of_tests_run() == 0;
	CU_cleanup_registry();
	return failed;
}
