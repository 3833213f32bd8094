/* The system calls of x86-64 and of its 32-bit mode, by number and by name. */
#include "collectors/macros/names.h"

#include "formats/base/memory.h"

#include <pthread.h>
#include <string.h>

#define LONGEST_NAME 48

struct known_macro {
	const char *name;
	unsigned number;
};

#define MACRO(name, number) {#name, number},

static const struct known_macro native_macros[] = {
#include <macros_64.h>
	{"uretprobe", 335},
	{"uprobe", 336},
};

static const struct known_macro compat_macros[] = {
#include <macros_32.h>
};

/* Calls newer than the oldest supported headers. They have the same number in both tables. */
static const struct known_macro recent_macros[] = {
	{"cachestat", 451},	    {"fchmodat2", 452},		{"map_shadow_stack", 453}, {"futex_wake", 454},
	{"futex_wait", 455},	    {"futex_requeue", 456},	{"statmount", 457},	   {"listmount", 458},
	{"lsm_get_self_attr", 459}, {"lsm_set_self_attr", 460}, {"lsm_list_modules", 461}, {"mseal", 462},
	{"setxattrat", 463},	    {"getxattrat", 464},	{"listxattrat", 465},	   {"removexattrat", 466},
	{"open_tree_attr", 467},    {"file_getattr", 468},	{"file_setattr", 469},	   {"listns", 470},
	{"rseq_slice_yield", 471},
};

static char names[MACRO_OTHER][LONGEST_NAME];
static pthread_once_t names_made = PTHREAD_ONCE_INIT;

static const char *prefix_of(bool compat)
{
	return compat ? "ia32:" : "";
}

static void add_names(const struct known_macro *known, size_t count, bool compat)
{
	for (size_t i = 0; i < count; i++)
		if (known[i].number < MACRO_COMPAT)
			snprintf(names[known[i].number | (compat ? MACRO_COMPAT : 0)], LONGEST_NAME, "%s%s",
				 prefix_of(compat), known[i].name);
}

static void make_names(void)
{
	for (unsigned macro = 0; macro < MACRO_OTHER; macro++)
		snprintf(names[macro], LONGEST_NAME, "%ssyscall_%u", prefix_of(macro & MACRO_COMPAT),
			 macro % MACRO_COMPAT);
	add_names(recent_macros, ARRAY_SIZE(recent_macros), false);
	add_names(recent_macros, ARRAY_SIZE(recent_macros), true);
	add_names(native_macros, ARRAY_SIZE(native_macros), false);
	add_names(compat_macros, ARRAY_SIZE(compat_macros), true);
}

const char *macro_name(uint32_t macro)
{
	pthread_once(&names_made, make_names);
	return macro < MACRO_OTHER ? names[macro] : "syscall_other";
}

int macro_number(const char *name, bool compat)
{
	size_t prefix_length = strlen(prefix_of(compat));

	pthread_once(&names_made, make_names);
	for (int number = 0; number < MACRO_COMPAT; number++) {
		const char *candidate = names[number | (compat ? MACRO_COMPAT : 0)] + prefix_length;

		if (candidate[0] == name[0] && strcmp(candidate, name) == 0)
			return number;
	}
	return -1;
}
