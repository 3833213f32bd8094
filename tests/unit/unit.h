/* Declares unit tests. Each file is a CUnit suite, and each TEST adds itself to it. */
#pragma once

#include <CUnit/CUnit.h>

void unit_add(const char *file, const char *name, void (*test)(void));

#define TEST(name)                                                                                                     \
	static void name(void);                                                                                        \
	__attribute__((constructor)) static void add_##name(void)                                                      \
	{                                                                                                              \
		unit_add(__FILE__, #name, name);                                                                       \
	}                                                                                                              \
	static void name(void)
