/* Tells the hooks what each system call does. */
#pragma once

#include "bpf/abi/settings.h"

void roles_fill(__u8 roles[MACROS]);
