/* Where one PHP process keeps its state. In its script_call, `line` is the current one, and `flags` a function's type.
 */
#pragma once

#include <linux/types.h>

#define PHP_STRING_LENGTH 16
#define PHP_STRING_TEXT 24
#define PHP_INTERNAL_FUNCTION 1

struct php_settings {
	__u64 current_frame; /* the address of the pointer to it */
	__u64 function_file; /* an offset; the first and last lines follow the field there */
};
