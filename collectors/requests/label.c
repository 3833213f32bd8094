/* Copies labels. */
#include "collectors/requests/claims.h"

#include "formats/base/memory.h"

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

struct label *label_copy(const struct label *label)
{
	struct label *copy = xcalloc(1, sizeof *copy);

	*copy = *label;
	copy->exchange.path = copy_text(label->exchange.path);
	copy->exchange.statement = NULL;
	copy->action = copy_text(label->action);
	copy->owner = copy_text(label->owner);
	return copy;
}
