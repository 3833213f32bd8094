/* Gathers symbols from every table that an image has, and chooses among the names of one address. */
#include "formats/elf/symbols.h"

#include "formats/elf/debug_file.h"
#include "formats/elf/go_table.h"

#include <string.h>

struct symbol_list {
	VEC(struct symbol) all;
	uint64_t *reach; /* for each, the furthest end of it and those before: symbols may nest */
};

struct symbols {
	struct symbol_list kinds[SYMBOL_KINDS];
	VEC(char *) texts;
};

/* Keeps a string table with each name ended where its version begins. Names share tails, and stay right. */
static const char *keep_names(struct symbols *symbols, const Elf_Data *data)
{
	char *names = memcpy(xrealloc(NULL, data->d_size + 1, 1), data->d_buf, data->d_size);

	names[data->d_size] = '\0';
	for (char *at = names; (at = memchr(at, '@', data->d_size - (size_t)(at - names)));)
		*at = '\0';
	*vec_add(&symbols->texts) = names;
	return names;
}

static void add_symbol(struct symbols *symbols, const GElf_Sym *entry, const char *name)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;

	if ((!function && type != STT_OBJECT) || !*name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    entry->st_size > UINT64_MAX - 1 - entry->st_value)
		return;
	*vec_add(&symbols->kinds[function ? SYMBOL_FUNCTION : SYMBOL_DATA].all) = (struct symbol){
		.address = entry->st_value,
		.size = entry->st_size,
		.name = name,
		.indirect = type == STT_GNU_IFUNC,
		.binding = GELF_ST_BIND(entry->st_info),
	};
}

static bool read_table(struct symbols *symbols, struct image *image, const char *name)
{
	GElf_Shdr header;
	GElf_Sym entry;
	Elf_Scn *section = image ? image_find_section(image, name, &header) : NULL;
	Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
	Elf_Data *strings = entries ? elf_getdata(elf_getscn(image_elf(image), header.sh_link), NULL) : NULL;

	if (!strings || !strings->d_buf)
		return false;
	const char *names = keep_names(symbols, strings);
	for (int i = 1; gelf_getsym(entries, i, &entry); i++)
		if (entry.st_name < strings->d_size)
			add_symbol(symbols, &entry, names + entry.st_name);
	return true;
}

static void read_go_table(struct symbols *symbols, struct image *image)
{
	AUTO(go_table) table = go_table_open(image);
	struct go_function function;

	for (size_t i = 0; table && i < go_table_count(table); i++) {
		if (!go_table_function(table, i, &function))
			continue;
		char *name = *vec_add(&symbols->texts) = xstrndup(function.name, 1024);
		*vec_add(&symbols->kinds[SYMBOL_FUNCTION].all) = (struct symbol){
			.address = function.address, .size = function.size, .name = name, .binding = STB_GLOBAL};
	}
}

/* At one address the best name comes first: read before __read, raise before gsignal, open before open64. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return COMPARE(!a->size, !b->size)
		?: COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL)
		?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
		?: COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK)
		?: COMPARE(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

static uint64_t end_of(const struct symbol *symbol)
{
	return symbol->address + (symbol->size ?: 1);
}

static void arrange(struct symbol_list *list)
{
	struct symbol *all = list->all.items;
	size_t kept = 0;
	uint64_t reach = 0;

	sort_items(all, list->all.count, sizeof *all, compare_symbols);
	list->reach = xcalloc(list->all.count, sizeof *list->reach);
	vec_for_each (symbol, &list->all) {
		symbol->alias = kept && all[kept - 1].address == symbol->address;
		if (symbol->alias && !strcmp(all[kept - 1].name, symbol->name))
			continue;
		if (!symbol->alias && end_of(symbol) > reach)
			reach = end_of(symbol);
		list->reach[kept] = reach;
		all[kept++] = *symbol;
	}
	list->all.count = kept;
}

struct symbols *symbols_read(struct image *image, struct image *debug)
{
	struct symbols *symbols = xcalloc(1, sizeof *symbols);

	read_table(symbols, image, ".dynsym");
	if (!read_table(symbols, debug, ".symtab") && !read_table(symbols, image, ".symtab")) {
		AUTO(image) embedded = debug_file_embedded(image);
		read_table(symbols, embedded, ".symtab");
		read_go_table(symbols, image);
	}
	for (int kind = 0; kind < SYMBOL_KINDS; kind++)
		arrange(&symbols->kinds[kind]);
	return symbols;
}

const struct symbol *symbols_list(const struct symbols *symbols, enum symbol_kind kind, size_t *count)
{
	*count = symbols->kinds[kind].all.count;
	return symbols->kinds[kind].all.items;
}

const struct symbol *symbols_at(const struct symbols *symbols, enum symbol_kind kind, uint64_t address)
{
	const struct symbol_list *list = &symbols->kinds[kind];
	size_t low = 0, high = list->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (list->all.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low && list->reach[low - 1] > address; low--) {
		const struct symbol *symbol = &list->all.items[low - 1];
		if (!symbol->alias && address < end_of(symbol))
			return symbol;
	}
	return NULL;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	for (int kind = 0; kind < SYMBOL_KINDS; kind++) {
		free(symbols->kinds[kind].all.items);
		free(symbols->kinds[kind].reach);
	}
	vec_for_each (text, &symbols->texts)
		free(*text);
	free(symbols->texts.items);
	free(symbols);
}
