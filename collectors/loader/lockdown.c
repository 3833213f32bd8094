/* The file lists the modes, with the current one in brackets. */
#include "collectors/loader/lockdown.h"

#include "formats/base/memory.h"

#include <string.h>

struct lockdown lockdown_read(void)
{
	AUTO_FCLOSE FILE *file = fopen("/sys/kernel/security/lockdown", "re");
	struct lockdown lockdown = {0};
	char modes[128];
	const char *current = file && fgets(modes, sizeof modes, file) ? strchr(modes, '[') : NULL;

	if (current)
		sscanf(current, "[%31[^]]", lockdown.mode);
	lockdown.forbids_probes = strcmp(lockdown.mode, "confidentiality") == 0;
	return lockdown;
}
