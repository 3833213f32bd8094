/* What collecting needs of the machine, checked one thing at a time. */
#pragma once

#include "formats/base/memory.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, /* collecting works, with something missing */
	VERDICT_BROKEN,
};

struct finding {
	const char *subject;
	enum verdict verdict;
	char text[1024];
	char remedy[512]; /* empty when there is nothing to mend */
};

typedef VEC(struct finding) findings;

/* Adds a finding. `remedy` may be NULL. */
__attribute__((format(printf, 5, 6))) void finding_add(findings *found, const char *subject, enum verdict verdict,
						       const char *remedy, const char *format, ...);

/* Looks at the kernel, this process's privileges and its namespaces. */
void check_machine(findings *found);
