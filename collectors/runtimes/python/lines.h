/* Decodes a CPython code object's table of lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the instruction `position` bytes into the code, in Python 3.`minor`; 0 if it has none. */
unsigned python_line(unsigned minor, const uint8_t *table, size_t size, unsigned first_line, int32_t position);
