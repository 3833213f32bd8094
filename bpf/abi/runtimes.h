/* What the collector tells the kernel side about a process's language runtime. See collectors/runtimes/runtime.h. */
#pragma once

#include <linux/types.h>

enum runtime_id {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_HOTSPOT,
	RUNTIME_NODE,
	RUNTIME_GO,
	RUNTIME_PHP,
	RUNTIME_RUBY,
	RUNTIMES,
};

#define RUNTIME_SETTINGS_WORDS 31

/* A sample can interrupt another hook on the same CPU, so they take buffers in turn. */
#define WORD_BUFFERS 2

struct runtime_settings {
	__u64 runtime;			   /* an enum runtime_id */
	__u64 own[RUNTIME_SETTINGS_WORDS]; /* a struct of that runtime's, which has a header here */
};
