/* Reads this test program and libc, and damaged copies of a library. */
#include "formats/elf/debug_directory.h"
#include "formats/elf/debug_file.h"
#include "formats/elf/demangle.h"
#include "formats/elf/frame_rules.h"
#include "formats/elf/runtime.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#define SELF "/proc/self/exe"

static struct image *open_image(const char *path)
{
	struct image *image = NULL;
	struct error err;

	CU_ASSERT_FATAL(image_open(path, &image, &err) == 0);
	return image;
}

static const struct link_map *module_of(const void *address)
{
	struct link_map *module = NULL;
	Dl_info info;

	CU_ASSERT_FATAL(dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP));
	return module;
}

static uint64_t displacement_of(const void *address)
{
	return (uintptr_t)address - module_of(address)->l_addr;
}

static bool same(const char *text, const char *expected)
{
	return text && strcmp(text, expected) == 0;
}

static bool ends_with(const char *text, const char *end)
{
	return text && strlen(text) >= strlen(end) && same(text + strlen(text) - strlen(end), end);
}

static const void *return_address;
static unsigned inner_line, outer_line;

static __attribute__((noinline)) void note_return_address(void)
{
	return_address = __builtin_return_address(0);
}

static inline __attribute__((always_inline)) void inlined_caller(void)
{
	note_return_address(), inner_line = __LINE__;
}

static __attribute__((noinline)) void real_caller(void)
{
	inlined_caller(), outer_line = __LINE__;
}

TEST(a_return_address_is_named_by_its_call_with_line_and_inlined_function)
{
	AUTO(namer) namer = namer_new(open_image(SELF), NULL, NULL);
	struct code_name name;

	real_caller();
	namer_name(namer, displacement_of(return_address), true, &name);
	CU_ASSERT(same(name.function, "real_caller") && ends_with(name.object, "elf_test.c"));
	CU_ASSERT(ends_with(name.file, "elf_test.c") && name.line == outer_line);
	CU_ASSERT(name.has_start && name.start == displacement_of(real_caller));
	CU_ASSERT_EQUAL(name.displacement, displacement_of(return_address) - 5);
	CU_ASSERT(name.instruction && strncmp(name.instruction, "call ", 5) == 0);
	CU_ASSERT_FATAL(name.inlined.count == 1);
	CU_ASSERT(same(name.inlined.items[0].function, "inlined_caller") && name.inlined.items[0].line == inner_line);
	code_name_clear(&name);
}

TEST(libc_functions_have_the_names_that_users_know)
{
	static const char *const names[] = {"read",   "write", "open",	"qsort", "raise",
					    "malloc", "free",  "fopen", "fork"};
	const struct link_map *libc = module_of(gnu_get_libc_version());
	void *handle = dlopen(libc->l_name, RTLD_LAZY);
	AUTO(image) image = open_image(libc->l_name);
	AUTO(image) debug = debug_file_find(image, &(struct debug_search){0});
	AUTO(symbols) symbols = symbols_read(image, debug);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct symbol *symbol =
			symbols_at(symbols, SYMBOL_FUNCTION, displacement_of(dlsym(handle, names[i])) + 1);
		CU_ASSERT(symbol && same(symbol->name, names[i]));
	}
	dlclose(handle);
}

TEST(code_outside_every_symbol_has_its_start_and_no_name)
{
	AUTO(image) image = open_image(SELF);
	GElf_Shdr header;
	struct code_name name;

	image_hide_section(image_find_section(image, ".symtab", &header));
	image_hide_section(image_find_section(image, ".debug_info", &header));
	AUTO(namer) namer = namer_new(TAKE(image), NULL, NULL);
	real_caller();
	namer_name(namer, displacement_of(return_address), true, &name);
	CU_ASSERT(!name.function && name.has_start && name.start == displacement_of(real_caller));
	code_name_clear(&name);
}

TEST(data_symbols_offsets_and_bytes_agree_with_memory)
{
	static const char sample[] = "bytes in the file";
	AUTO(image) image = open_image(SELF);
	AUTO(symbols) symbols = symbols_read(image, NULL);
	const struct symbol *symbol = symbols_at(symbols, SYMBOL_DATA, displacement_of(&outer_line));
	uint64_t offset = 0, address = 0;
	char bytes[sizeof sample] = "";

	CU_ASSERT(symbol && same(symbol->name, "outer_line"));
	CU_ASSERT_FALSE(image_offset_of(image, displacement_of(&outer_line), &offset));
	CU_ASSERT(image_offset_of(image, displacement_of(sample), &offset) &&
		  image_address_of(image, offset, &address));
	CU_ASSERT(image_read(image, address, bytes, sizeof bytes) == sizeof bytes && same(bytes, sample));
}

static bool demangles(const char *linked, const char *expected)
{
	AUTO_FREE char *name = plain_name(linked);

	return same(name, expected);
}

TEST(names_are_demangled_without_parameters_hashes_or_clone_suffixes)
{
	CU_ASSERT(demangles("_ZN5fares5Table5priceEi", "fares::Table::price"));
	CU_ASSERT(demangles("_ZN5fares5Table5priceEi.cold", "fares::Table::price"));
	CU_ASSERT(demangles("_ZN5fares5price17h0123456789abcdefE", "fares::price"));
	CU_ASSERT(demangles("_RNvCs1234_5fares5price", "fares::price"));
	CU_ASSERT(demangles("price.constprop.0.isra.0", "price"));
	CU_ASSERT(demangles("_Znonsense", "_Znonsense"));
}

TEST(a_name_that_doubles_at_each_step_is_cut)
{
	char linked[1024] = "_Z1fI1aIiE";

	for (const char *step = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *step; step++)
		sprintf(linked + strlen(linked), "S0_IS%c_S%c_E", *step, *step);
	sprintf(linked + strlen(linked), "Evv");
	AUTO_FREE char *name = demangle(linked);
	CU_ASSERT(strlen(name) == NAME_MAX_BYTES + 3 && ends_with(name, "..."));
}

TEST(runtimes_are_told_from_applications)
{
	CU_ASSERT(runtime_is_module("libc.so.6") && runtime_is_module("ld-musl-x86_64.so.1"));
	CU_ASSERT(!runtime_is_module("libcrypto.so.3") && !runtime_is_module("ld.gold"));
	CU_ASSERT(runtime_is_function("<&std::fs::File as std::io::Write>::write", NULL));
	CU_ASSERT(!runtime_is_function("<fares::Log as std::io::Write>::write", "src/log.rs"));
	CU_ASSERT(runtime_is_go_package("internal/poll") && !runtime_is_go_package("example.com/app/internal/store"));
}

TEST(go_code_outside_the_main_module_is_a_runtimes)
{
	const char *own = "/src/shop/main.go", *installed = "/go/pkg/mod/example.com/shop@v1.2.0/cmd/main.go";

	CU_ASSERT(runtime_is_go_function("encoding/json.(*Encoder).Encode", "encoding/json/stream.go", own));
	CU_ASSERT(runtime_is_go_function("slices.Sort[go.shape.[]example.com/shop.Item]", NULL, own));
	CU_ASSERT(runtime_is_go_function("type:.eq.example.com/shop.Item", "<autogenerated>", own));
	CU_ASSERT(
		runtime_is_go_function("github.com/lib/pq.Open", "/go/pkg/mod/github.com/lib/pq@v1.10.9/conn.go", own));
	CU_ASSERT(runtime_is_go_function("github.com/lib/pq.Open", "/src/shop/vendor/github.com/lib/pq/conn.go", own));
	CU_ASSERT(runtime_is_go_function("github.com/lib/pq.Open", "github.com/lib/pq@v1.10.9/conn.go", installed));
	CU_ASSERT(!runtime_is_go_function("shop/store.Take", "shop/store/take.go", "shop/main.go"));
	CU_ASSERT(!runtime_is_go_function("example.com/shop/store.Take",
					  "/go/pkg/mod/example.com/shop@v1.2.0/store/take.go", installed));
	CU_ASSERT(!runtime_is_go_function("main.main", NULL, NULL));
}

TEST(a_fifo_or_a_text_file_is_refused)
{
	struct image *image;
	struct error err;

	scratch_enter();
	mkfifo("fifo", 0600);
	save_file("text", "#!/bin/sh\n", 10);
	CU_ASSERT_EQUAL(image_open("fifo", &image, &err), -ENOEXEC);
	CU_ASSERT_EQUAL(image_open("text", &image, &err), -ENOEXEC);
	CU_ASSERT_EQUAL(image_open("absent", &image, &err), -ENOENT);
	scratch_leave();
}

TEST(a_directory_names_by_build_id_and_a_file_cut_short_keeps_what_was_read)
{
	struct file_bytes self = load_file(SELF);
	struct debug_directories *directories = debug_directories_new();
	AUTO(image) image = open_image(SELF);
	struct code_name name;
	struct error err;

	scratch_enter();
	save_file("any name", self.bytes, self.size);
	CU_ASSERT_EQUAL(debug_directories_add(directories, "absent", &err), -ENOENT);
	CU_ASSERT_EQUAL(debug_directories_add(directories, ".", &err), 0);
	CU_ASSERT_FALSE(debug_directories_name(directories, "0123", displacement_of(real_caller), false, &name));
	for (int cut = 0; cut < 2; cut++) {
		CU_ASSERT(debug_directories_name(directories, image_build_id(image), displacement_of(real_caller),
						 false, &name));
		CU_ASSERT(same(name.function, "real_caller") && name.line && (name.instruction == NULL) == cut);
		code_name_clear(&name);
		CU_ASSERT_EQUAL(truncate("any name", 100), 0);
	}
	debug_directories_free(directories);
	free(self.bytes);
	scratch_leave();
}

/* Returns how many addresses had a rule. */
static unsigned read_everything(const struct file_bytes *file, uint64_t text)
{
	struct image *image;
	struct error err;
	struct code_name name;
	unsigned found = 0;

	if (image_from_memory(file->bytes, file->size, "", &image, &err))
		return 0;
	struct frame_rules *rules = frame_rules_open(image);
	AUTO(namer) namer = namer_new(image, NULL, NULL);
	for (uint64_t address = text - 64; address < text + 1024; address += 61) {
		struct frame_rule *rule = frame_rules_find(rules, address);
		found += rule != NULL;
		frame_rule_free(rule);
		namer_name(namer, address, address & 1, &name);
		code_name_clear(&name);
	}
	frame_rules_free(rules);
	return found;
}

TEST(damaged_files_are_read_as_far_as_they_go)
{
	const char *path = module_of(CU_get_registry)->l_name;
	struct file_bytes file = load_file(path);
	AUTO(image) image = open_image(path);
	uint64_t text = image_section(image, ".text").address;
	unsigned seed = 1, whole = read_everything(&file, text), worse = 0;

	for (int round = 0; round < 300; round++) {
		struct file_bytes copy = {memcpy(xcalloc(1, file.size), file.bytes, file.size), file.size};
		for (int i = 0; i < 40; i++) { /* the headers are at both ends */
			size_t at = (size_t)rand_r(&seed) % (i % 4 ? file.size : 2048);
			copy.bytes[i % 8 ? at : file.size - 1 - at] = (uint8_t)rand_r(&seed);
		}
		copy.size = round % 5 ? file.size : (size_t)rand_r(&seed) % file.size;
		worse += read_everything(&copy, text) < whole;
		free(copy.bytes);
	}
	CU_ASSERT(whole > 0 && worse > 0 && worse < 300);
	free(file.bytes);
}
