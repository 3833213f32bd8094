/* Finds each macro's signature, and derives from it both the capture plan and the decoding. */
#include "collectors/macros/parameters.h"

#include "collectors/macros/names.h"
#include "collectors/macros/types.h"
#include "formats/base/memory.h"

#include <string.h>

struct parameters {
	bool with_data;
	const struct type *types[MACRO_OTHER + 1][CALL_VALUES];
};

const struct signature *const all_signatures[] = {
	file_signatures,    io_signatures,     socket_signatures, memory_signatures,
	process_signatures, signal_signatures, wait_signatures,	  NULL,
};

/* These calls take different arguments in 32-bit mode, and the types in their signatures do not show that. */
static const char other_in_compat[] = "chown fchown lchown setuid setgid fanotify_mark";

static void set_raw(const struct type **types, unsigned count)
{
	for (unsigned i = 0; i < CALL_VALUES; i++)
		types[i] = i < count ? &hex_type : NULL;
}

static bool suits_compat(const struct type *const *types)
{
	for (unsigned i = 0; i < CALL_VALUES; i++)
		if (types[i] && types[i]->native_only)
			return false;
	return true;
}

static void assign(struct parameters *parameters, const char *names, bool compat, const struct type *const *types)
{
	AUTO_FREE char *copy = xstrdup(names);
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, " "));) {
		int number = macro_number(name, compat);

		if (number >= 0)
			memcpy(parameters->types[number | (compat ? MACRO_COMPAT : 0)], types,
			       sizeof parameters->types[0]);
	}
}

static void assign_both(struct parameters *parameters, const char *names, const struct type *const *types)
{
	assign(parameters, names, false, types);
	if (suits_compat(types))
		assign(parameters, names, true, types);
}

struct parameters *parameters_new(bool with_data)
{
	struct parameters *parameters = xcalloc(1, sizeof *parameters);
	const struct type *raw[CALL_VALUES];

	parameters->with_data = with_data;
	for (unsigned macro = 0; macro <= MACRO_OTHER; macro++)
		set_raw(parameters->types[macro], CALL_ARGUMENTS);
	for (unsigned count = 0; count < CALL_ARGUMENTS; count++) {
		set_raw(raw, count);
		assign_both(parameters, undecoded_macros[count], raw);
	}
	for (const struct signature *const *list = all_signatures; *list; list++)
		for (const struct signature *signature = *list; signature->names; signature++)
			assign_both(parameters, signature->names, signature->types);
	set_raw(raw, CALL_ARGUMENTS);
	assign(parameters, other_in_compat, true, raw);
	return parameters;
}

static const struct type *const *types_of(const struct parameters *parameters, uint32_t macro)
{
	return parameters->types[macro < MACRO_OTHER ? macro : MACRO_OTHER];
}

static struct capture_rule rule_for(const struct type *type, bool with_data)
{
	if (!type->private || with_data)
		return type->capture;
	/* The buffers' lengths and the address are not payload, so they are captured without --data too. */
	if (type->capture.kind == CAPTURE_VECTOR || type->capture.kind == CAPTURE_MESSAGE)
		return (struct capture_rule){type->capture.kind, 0};
	return (struct capture_rule){CAPTURE_NOTHING, 0};
}

struct capture_plan parameters_plan(const struct parameters *parameters, uint32_t macro)
{
	const struct type *const *types = types_of(parameters, macro);
	struct capture_plan plan = {0};

	for (unsigned i = 0; i < CALL_VALUES; i++) {
		if (!types[i])
			continue;
		plan.rules[i] = rule_for(types[i], parameters->with_data);
		if (plan.rules[i].kind != CAPTURE_NOTHING)
			*(types[i]->output ? &plan.after : &plan.before) |= 1U << i;
	}
	return plan;
}

const char *parameters_decode(const struct parameters *parameters, const struct call *call, struct line *line)
{
	const struct type *const *types = types_of(parameters, call->macro);

	line->length = 0;
	for (unsigned i = 0; i < CALL_VALUES; i++) {
		const struct type *type = types[i];

		if (!type || (type->unused && type->unused(call)))
			continue;
		if (line->length)
			line_add(line, i == CALL_RESULT ? " => " : ", ");
		type->print(line, &(struct argument){call, type, i, call->values[i]});
	}
	return line_finish(line);
}

void parameters_free(struct parameters *parameters)
{
	free(parameters);
}
