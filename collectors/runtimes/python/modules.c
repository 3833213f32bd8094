/* Goes through a dictionary's entries in order, since a name's hash depends on a secret of the process. */
#include "collectors/runtimes/python/modules.h"

#define MODULE_DICT 16
#define MOST_INTERPRETERS 256
#define MOST_ENTRIES 30000

static bool is_text(const struct python_layout *layout, struct target *target, uint64_t string, const char *text)
{
	uint64_t words[16];
	const size_t length = strlen(text), bytes = layout->ascii_text + length;

	return bytes <= sizeof words && target_read(target, string, words, bytes) &&
	       words[PYTHON_STRING_LENGTH / 8] == length &&
	       memcmp((char *)words + layout->ascii_text, text, length) == 0;
}

uint64_t python_lookup(const struct python_process *process, uint64_t dict, const char *name)
{
	const struct python_layout *layout = &process->settings.layout;
	struct target *target = process->base.target;
	const uint64_t address = target_word(target, dict + PYTHON_DICT_KEYS);
	struct python_entries entries;
	union python_keys keys;

	if (python_type_of(process, dict) != process->settings.types.dict ||
	    !target_read(target, address, &keys, sizeof keys))
		return 0;
	python_find_entries(layout->minor, address, &keys, &entries);

	const size_t words = (entries.count < MOST_ENTRIES ? entries.count : MOST_ENTRIES) * entries.words;
	AUTO_FREE uint64_t *table = xcalloc(words + 1, sizeof *table);

	target_read(target, entries.address, table, words * sizeof *table);
	for (size_t end = entries.words; end <= words; end += entries.words)
		if (is_text(layout, target, table[end - 2], name))
			return table[end - 1];
	return 0;
}

uint64_t python_main_interpreter(const struct python_process *process)
{
	struct target *target = process->base.target;
	uint64_t oldest = 0, next = target_word(target, process->settings.interpreters);

	for (unsigned i = 0; next && i < MOST_INTERPRETERS; i++) {
		oldest = next;
		next = target_word(target, oldest + process->settings.layout.interpreter_next);
	}
	return oldest;
}

uint64_t python_module(const struct python_process *process, const char *name)
{
	struct target *target = process->base.target;
	const uint64_t modules =
		target_word(target, python_main_interpreter(process) + process->settings.tasks.interpreter_modules);

	return target_word(target, python_lookup(process, modules, name) + MODULE_DICT);
}
