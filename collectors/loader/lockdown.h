/* The kernel's lockdown, which Secure Boot may turn on. */
#pragma once

#include <stdbool.h>

struct lockdown {
	char mode[32]; /* empty if the kernel does not show it */
	bool forbids_probes;
};

struct lockdown lockdown_read(void);
