/* Matches a file's symbols against the specs, and merges the probes that different purposes put on one instruction. */
#include "collectors/probes/plan.h"

#include "collectors/probes/exits.h"
#include "collectors/probes/go_arguments.h"
#include "collectors/probes/marker_notes.h"
#include "formats/elf/source.h"

/* A call's end is the end of whatever it jumps to. A trace shows the jump instead, as the stack does. */
#define FOLLOWING_PURPOSES (PURPOSE_ENTRY | PURPOSE_TLS)
#define LONGEST_TAIL_CHAIN 8
/* Probes wait while the DWARF is read. */
#define LARGEST_SEARCHED_DWARF (64 << 20)

struct planner {
	struct plan plan;
	struct code code;
	const char *path;
	struct probe_specs *probe_specs;
	uint32_t first_function;
	struct map followed; /* by address: the purposes for which a tail call's target has its exits probed */
};

/* What the specs make of the symbols at one address. */
struct match {
	char *name;
	uint8_t purposes;
	enum tls_call tls;
	bool indirect;
	VEC(struct probe_spec *) probe_specs;
};

static struct planned_site *site_at_offset(struct plan *plan, uint64_t offset)
{
	struct planned_site *planned = map_get(&plan->sites, &offset, sizeof offset, sizeof *planned, NULL);

	planned->offset = offset;
	return planned;
}

/* Of an instruction that has been read from the file. */
static uint64_t offset_of(const struct planner *planner, uint64_t address)
{
	uint64_t offset = 0;

	image_offset_of(planner->code.image, address, &offset);
	return offset;
}

static struct probe_site *site_at(struct planner *planner, uint64_t address)
{
	struct probe_site *site = &site_at_offset(&planner->plan, offset_of(planner, address))->site;

	site->in_go = planner->code.is_go;
	return site;
}

static void add_exits(struct planner *planner, struct function_code *code, uint8_t purposes, unsigned depth);

static bool follow_tail_call(struct planner *planner, uint64_t target, uint8_t purposes, unsigned depth)
{
	uint8_t *followed = map_get(&planner->followed, &target, sizeof target, 1, NULL);
	struct function_code code;

	if ((*followed & purposes) == purposes)
		return true;
	if (depth == LONGEST_TAIL_CHAIN || exits_find(&planner->code, target, &code) != NULL)
		return false;
	*followed |= purposes;
	add_exits(planner, &code, purposes, depth + 1);
	free(code.exits.items);
	return true;
}

static void add_exits(struct planner *planner, struct function_code *code, uint8_t purposes, unsigned depth)
{
	uint8_t following = purposes & FOLLOWING_PURPOSES;

	vec_for_each (found, &code->exits) {
		struct probe_site *site = site_at(planner, found->address);

		site->exit = found->exit;
		site->leaves |= purposes;
		if (following && found->exit.kind == LEAVE_JUMP && found->target &&
		    follow_tail_call(planner, found->target, following, depth))
			site->follows |= following;
	}
}

static struct probe_site *own_site(struct planner *planner, uint64_t address, uint32_t function,
				   const struct match *match)
{
	struct probe_site *site = site_at(planner, address);

	site->function = function;
	site->tls = (uint8_t)match->tls;
	return site;
}

static void add_sites(struct planner *planner, struct function_code *code, uint32_t number, const struct match *match)
{
	/* Go's Read is probed only as it returns. Its Write is as it begins, and where it goes back to begin again. */
	const bool is_go = match->tls == TLS_GO_READ || match->tls == TLS_GO_WRITE;
	const enum exit_kind go_exit = match->tls == TLS_GO_READ ? LEAVE_RETURN : LEAVE_AGAIN;
	const uint8_t others = match->purposes & ~PURPOSE_TLS;
	const uint8_t enters = match->tls == TLS_GO_READ ? others : match->purposes;
	const uint8_t leaves = is_go || match->tls == TLS_FREE ? others : match->purposes;

	if (enters)
		own_site(planner, code->enter, number, match)->enters = enters;
	if (leaves)
		add_exits(planner, code, leaves, 0);
	vec_for_each (found, &code->exits) {
		const bool is_for_tls = is_go && found->exit.kind == go_exit;

		if (!leaves && !is_for_tls)
			continue;
		struct probe_site *site = own_site(planner, found->address, number, match);

		site->exit = found->exit;
		site->leaves |= is_for_tls ? PURPOSE_TLS : 0;
	}
}

/* Why a function is not to be probed, whatever its exits are; or NULL. */
static const char *doubt_of(const struct planner *planner, uint64_t address, const struct match *match)
{
	if (match->indirect)
		return "it is an IFUNC, which only chooses among the functions that do the work";
	if (match->tls == TLS_GO_READ && !go_keeps_arguments(&planner->code, address))
		return "this version of Go does not keep its arguments until it returns";
	return NULL;
}

static void add_function(struct planner *planner, uint64_t address, struct match *match)
{
	uint32_t number = planner->first_function + (uint32_t)planner->plan.functions.count;
	struct function_code code;
	const char *doubt = doubt_of(planner, address, match) ?: exits_find(&planner->code, address, &code);

	vec_for_each (probe_spec, &match->probe_specs) {
		(*probe_spec)->matched++;
		(*probe_spec)->probed += doubt == NULL;
		if (doubt && !(*probe_spec)->first_doubt)
			(*probe_spec)->first_doubt = xasprintf("as for %s, %s", match->name, doubt);
	}
	*vec_add(&planner->plan.functions) =
		(struct planned_function){TAKE(match->name), offset_of(planner, address), match->purposes, doubt, 0};
	if (doubt)
		return;
	add_sites(planner, &code, number, match);
	free(code.exits.items);
}

static void match_symbol(const struct planner *planner, const struct symbol *symbol, struct match *match)
{
	struct function_names names = function_names_of(symbol->name);

	match->indirect |= symbol->indirect;
	vec_for_each (probe_spec, &planner->probe_specs->functions) {
		if (!probe_spec_matches(probe_spec, &names) || !probe_spec_covers_file(probe_spec, planner->path))
			continue;
		if (!match->name)
			match->name = xstrdup(names.source);
		if (probe_spec->purpose == PURPOSE_TLS)
			match->tls = probe_spec_tls_call(probe_spec, &names);
		match->purposes |= probe_spec->purpose;
		*vec_add(&match->probe_specs) = probe_spec;
	}
	free(names.source);
}

static void count_inlined(struct planner *planner, struct image *debug, const struct debug_search *search)
{
	const size_t count = planner->plan.functions.count;
	bool counted = false;
	GElf_Shdr header;

	vec_for_each (function, &planner->plan.functions)
		counted |= function->purposes & ~PURPOSE_TLS;
	if (!counted || !image_find_section(debug, ".debug_info", &header) || header.sh_size > LARGEST_SEARCHED_DWARF)
		return;

	AUTO(image) shared = debug_file_find_shared(debug, search);
	AUTO_FREE uint64_t *addresses = xcalloc(count, sizeof *addresses);
	AUTO_FREE unsigned *places = xcalloc(count, sizeof *places);
	struct source *source = source_open(debug, shared);

	for (size_t i = 0; i < count; i++)
		image_address_of(planner->code.image, planner->plan.functions.items[i].offset, &addresses[i]);
	if (source)
		source_count_inlined(source, addresses, count, places);
	for (size_t i = 0; i < count; i++)
		planner->plan.functions.items[i].inlined = places[i];
	source_free(source);
}

static void add_functions(struct planner *planner, const struct debug_search *search)
{
	struct image *image = planner->code.image;
	AUTO(image) debug = debug_file_find(image, search);
	AUTO(symbols) symbols = symbols_read(image, debug);
	size_t count;
	const struct symbol *symbol = symbols_list(symbols, SYMBOL_FUNCTION, &count), *end = symbol + count;

	planner->code = code_open(image, symbols);
	while (symbol < end) {
		uint64_t address = symbol->address;
		struct match match = {0};

		for (; symbol < end && symbol->address == address; symbol++)
			if (!is_cold_part(symbol->name))
				match_symbol(planner, symbol, &match);
		if (match.name)
			add_function(planner, address, &match);
		free(match.probe_specs.items);
	}
	code_close(&planner->code);
	count_inlined(planner, debug ?: image, search);
}

static void add_markers(struct plan *plan, struct image *image, unsigned calls)
{
	struct marker_notes notes = marker_notes_read(image);

	vec_for_each (note, &notes.found) {
		struct planned_site *planned;

		if (!(calls & 1U << note->call))
			continue;
		plan->markers++;
		planned = site_at_offset(plan, note->offset);
		planned->semaphore_offset = note->semaphore_offset;
		planned->site.marker = (uint8_t)note->call;
	}
	plan->refused_markers = notes.refused;
	free(notes.found.items);
}

static bool wants_functions_of(struct probe_specs *probe_specs, const char *path)
{
	vec_for_each (probe_spec, &probe_specs->functions)
		if (probe_spec_covers_file(probe_spec, path))
			return true;
	return false;
}

struct plan plan_make(struct image *image, const struct debug_search *search, struct probe_specs *probe_specs,
		      uint32_t first_function)
{
	struct planner planner = {.code.image = image,
				  .path = search->path,
				  .probe_specs = probe_specs,
				  .first_function = first_function};

	if (wants_functions_of(probe_specs, search->path))
		add_functions(&planner, search);
	if (probe_specs->markers)
		add_markers(&planner.plan, image, probe_specs->markers);
	map_clear(&planner.followed);
	return planner.plan;
}

void plan_clear(struct plan *plan)
{
	map_clear(&plan->sites);
	vec_for_each (function, &plan->functions)
		free(function->name);
	free(plan->functions.items);
	*plan = (struct plan){0};
}
