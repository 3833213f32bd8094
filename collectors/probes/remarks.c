/* Keeps remarks under a lock. */
#include "collectors/probes/remarks.h"

#include "formats/base/memory.h"

#include <stdarg.h>
#include <string.h>

void remarks_add(struct remarks *remarks, uint64_t count, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&remarks->lock);
	*(uint64_t *)map_get(&remarks->counts, text, strlen(text), sizeof count, NULL) += count;
	pthread_mutex_unlock(&remarks->lock);
}

struct map remarks_take(struct remarks *remarks)
{
	struct map counts;

	pthread_mutex_lock(&remarks->lock);
	counts = remarks->counts;
	remarks->counts = (struct map){0};
	pthread_mutex_unlock(&remarks->lock);
	return counts;
}
