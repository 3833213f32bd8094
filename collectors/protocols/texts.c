/* Gives each verb and status one address. */
#include "collectors/protocols/state.h"

#define LONGEST_TEXT 64

/* Traffic chooses these, so one kind must not crowd out the other. */
static const unsigned most_interned[TEXT_KINDS] = {[TEXT_VERB] = 500, [TEXT_STATUS] = 4000};

const char *conversation_text(struct conversation *conversation, const char *constant)
{
	struct texts *texts = &conversation->protocols->texts;
	size_t slot = ((uintptr_t)constant * 0x9e3779b97f4a7c15 >> 32) % TEXT_CACHE_SLOTS;

	if (!constant)
		return NULL;
	if (texts->cache[slot].constant != constant) {
		texts->cache[slot].constant = constant;
		texts->cache[slot].text = map_key(map_get(&texts->all, constant, strlen(constant), 0, NULL));
	}
	return texts->cache[slot].text;
}

const char *conversation_intern(struct conversation *conversation, enum text_kind kind, struct span text)
{
	struct texts *texts = &conversation->protocols->texts;
	const void *known = map_find(&texts->all, text.text, text.length);

	if (known)
		return map_key(known);
	if (!text.length || text.length > LONGEST_TEXT || texts->interned[kind] >= most_interned[kind])
		return NULL;
	texts->interned[kind]++;
	return map_key(map_get(&texts->all, text.text, text.length, 0, NULL));
}
